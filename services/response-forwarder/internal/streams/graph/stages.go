package graph

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"example.com/ncmp/internal/plainjson"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/services/response-forwarder/internal/streams/stream"
)

// recordKey puts all notifications in one partition, as Spike does.
const recordKey = "SpikeEventKey"

// Notification is an Event that has passed, already encoded so that it is small while it is held.
type Notification struct {
	TransactionID string
	Body          json.RawMessage
}

// Spike is what the graph stream does to an event.
type Spike struct {
	Topic, SchemaVersion string
	// Rules may be nil, and then pass everything.
	Rules *Rules
}

// Stages returns Decode and Route.
func (s Spike) Stages() stream.Stages[Notification] {
	return stream.Stages[Notification]{Decode: s.Decode, Route: s.Route}
}

// Decode reads and validates a raw event.
func (s Spike) Decode(record kafka.Record) (Notification, time.Time, error) {
	event, at, err := read(record)
	if err != nil {
		return Notification{}, at, err
	}
	if s.Rules != nil {
		if err := s.Rules.apply(event); err != nil {
			return Notification{}, at, fmt.Errorf("%w: %w", stream.ErrInvalid, err)
		}
	}
	cmp.Or(event.Vertex, event.Relationship).SchemaVersion = s.SchemaVersion
	body, err := plainjson.Marshal(event)
	return Notification{TransactionID: event.TransactionID, Body: body}, at, err
}

// Route puts a notification in its envelope.
func (s Spike) Route(to []kafka.Record, n Notification, now time.Time) []kafka.Record {
	id := plainjson.Bytes(n.TransactionID)
	value := fmt.Appendf(nil, `{"header":{"request-id":%s,"timestamp":"%s","source-name":"SPIKE","event-type":"update-notification"},"body":%s}`,
		id, now.UTC().Format("20060102T150405Z"), []byte(n.Body))
	return append(to, kafka.Record{Topic: s.Topic, Key: []byte(recordKey), Value: value})
}
