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
	// maxValueBytes is far over what topics take. A larger value is not even stored.
	maxValueBytes = 16 << 20
	// maxHeaderRunes bounds a user's name and a reason.
	maxHeaderRunes = 1000
)

// Change is something that has happened to a device's data.
type Change struct {
	DeviceID  string
	Operation Operation
	// Path is what has changed, from the device's root, such as /radio:node/cell=1. NCMP matches it against subscriptions.
	Path string
	// Data is the new value, as JSON. It is empty for Delete. If it is too large for the topic, the event goes without it.
	Data []byte
	// ID lets clients tell a repeat, and Time orders changes. They default to a random one and to now.
	ID   string
	Time time.Time
	// User is who made the change, as the device knows them. It is optional.
	User string
}

// Report passes a change on to subscribers. Where the kit has a database, it returns once the
// change is stored, and the kit publishes each device's changes in order, through outages and
// restarts. Otherwise it returns once Kafka has the change. It keeps trying until ctx ends.
// If it fails, the kit tells the device's subscribers that changes may have been missed.
func (k *Kit) Report(ctx context.Context, change Change) error {
	if change.DeviceID == "" || change.Path == "" || change.Operation == "" {
		return errors.New("a change needs a DeviceID, an Operation and a Path")
	}
	event := changeEvent{
		Type: changeType, ID: cmp.Or(change.ID, uuid.NewString()), Time: cmp.Or(change.Time, time.Now()), Device: change.DeviceID,
		Operation: change.Operation, Path: change.Path, Value: change.Data, User: change.User,
	}
	if len(event.Value) > maxValueBytes {
		event, _ = event.smaller()
	}
	return k.status.pass(ctx, event)
}

// sendChange stores an event, or publishes it where there is no store.
func (k *Kit) sendChange(ctx context.Context, event changeEvent) error {
	if queue := k.queue.Load(); queue != nil {
		return queue.add(ctx, event)
	}
	for {
		err := k.producer.Publish(ctx, event.record(k.config.Topics.ChangesIn))
		smaller, ok := event.smaller()
		if !ok || !errors.Is(err, kafka.ErrTooLarge) {
			return err
		}
		event = smaller
	}
}

// A changeEvent is a change, or the loss or return of a watch. Its JSON is a storage format.
type changeEvent struct {
	Type      string    `json:"type"`
	ID        string    `json:"id"`
	Time      time.Time `json:"time"`
	Device    string    `json:"device"`
	Operation Operation `json:"operation,omitempty"`
	Path      string    `json:"path,omitempty"`
	Value     []byte    `json:"value,omitempty"`
	Truncated bool      `json:"truncated,omitempty"`
	User      string    `json:"user,omitempty"`
	Reason    string    `json:"reason,omitempty"`
}

// smaller gives up the value, and then all but that the device has changed.
func (e changeEvent) smaller() (_ changeEvent, ok bool) {
	switch e.Truncated = true; {
	case len(e.Value) > 0:
		e.Value = nil
	case len(e.Path) > 1:
		e.Path, e.Operation = "/", Patch
	default:
		return e, false
	}
	return e, true
}

// record is written as ONAP's plugin writes it, with the value as JSON inside a string. What ONAP's
// schema lacks goes in headers. An event about a watch has no edit, which NCMP routes to every subscriber.
func (e changeEvent) record(topic string) kafka.Record {
	type object = map[string]any
	edits := []object{}
	if e.Type == changeType {
		edits = append(edits, object{"edit-id": "1", "target": e.Path, "operation": e.Operation})
		if len(e.Value) > 0 {
			edits[0]["value"] = string(e.Value)
		}
	}
	value, _ := json.Marshal(object{"data": object{"push-change-update": object{"datastore-changes": object{ // strings always encode
		"ietf-yang-patch:yang-patch": object{"patch-id": e.ID, "edit": edits},
	}}}})
	attributes := events.CloudEvent{ID: e.ID, Source: changeSource, Type: e.Type, DataSchema: "urn:cps:" + changeType + ":1.0.0", Time: e.Time}
	extend := func(name, text string) {
		if runes := []rune(text); text != "" {
			attributes.Extensions = append(attributes.Extensions, kafka.Header{Key: name, Value: string(runes[:min(len(runes), maxHeaderRunes)])})
		}
	}
	extend("ce_user", e.User)
	extend("ce_reason", e.Reason)
	if e.Truncated {
		extend("ce_truncated", "true")
	}
	return kafka.Record{Topic: topic, Key: []byte(e.Device), Headers: attributes.Headers(), Value: value}
}
