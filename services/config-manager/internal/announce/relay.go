package baselines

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

// NewRelay returns the publisher of the monitor's events, for the leader to run.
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
	value, _ := json.Marshal(struct { // it holds nothing that could fail
		Baseline   string      `json:"baseline"`
		HandleID   string      `json:"cmHandleId"`
		State      string      `json:"state"`
		Deviations int         `json:"deviations"`
		Version    int         `json:"version,omitzero"`
		ReadAt     copies.Time `json:"readAt,omitzero"`
	}{e.Baseline, e.HandleID, e.State, e.Deviations, e.Version, copies.Time(e.ReadAt)})
	return kafka.Record{Topic: topic, Key: []byte(e.HandleID), Value: value, Headers: events.CloudEvent{
		ID: e.ID, Source: events.SourceNCMP, Time: e.Time, Type: "org.onap.ncmp.baseline.verdict",
		Extensions: []kafka.Header{{Key: events.HeaderContentType, Value: "application/json"}},
	}.Headers()}
}
