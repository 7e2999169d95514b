// Package announce turns the inventory's lifecycle and trust events into ONAP's records, for the outbox to publish.
package announce

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"example.com/ncmp/internal/outbox"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
)

// Publisher holds what the streams share.
type Publisher struct {
	Store       *inventory.Store
	Cluster     *kafka.Cluster
	DeadLetters *kafka.DeadLetters
	Metrics     promauto.Factory
}

// Duty returns the leader's duty of publishing a stream. Call it before the store runs.
func (p Publisher) Duty(stream inventory.Stream, topic string, format func(inventory.Event) kafka.Record) func(context.Context) {
	var oldest atomic.Int64 // the Unix time in milliseconds of the first event, or 0
	p.Metrics.NewGaugeFunc(prometheus.GaugeOpts{
		Name:        "ncmp_inventory_outbox_delay_seconds",
		Help:        "The age of the oldest event that this replica has still to publish.",
		ConstLabels: prometheus.Labels{"stream": string(stream)},
	}, func() float64 {
		if at := oldest.Load(); at > 0 {
			return time.Since(time.UnixMilli(at)).Seconds()
		}
		return 0
	})
	relay := &outbox.Relay{Fence: p.Store.Fence(stream), Cluster: p.Cluster, DeadLetters: p.DeadLetters, Wake: p.Store.Watch(), Poll: 5 * time.Second}
	relay.Pending = func(ctx context.Context) (bool, error) {
		at, err := p.Store.OldestEventTime(ctx, stream)
		oldest.Store(at)
		return at > 0, err
	}
	relay.Next = func(ctx context.Context) ([]kafka.Record, func(context.Context) error, error) {
		events, remove, err := p.Store.NextEvents(ctx, stream)
		records := make([]kafka.Record, len(events))
		for i, event := range events {
			records[i] = format(event)
			records[i].Topic = topic
		}
		return records, remove, err
	}
	return func(ctx context.Context) {
		relay.Run(ctx)
		oldest.Store(0)
	}
}
