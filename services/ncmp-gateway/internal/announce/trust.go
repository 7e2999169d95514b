package announce

import (
	"encoding/json"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
)

// TrustChange formats upstream's inventory events.
func TrustChange(e inventory.Event) kafka.Record {
	type change struct {
		Name string `json:"attributeName"`
		Old  string `json:"oldAttributeValue,omitempty"`
		New  string `json:"newAttributeValue"`
	}
	var body struct {
		Data struct {
			Changes [1]change `json:"attributeValueChange"`
		} `json:"data"`
	}
	body.Data.Changes[0] = change{"trustLevel", e.Old.Trust, e.New.Trust}
	value, _ := json.Marshal(&body) // strings always encode
	return kafka.Record{Key: []byte(e.Handle), Value: value, Headers: events.CloudEvent{
		ID: e.ID, Source: events.SourceNCMP, Time: e.Time, CorrelationID: e.Handle,
		Type: "org.onap.cps.ncmp.events.avc.ncmp_to_client.AvcEvent", DataSchema: "urn:cps:org.onap.cps.ncmp.events:inventory-event:1.0.0",
	}.Headers()}
}
