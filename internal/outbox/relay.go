// Package outbox publishes records that were committed to the database together
// with the change that they tell of.
//
// A queue's records reach their topic in order and at least once: after a fault
// the last batch may come again. One replica at a time publishes a queue, under a
// lease, and the broker refuses a replica that wakes after it has lost the lease.
package outbox

import (
	"context"
	"errors"
	"time"

	"github.com/rs/zerolog"

	"example.com/ncmp/internal/lease"
	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/service"
)

const (
	// stopGrace lets a batch finish at shutdown. One that is cut short is published twice.
	stopGrace = 3 * time.Second
	// leasedTimeout frees a queue for other replicas, if this one cannot reach its broker.
	leasedTimeout = 20 * time.Second
)

// Relay moves one queue, the stored records for one topic, to Kafka.
type Relay struct {
	// Pending tells cheaply whether the queue holds anything.
	Pending func(context.Context) (bool, error)
	// Next returns its oldest few records, and a function that removes them.
	Next    func(context.Context) (records []kafka.Record, remove func(context.Context) error, err error)
	Fence   Fence
	Cluster *kafka.Cluster
	// DeadLetters takes the records that the broker refuses. Without it they are logged and dropped.
	DeadLetters *kafka.DeadLetters
	// Wake says that the queue may have grown. Every Poll the relay looks for what other replicas have left.
	Wake service.Signal
	Poll time.Duration
	// Acquire takes the queue's lease for each batch. It is nil where Run itself is called under a lease.
	Acquire lease.Acquire
	Holder  lease.Holder

	// The writer keeps its connection from one batch to the next. disconnect makes it fail.
	writer     *kafka.Writer
	disconnect context.CancelFunc
}

// Run publishes until ctx ends. It may then be called again.
func (r *Relay) Run(ctx context.Context) {
	defer r.closeWriter()
	service.Loop(ctx, r.Poll, r.Wake, func(ctx context.Context) error {
		if pending, err := r.Pending(ctx); err != nil || !pending {
			return err
		}
		ctx, stop := service.WithGrace(ctx, stopGrace)
		defer stop()
		if r.Acquire == nil {
			return r.publishBatch(ctx)
		}
		ctx, cancel := context.WithTimeout(ctx, leasedTimeout)
		defer cancel()
		return r.Holder.Hold(ctx, r.Acquire, r.publishBatch)
	})
}

func (r *Relay) publishBatch(ctx context.Context) (err error) {
	if r.writer == nil {
		var connected context.Context
		connected, r.disconnect = context.WithCancel(context.WithoutCancel(ctx))
		r.writer = r.Cluster.NewWriter(connected)
	}
	stayConnected := context.AfterFunc(ctx, r.disconnect)
	defer func() {
		if !stayConnected() || err != nil {
			r.closeWriter()
		}
	}()

	// The epoch is taken before the records are read, so that a later epoch never carries older records.
	epoch, err := r.Fence.next(ctx, r.writer.NewFence)
	if err != nil {
		return err
	}
	records, remove, err := r.Next(ctx)
	if err != nil || len(records) == 0 {
		return err
	}
	refusals, err := r.writer.WriteInTurn(epoch, records)
	if errors.Is(err, kafka.ErrFenced) {
		err = errors.Join(err, r.Fence.drop(ctx, epoch))
	}
	if err != nil {
		return err
	}
	// These steps ride out an outage, so that the records are not written again.
	if err := retry(ctx, func(ctx context.Context) error { return r.giveUp(ctx, records, refusals) }); err != nil {
		return err
	}
	defer r.Wake.Wake() // there may be more
	return retry(ctx, remove)
}

func (r *Relay) giveUp(ctx context.Context, records []kafka.Record, refusals []kafka.Refusal) error {
	var dead []kafka.DeadLetter
	for _, refusal := range refusals {
		zerolog.Ctx(ctx).Warn().Err(refusal.Cause).Bytes("key", records[refusal.Index].Key).Msg("the broker refuses a record")
		dead = append(dead, kafka.DeadLetter{Outgoing: &records[refusal.Index], Reason: kafka.Undeliverable, Details: refusal.Cause.Error()})
	}
	if r.DeadLetters == nil {
		return nil
	}
	return r.DeadLetters.Write(ctx, dead...)
}

func (r *Relay) closeWriter() {
	if r.writer != nil {
		r.disconnect()
		_ = r.writer.Close() // it holds nothing unwritten
		r.writer = nil
	}
}

func retry(ctx context.Context, step func(context.Context) error) error {
	for failures := 1; ; failures++ {
		err := step(ctx)
		if err == nil || !backoff.Outage().Wait(ctx, failures) {
			return err
		}
		zerolog.Ctx(ctx).Warn().Err(err).Msg("cannot finish a batch; trying again")
	}
}
