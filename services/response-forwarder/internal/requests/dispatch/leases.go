package dispatch

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/service"
	"example.com/ncmp/services/response-forwarder/internal/requests/ledger"
)

const (
	// leaseLength is how long the chunks of a dead replica wait for another.
	leaseLength = 10 * time.Second
	renewAfter  = 3 * time.Second
	// Finished chunks are noted late and together. By then most are answered,
	// and a crash in between costs no more than a repeated read.
	noteAfter     = time.Second
	flushInterval = 100 * time.Millisecond
)

type finishedChunk struct {
	ledger.Called
	noteAt time.Time
}

// leases keeps the ledger told of which chunks this replica is working on.
type leases struct {
	ledger *ledger.Ledger
	owner  string

	mu       sync.Mutex
	renewed  map[string]time.Time // chunks in progress
	finished map[string]finishedChunk
}

func newLeases(l *ledger.Ledger) *leases {
	return &leases{ledger: l, owner: uuid.NewString(), renewed: map[string]time.Time{}, finished: map[string]finishedChunk{}}
}

func (l *leases) next() ledger.Lease {
	now := time.Now()
	return ledger.Lease{Owner: l.owner, Now: now, Until: now.Add(leaseLength)}
}

// hold reports false if the chunk is held already.
func (l *leases) hold(work ledger.Work) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, working := l.renewed[work.ChunkID]
	if last, finished := l.finished[work.ChunkID]; working || finished && last.Refetch == work.Refetch {
		return false
	}
	delete(l.finished, work.ChunkID)
	l.renewed[work.ChunkID] = time.Now()
	return true
}

// drop lets a lease run out.
func (l *leases) drop(chunkID string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.renewed, chunkID)
}

func (l *leases) finish(work ledger.Work, resultsDue time.Time) {
	noteAt := time.Now().Add(min(noteAfter, time.Until(resultsDue)/2))
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.renewed, work.ChunkID)
	l.finished[work.ChunkID] = finishedChunk{ledger.Called{Due: resultsDue, Refetch: work.Refetch}, noteAt}
}

// keep renews until ctx ends, and then ends the leases that are left.
func (l *leases) keep(ctx context.Context) {
	service.Loop(ctx, flushInterval, nil, func(ctx context.Context) error {
		return errors.Join(l.flush(ctx, time.Now()), l.renew(ctx, renewAfter, leaseLength))
	})
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	if err := errors.Join(l.flush(ctx, time.Now().Add(noteAfter)), l.renew(ctx, 0, 0)); err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("cannot hand chunks over; their leases will run out")
	}
}

func (l *leases) flush(ctx context.Context, upTo time.Time) error {
	noted := map[string]ledger.Called{}
	l.mu.Lock()
	for id, chunk := range l.finished {
		if !chunk.noteAt.After(upTo) {
			noted[id] = chunk.Called
		}
	}
	l.mu.Unlock()
	if err := l.ledger.Await(ctx, l.owner, noted); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.finished, func(id string, chunk finishedChunk) bool { return noted[id] == chunk.Called })
	return nil
}

func (l *leases) renew(ctx context.Context, olderThan, length time.Duration) error {
	now := time.Now()
	var ids []string
	l.mu.Lock()
	for id, renewed := range l.renewed {
		if now.Sub(renewed) >= olderThan {
			ids = append(ids, id)
			l.renewed[id] = now // if this fails, two more tries fit in the lease
		}
	}
	l.mu.Unlock()
	return l.ledger.Renew(ctx, l.owner, ids, now.Add(length))
}
