// Package announce publishes config-manager's events.
package announce

import (
	"context"
	"encoding/json"
	"time"

	"example.com/ncmp/internal/outbox"
	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/services/config-manager/internal/copies"
	"example.com/ncmp/services/config-manager/internal/store"
)

const eventsAtOnce = 1000

// NewRelay returns the publisher, for the leader to run.
func NewRelay(s *store.Store, cluster *kafka.Cluster, deadLetters *kafka.DeadLetters, topic string, queued service.Signal) *outbox.Relay {
	return &outbox.Relay{
		Fence: s.Fence(), Cluster: cluster, DeadLetters: deadLetters, Wake: queued, Poll: 5 * time.Second,
		Pending: func(ctx context.Context) (bool, error) {
			first, _, err := s.NextEvents(ctx, 1)
			return len(first) > 0, err
		},
		Next: func(ctx context.Context) (records []kafka.Record, remove func(context.Context) error, err error) {
			next, remove, err := s.NextEvents(ctx, eventsAtOnce)
			for _, event := range next {
				records = append(records, recordOf(event, topic))
			}
			return records, remove, err
		},
	}
}

// recordOf holds no value of the device's, since those who read the topic may have no right to see it.
func recordOf(e store.Event, topic string) kafka.Record {
	key, kind, data := e.HandleID, "org.onap.ncmp.baseline.verdict", any(verdict{e.Baseline, e.HandleID, e.State, e.Deviations, e.Version, copies.Time(e.ReadAt)})
	if e.Rollout != nil {
		key, kind, data = e.Rollout.ID, "org.onap.ncmp.rollout.progress", e.Rollout
	}
	value, _ := json.Marshal(data) // it holds nothing that could fail
	return kafka.Record{Topic: topic, Key: []byte(key), Value: value, Headers: events.CloudEvent{
		ID: e.ID, Source: events.SourceNCMP, Time: e.Time, Type: kind,
		Extensions: []kafka.Header{{Key: events.HeaderContentType, Value: "application/json"}},
	}.Headers()}
}

type verdict struct {
	Baseline   string      `json:"baseline"`
	HandleID   string      `json:"cmHandleId"`
	State      string      `json:"state"`
	Deviations int         `json:"deviations"`
	Version    int         `json:"version,omitzero"`
	ReadAt     copies.Time `json:"readAt,omitzero"`
}
