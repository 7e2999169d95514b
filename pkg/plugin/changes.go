package plugin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/google/uuid"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
)

const (
	changeType   = "org.onap.cps.ncmp.events.avc1_0_0.AvcEvent"
	changeSource = "ONAP-DMI-PLUGIN"
)

// Change is something that has happened to a device's data.
type Change struct {
	DeviceID  string
	Operation Operation
	// Path is what has changed, from the device's root, such as /radio:node/cell=1. NCMP matches it against subscriptions.
	Path string
	// Data is the new value, as JSON. It is empty for Delete.
	Data []byte
	// ID lets clients tell a repeat, and Time orders changes. They default to a random one and to now.
	ID   string
	Time time.Time
}

// Report publishes a change. It waits out an outage of Kafka until ctx ends.
func (k *Kit) Report(ctx context.Context, change Change) error {
	if change.DeviceID == "" || change.Path == "" || change.Operation == "" {
		return errors.New("a change needs a DeviceID, an Operation and a Path")
	}
	return k.producer.Publish(ctx, change.record(k.config.Topics.ChangesIn))
}

// record is written as ONAP's plugin writes it, with the value as JSON inside a string.
func (c Change) record(topic string) kafka.Record {
	id := cmp.Or(c.ID, uuid.NewString())
	type object = map[string]any
	edit := object{"edit-id": "1", "target": c.Path, "operation": c.Operation}
	if len(c.Data) > 0 {
		edit["value"] = string(c.Data)
	}
	value, _ := json.Marshal(object{"data": object{"push-change-update": object{"datastore-changes": object{ // strings always encode
		"ietf-yang-patch:yang-patch": object{"patch-id": id, "edit": []object{edit}},
	}}}})
	attributes := events.CloudEvent{ID: id, Source: changeSource, Type: changeType, DataSchema: "urn:cps:" + changeType + ":1.0.0", Time: cmp.Or(c.Time, time.Now())}
	return kafka.Record{Topic: topic, Key: []byte(c.DeviceID), Headers: attributes.Headers(), Value: value}
}
