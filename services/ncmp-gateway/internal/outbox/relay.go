// Package outbox publishes the inventory's lifecycle and trust events, which are committed with the changes that they tell of.
package outbox

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
)

// Relay moves one stream from the outbox to its topic. Only one replica may run it at a time.
type Relay struct {
	stream      inventory.Stream
	topic       string
	format      Format
	store       *inventory.Store
	cluster     *kafka.Cluster
	deadLetters *kafka.DeadLetters

	changed service.Signal
	// oldest is the Unix time in milliseconds of the first event in hand, or 0.
	oldest atomic.Int64
}

// Format writes an event's key, value and headers.
type Format func(inventory.Event) kafka.Record

// NewRelay must be called before the store runs.
func NewRelay(stream inventory.Stream, topic string, format Format, store *inventory.Store, cluster *kafka.Cluster, deadLetters *kafka.DeadLetters, metrics promauto.Factory) *Relay {
	r := &Relay{stream: stream, topic: topic, format: format, store: store, cluster: cluster, deadLetters: deadLetters, changed: store.Watch()}
	metrics.NewGaugeFunc(prometheus.GaugeOpts{
		Name:        "ncmp_inventory_outbox_delay_seconds",
		Help:        "The age of the oldest event that this replica has still to publish.",
		ConstLabels: prometheus.Labels{"stream": string(stream)},
	}, func() float64 {
		if oldest := r.oldest.Load(); oldest > 0 {
			return time.Since(time.UnixMilli(oldest)).Seconds()
		}
		return 0
	})
	return r
}

// Run publishes until ctx ends.
func (r *Relay) Run(ctx context.Context) {
	defer r.oldest.Store(0)
	// Finishing a shipment spares clients its repeat after a shutdown.
	writing, cancel := service.WithGrace(ctx, time.Second)
	defer cancel()
	writer := r.cluster.NewWriter(writing)
	defer func() { writer.Close() }()
	service.Loop(ctx, 5*time.Second, r.changed, func(context.Context) error {
		err := r.ship(writing, writer)
		if err != nil {
			writer.Close()
			writer = r.cluster.NewWriter(writing)
		}
		return err
	})
}

func (r *Relay) ship(ctx context.Context, writer *kafka.Writer) error {
	shipment, err := r.store.NextShipment(ctx, r.stream)
	if err != nil {
		return err
	}
	if len(shipment.Events) == 0 {
		r.oldest.Store(0)
		return nil
	}
	r.oldest.Store(shipment.Events[0].Time.UnixMilli())
	records := make([]kafka.Record, len(shipment.Events))
	for i, event := range shipment.Events {
		records[i] = r.format(event)
		records[i].Topic = r.topic
	}
	refusals, err := writer.Write(records, nil)
	if err != nil {
		return err
	}
	letters := make([]kafka.DeadLetter, len(refusals))
	for i, refusal := range refusals {
		letters[i] = kafka.DeadLetter{Outgoing: &records[refusal.Index], Reason: kafka.Undeliverable, Details: refusal.Cause.Error()}
	}
	// Each step rides out an outage by itself, so that the records are not written again.
	for _, step := range []func() error{
		func() error { return r.deadLetters.Write(ctx, letters...) },
		func() error { return r.store.Shipped(ctx, shipment) },
	} {
		for failures, err := 1, step(); err != nil; failures, err = failures+1, step() {
			zerolog.Ctx(ctx).Warn().Err(err).Msg("cannot finish a shipment of events; will try again")
			if !backoff.Outage().Wait(ctx, failures) {
				return err
			}
		}
	}
	r.changed.Wake() // there may be more
	return nil
}
