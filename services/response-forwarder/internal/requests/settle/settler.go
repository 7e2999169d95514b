package settle

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/rs/zerolog"
	"golang.org/x/sync/semaphore"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/internal/lease"
	"example.com/ncmp/pkg/groupcommit"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/services/response-forwarder/internal/requests/ledger"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

const (
	// maxSharers is the most partitions in one transaction.
	maxSharers = 16
	// A batch of more bytes than this has a transaction to itself, so that a backlog is settled on all cores.
	maxSharedBytes = 512 << 10
)

var errTooLargeToShare = errors.New("the records would hold the other partitions up")

// Config holds a Settler's collaborators.
type Config struct {
	Ledger *ledger.Ledger
	TopicSink
	Leases  lease.Settings
	Metrics promauto.Factory
	// Backpressure has a step for each transaction that settles.
	Backpressure *budget.Backpressure
	// Answered is told of plugins that may have capacity again.
	Answered func(plugins ...string)
	// Marked is told when settling has passed a mark.
	Marked func()
}

// Settler handles the result topic.
type Settler struct {
	Config
	// The partitions of a replica share their transactions, since those cost more than the records.
	settling *groupcommit.Group[*batch]
	noting   *groupcommit.Group[*unnoted]

	finished                          service.Signal
	delivered, undeliverable, dropped prometheus.Counter
}

// New returns a Settler.
func New(config Config) *Settler {
	fates := config.Metrics.NewCounterVec(prometheus.CounterOpts{
		Name: "ncmp_results_total",
		Help: "Results for targets: delivered, undeliverable, or dropped as a second or late answer.",
	}, []string{"fate"})
	s := &Settler{
		Config:        config,
		finished:      service.NewSignal(),
		delivered:     fates.WithLabelValues("delivered"),
		undeliverable: fates.WithLabelValues("undeliverable"),
		dropped:       fates.WithLabelValues("dropped"),
	}
	s.settling, s.noting = groupcommit.New(maxSharers, s.settleTogether), groupcommit.New(maxSharers, s.note)
	s.settling.Pause = func(batches []*batch, took time.Duration) time.Duration {
		return ledger.PauseAfter(countRecords(batches), took)
	}
	s.noting.Pause = func(_ []*unnoted, took time.Duration) time.Duration {
		return min(max(minNoteInterval, 4*took), maxNoteInterval)
	}
	return s
}

// Run commits for Work, until ctx ends.
func (s *Settler) Run(ctx context.Context) {
	var groups sync.WaitGroup
	groups.Go(func() { s.settling.Run(ctx) })
	groups.Go(func() { s.noting.Run(ctx) })
	groups.Wait()
}

// Work is a kafka.Worker. Each step can be repeated: the ledger decides before
// anything is sent, and notes a delivery only after it.
func (s *Settler) Work(ctx context.Context, claim *kafka.Claim) error {
	writer := s.Cluster.NewWriter(ctx)
	defer writer.Close()
	receipts, window := make(chan receipt, maxReceipts), semaphore.NewWeighted(maxUnnoted)
	noting, stopped := context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer stopped()
		s.keepReceipts(ctx, claim, receipts, window)
	}()
	defer func() {
		close(receipts)
		<-noting.Done()
	}()
	for records := range claim.Batches {
		b := &batch{records: records, more: claim.Batches}
		if !claim.Persist(ctx, func() error { return s.settle(ctx, b) }) || window.Acquire(noting, int64(len(b.records))) != nil {
			break
		}
		endSpans := traceDeliveries(ctx, b.deliveries)
		refusals, letters, err := s.deliver(ctx, writer, b.deliveries)
		if endSpans(refusals); err != nil {
			return err
		}
		if !claim.Persist(ctx, func() error { return s.DeadLetters.Write(ctx, slices.Concat(b.letters, letters)...) }) {
			break
		}
		select {
		case receipts <- b.receipt(refusals):
		case <-noting.Done():
			return nil
		}
	}
	return nil
}

// settle fills in what follows from a batch.
func (s *Settler) settle(ctx context.Context, b *batch) error {
	err := errTooLargeToShare
	if b.size() <= maxSharedBytes {
		err = s.settling.Do(ctx, b)
	}
	if errors.Is(err, errTooLargeToShare) {
		err = s.decide(ctx, s.Ledger.Requests, b)
	}
	if !errors.Is(err, sqldb.ErrRejected) {
		return err
	}
	b.verdicts = verdicts{}
	return s.isolate(ctx, b.records, &b.verdicts)
}

func (s *Settler) settleTogether(ctx context.Context, batches []*batch) error {
	for _, b := range batches {
		b.topUp()
	}
	return s.decide(ctx, s.smallRequests, batches...)
}

func (s *Settler) smallRequests(ctx context.Context, ids []string) (map[string]*request.Request, error) {
	found, large, err := s.Ledger.SmallRequests(ctx, ids)
	if len(large) > 0 {
		return nil, errTooLargeToShare
	}
	return found, err
}

// isolate keeps a record that the database rejects from holding its partition up. Its targets then time out.
func (s *Settler) isolate(ctx context.Context, records []kafka.Record, all *verdicts) error {
	b := &batch{records: records}
	switch err, half := s.decide(ctx, s.Ledger.Requests, b), len(records)/2; {
	case err == nil:
		all.add(b.verdicts)
	case !errors.Is(err, sqldb.ErrRejected):
		return err
	case half == 0:
		zerolog.Ctx(ctx).Error().Err(err).Int64("offset", records[0].Offset).Msg("cannot store a result")
		all.reject(records[0], kafka.Unreadable, sqldb.ErrRejected.Error())
	default:
		if err := s.isolate(ctx, records[:half], all); err != nil {
			return err
		}
		return s.isolate(ctx, records[half:], all)
	}
	return nil
}

// edit passes on what an edit of the ledger has set going.
func (s *Settler) edit(ctx context.Context, keys request.ChunkKeys, now time.Time, edit func(*request.ChunkStates)) error {
	edited, err := s.Ledger.Edit(ctx, keys, now, edit)
	if err != nil {
		return err
	}
	s.Answered(edited.Plugins...)
	if edited.Completed {
		s.finished.Wake()
	}
	return nil
}
