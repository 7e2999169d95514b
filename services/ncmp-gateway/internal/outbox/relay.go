// Package outbox publishes the inventory's lifecycle and trust events, which are committed with the changes that they tell of.
package outbox

import (
	"context"
	"errors"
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
	producer    *kafka.Producer
	deadLetters *kafka.DeadLetters

	changed service.Signal
	// oldest is the Unix time in milliseconds of the first event in hand, or 0.
	oldest atomic.Int64
}

// Format writes an event's key, value and headers.
type Format func(inventory.Event) kafka.Record

// NewRelay must be called before the store runs.
func NewRelay(stream inventory.Stream, topic string, format Format, store *inventory.Store, producer *kafka.Producer, deadLetters *kafka.DeadLetters, metrics promauto.Factory) *Relay {
	r := &Relay{stream: stream, topic: topic, format: format, store: store, producer: producer, deadLetters: deadLetters, changed: store.Watch()}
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
	service.Loop(ctx, 5*time.Second, r.changed, r.turn)
}

func (r *Relay) turn(ctx context.Context) error {
	shipment, err := r.store.NextShipment(ctx, r.stream)
	if err != nil {
		return err
	}
	if len(shipment.Events) == 0 {
		r.oldest.Store(0)
		return nil
	}
	r.oldest.Store(shipment.Events[0].Time.UnixMilli())
	// Finishing a shipment spares clients its repeat after a shutdown.
	ctx, cancel := service.WithGrace(ctx, time.Second)
	defer cancel()
	for _, wave := range waves(shipment.Events) {
		if err := r.publish(ctx, wave); err != nil {
			return err
		}
	}
	r.changed.Wake() // there may be more
	return r.store.Shipped(ctx, shipment)
}

// waves puts each handle's nth event in the nth wave. Kafka can fail one record
// and take a later one, so a handle's next event waits until its last is written.
func waves(events []inventory.Event) (waves [][]inventory.Event) {
	seen := map[string]int{}
	for _, event := range events {
		nth := seen[event.Handle]
		if seen[event.Handle]++; nth == len(waves) {
			waves = append(waves, nil)
		}
		waves[nth] = append(waves[nth], event)
	}
	return waves
}

// publish rides out an outage here, so that the earlier waves are not sent again.
func (r *Relay) publish(ctx context.Context, wave []inventory.Event) error {
	records := make([]kafka.Record, len(wave))
	for i, event := range wave {
		records[i] = r.format(event)
		records[i].Topic = r.topic
	}
	for failures := 1; ; failures++ {
		var again []kafka.Record
		var cause error
		for i, err := range r.producer.Send(ctx, records...) {
			if errors.Is(err, kafka.ErrTooLarge) {
				err = r.deadLetters.Write(ctx, kafka.DeadLetter{Outgoing: &records[i], Reason: kafka.Undeliverable, Details: err.Error()})
			}
			if err != nil {
				again, cause = append(again, records[i]), err
			}
		}
		if records = again; cause == nil {
			return nil
		}
		if failures == 2 {
			zerolog.Ctx(ctx).Warn().Err(cause).Str("topic", r.topic).Msg("cannot publish; events wait in the outbox")
		}
		if !backoff.Outage().Wait(ctx, failures) {
			return cause
		}
	}
}
