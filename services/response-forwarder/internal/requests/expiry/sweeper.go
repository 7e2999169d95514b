// Package expiry gives NCMP's own result to the targets that no plugin will answer.
package expiry

import (
	"context"
	"time"

	"example.com/ncmp/internal/lease"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/services/response-forwarder/internal/requests/ledger"
	"example.com/ncmp/services/response-forwarder/internal/requests/results"
)

const (
	sweepInterval = 200 * time.Millisecond
	// markInterval keeps marks from swelling a backlog that they are stuck in.
	markInterval = 400 * time.Millisecond
)

// Sweeper runs on every replica. The ledger keeps them from doing the same work.
type Sweeper struct {
	ledger      *ledger.Ledger
	publisher   *results.Publisher
	catalog     *kafka.Catalog
	topic       string
	writesEnded func()

	// leases give the time to publish a verdict, and then to see it settled.
	leases    lease.Holder
	wake      service.Signal
	lastMark  time.Time
	lastRound round
}

// NewSweeper returns a Sweeper for the results on topic. It calls writesEnded when writes have results to publish.
func NewSweeper(l *ledger.Ledger, publisher *results.Publisher, catalog *kafka.Catalog, topic string, leases lease.Settings, writesEnded func()) *Sweeper {
	return &Sweeper{
		ledger: l, publisher: publisher, catalog: catalog, topic: topic, writesEnded: writesEnded,
		leases: leases.Standard(), wake: service.NewSignal(),
	}
}

// Wake makes the next sweep come at once.
func (s *Sweeper) Wake() {
	s.wake.Wake()
}

// Run sweeps until ctx ends.
func (s *Sweeper) Run(ctx context.Context) {
	service.Loop(ctx, sweepInterval, s.wake, s.sweep)
}

func (s *Sweeper) sweep(ctx context.Context) error {
	now := time.Now()
	due, err := s.ledger.Due(ctx, now)
	if err != nil {
		return err
	}
	if due.Requests || due.Writes {
		if err := s.endWrites(ctx, due, now); err != nil {
			return err
		}
	}
	if due.Queued {
		if err := s.ledger.ExpireQueued(ctx, now); err != nil {
			return err
		}
	}
	if due.Awaiting {
		if err := s.timeOut(ctx, now); err != nil {
			return err
		}
	}
	if due.Queued || due.Awaiting || due.Closing || due.Requests {
		return s.publishVerdicts(ctx)
	}
	return nil
}

func (s *Sweeper) endWrites(ctx context.Context, due ledger.Due, now time.Time) (err error) {
	defer s.writesEnded()
	defer s.Wake() // there may be more
	if due.Requests {
		err = s.ledger.CloseRequests(ctx, now)
	}
	if due.Writes && err == nil {
		err = s.ledger.AbandonWrites(ctx, now)
	}
	return err
}

// timeOut goes by how far settling has come, not by the clock, so that a
// backlog never turns a timely answer into a timeout.
func (s *Sweeper) timeOut(ctx context.Context, now time.Time) error {
	topic, err := s.catalog.Describe(ctx, s.topic)
	if err != nil {
		return err
	}
	settledUpTo, err := s.ledger.SettledUpTo(ctx, topic.Partitions)
	if err != nil {
		return err
	}
	// A mark from a replica whose clock runs ahead must not expire anything early.
	if settledUpTo.After(now) {
		settledUpTo = now
	}
	if err := s.ledger.TimeOut(ctx, settledUpTo); err != nil || now.Sub(s.lastMark) < markInterval {
		return err
	}
	s.lastMark = now
	return s.publisher.Mark(ctx, topic.Partitions, now)
}
