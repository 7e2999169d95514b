// Package delivery has the stages that pass devices' changes on: all to one topic, and each to its subscriptions' topics.
package delivery

import (
	"time"

	"example.com/ncmp/internal/changes"
	"example.com/ncmp/internal/routing"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/services/response-forwarder/internal/streams/stream"
)

// HeaderSubscriptionID names the subscription that a change is delivered for.
const HeaderSubscriptionID = "ce_subscriptionid"

// Forward returns the stages that pass every change on to one topic.
func Forward(topic string) stream.Stages[changes.Change] {
	return stream.Stages[changes.Change]{
		Decode: changes.Decode,
		Route: func(to []kafka.Record, change changes.Change, _ time.Time) []kafka.Record {
			return append(to, kafka.Record{Topic: topic, Key: change.Key, Value: change.Value, Headers: change.Headers})
		},
	}
}

// Mode is the form in which a structured CloudEvent is passed on: as-sent, or binary as by ONAP.
type Mode string

// Apply returns stages that give changes that form.
func (m Mode) Apply(stages stream.Stages[changes.Change]) stream.Stages[changes.Change] {
	if decode := stages.Decode; m == "binary" {
		stages.Decode = func(record kafka.Record) (changes.Change, time.Time, error) {
			change, at, err := decode(record)
			return change.InBinaryMode(), at, err
		}
	}
	return stages
}

// Router delivers by a table of subscriptions.
type Router struct {
	routing.Table
}

// Stages returns Decode and Route.
func (t *Router) Stages() stream.Stages[changes.Change] {
	return stream.Stages[changes.Change]{Decode: t.Decode, Route: t.Route}
}

// Decode leaves what is no change to the forwarding stream, which writes its dead letter.
func (t *Router) Decode(record kafka.Record) (changes.Change, time.Time, error) {
	if t.Len() > 0 {
		if change, at, err := changes.Decode(record); err == nil {
			return change, at, nil
		}
	}
	return changes.Change{}, time.Time{}, stream.ErrIgnored
}

// Route appends a copy of a change for each subscription that wants it.
func (t *Router) Route(to []kafka.Record, change changes.Change, _ time.Time) []kafka.Record {
	for _, sub := range t.Match(change.Key, change.Targets) {
		headers := make([]kafka.Header, 0, len(change.Headers)+1)
		for _, h := range change.Headers {
			if h.Key != HeaderSubscriptionID {
				headers = append(headers, h)
			}
		}
		headers = append(headers, kafka.Header{Key: HeaderSubscriptionID, Value: sub.ID})
		to = append(to, kafka.Record{Topic: sub.Topic, Key: change.Key, Value: change.Value, Headers: headers})
	}
	return to
}
