package routing

import (
	"time"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/services/response-forwarder/internal/streams/changes"
	"example.com/ncmp/services/response-forwarder/internal/streams/stream"
)

// HeaderSubscriptionID names the subscription that a change is delivered for.
const HeaderSubscriptionID = "ce_subscriptionid"

// Stages returns Decode and Route.
func (t *Table) Stages() stream.Stages[changes.Change] {
	return stream.Stages[changes.Change]{Decode: t.Decode, Route: t.Route}
}

// Decode leaves what is no change to the forwarding stream, which writes its dead letter.
func (t *Table) Decode(record kafka.Record) (changes.Change, time.Time, error) {
	if t.Len() > 0 {
		if change, at, err := changes.Decode(record); err == nil {
			return change, at, nil
		}
	}
	return changes.Change{}, time.Time{}, stream.ErrIgnored
}

// Route appends a copy of a change for each subscription that wants it.
func (t *Table) Route(to []kafka.Record, change changes.Change, _ time.Time) []kafka.Record {
	for _, sub := range t.match(change.Key, change.Targets) {
		headers := make([]kafka.Header, 0, len(change.Headers)+1)
		for _, h := range change.Headers {
			if h.Key != HeaderSubscriptionID {
				headers = append(headers, h)
			}
		}
		headers = append(headers, kafka.Header{Key: HeaderSubscriptionID, Value: sub.id})
		to = append(to, kafka.Record{Topic: sub.topic, Key: change.Key, Value: change.Value, Headers: headers})
	}
	return to
}
