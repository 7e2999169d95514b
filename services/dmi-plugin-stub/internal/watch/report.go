package watch

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	"example.com/ncmp/services/dmi-plugin-stub/internal/tree"
)

const (
	changeType   = "org.onap.cps.ncmp.events.avc1_0_0.AvcEvent"
	changeSource = "ONAP-DMI-PLUGIN"
	// reportPatience is how long a write waits for the broker to take its event.
	reportPatience = 5 * time.Second
)

// Report publishes a change event if a write that was applied touches a watch. The write stands either way.
func (w *Watcher) Report(ctx context.Context, write *dmiv1.WriteRequest) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reportPatience)
	defer cancel()
	resource, _ := tree.ParsePath(write.GetResourceIdentifier()) // it was applied
	watches, err := w.Watches(ctx, write.GetHandle().GetId())
	if slices.ContainsFunc(watches, func(watch Watch) bool { return watch.touches(resource) }) {
		err = w.Producer.Publish(ctx, changeEvent(w.Topics.ChangesIn, write, resource))
	}
	if err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("a change was not reported")
	}
}

// changeEvent is written as ONAP's plugin writes it, with the value as JSON inside a string.
func changeEvent(topic string, write *dmiv1.WriteRequest, resource tree.Path) kafka.Record {
	handle, id := write.GetHandle().GetId(), uuid.NewString()
	if key := write.GetIdempotencyKey(); key != "" { // a repeated write repeats its event
		id = events.StableID(handle + " " + key)
	}
	type object = map[string]any
	edit := object{
		"edit-id": "1", "target": "/" + resource.String(),
		"operation": strings.ToLower(strings.TrimPrefix(write.GetOperation().String(), "WRITE_OPERATION_")),
	}
	if len(write.GetData()) > 0 {
		edit["value"] = string(write.GetData())
	}
	value, _ := json.Marshal(object{"data": object{"push-change-update": object{"datastore-changes": object{ // strings always encode
		"ietf-yang-patch:yang-patch": object{"patch-id": id, "edit": []object{edit}},
	}}}})
	attributes := events.CloudEvent{ID: id, Source: changeSource, Type: changeType, DataSchema: "urn:cps:" + changeType + ":1.0.0", Time: time.Now()}
	return kafka.Record{Topic: topic, Key: []byte(handle), Headers: attributes.Headers(), Value: value}
}
