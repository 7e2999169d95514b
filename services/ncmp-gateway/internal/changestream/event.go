package changestream

import (
	"bytes"
	"encoding/json"
	"time"

	"example.com/ncmp/internal/changes"
	"example.com/ncmp/internal/routing"
	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
)

// The types of event.
const (
	changeType   = "change"
	lostType     = "watch-lost"
	restoredType = "watch-restored"
	gapType      = "gap"
	endType      = "end"
)

type event struct {
	Type      string          `json:"type"`
	Handle    string          `json:"cmHandleId,omitempty"`
	Time      time.Time       `json:"time"`
	Operation string          `json:"operation,omitempty"`
	Path      string          `json:"path,omitempty"`
	Value     json.RawMessage `json:"value,omitempty"`
	Truncated bool            `json:"truncated,omitempty"`
	User      string          `json:"user,omitempty"`
	Reason    string          `json:"reason,omitempty"`
	// ID is the ce_id, which the edits of one change share.
	ID string `json:"eventId,omitempty"`
}

// lines are those of a server-sent event, without its id and the blank line that ends it.
func (e event) lines() []byte {
	text := bytes.NewBufferString("event: " + e.Type + "\ndata: ")
	encoder := json.NewEncoder(text)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(e) != nil { // as for a value that is nested too deep
		e.Value, e.Truncated, e.Time = nil, true, time.Now()
		_ = encoder.Encode(e) // the rest is text
	}
	return text.Bytes()
}

// An item is an event on its way to a stream. Streams share its lines.
type item struct {
	partition int32
	offset    int64
	lines     []byte
}

// match passes on an item for each edit of a record, and each subscription that wants it.
func match(table *routing.Table, record kafka.Record, deliver func(subscription string, i item)) {
	change, at, err := changes.Decode(record)
	if err != nil {
		return // the forwarder passes on nothing of the kind
	}
	if at.IsZero() {
		at = record.Time
	}
	for _, edit := range change.Edits() {
		subscriptions := table.Match(record.Key, func() []string { return []string{edit.Target} })
		if len(subscriptions) == 0 {
			continue
		}
		i := item{record.Partition, record.Offset, eventOf(change, edit, at).lines()}
		for _, subscription := range subscriptions {
			deliver(subscription.ID, i)
		}
	}
}

func eventOf(change changes.Change, edit changes.Edit, at time.Time) event {
	attributes := kafka.Record{Headers: change.Attributes}
	e := event{Handle: string(change.Key), Time: at.UTC(), ID: attributes.Header(events.HeaderID)}
	switch attributes.Header(events.HeaderType) {
	case events.WatchLost:
		e.Type, e.Reason = lostType, attributes.Header("ce_reason")
	case events.WatchRestored:
		e.Type = restoredType
	default:
		e.Type, e.Operation, e.Path, e.Value = changeType, edit.Operation, edit.Target, json.RawMessage(edit.Value)
		e.User, e.Truncated = attributes.Header("ce_user"), attributes.Header("ce_truncated") == "true"
	}
	return e
}
