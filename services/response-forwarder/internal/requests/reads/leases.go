package reads

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"example.com/ncmp/internal/lease"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/services/response-forwarder/internal/requests/ledger"
)

const (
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
	lease.Holder
	ledger *ledger.Ledger

	mu       sync.Mutex
	started  map[string]time.Time // chunks in progress
	finished map[string]finishedChunk
}

func newLeases(holder lease.Holder, l *ledger.Ledger) *leases {
	return &leases{Holder: holder, ledger: l, started: map[string]time.Time{}, finished: map[string]finishedChunk{}}
}

// hold reports false if the chunk is held already.
func (l *leases) hold(work ledger.Work) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, working := l.started[work.ChunkID]
	if last, finished := l.finished[work.ChunkID]; working || finished && last.Refetch == work.Refetch {
		return false
	}
	delete(l.finished, work.ChunkID)
	l.started[work.ChunkID] = time.Now()
	return true
}

// drop lets a lease expire.
func (l *leases) drop(chunkID string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.started, chunkID)
}

func (l *leases) finish(work ledger.Work, resultsDue time.Time) {
	noteAt := time.Now().Add(min(noteAfter, time.Until(resultsDue)/2))
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.started, work.ChunkID)
	l.finished[work.ChunkID] = finishedChunk{ledger.Called{Due: resultsDue, Refetch: work.Refetch}, noteAt}
}

// keep renews the leases until ctx ends, and then releases those that are left.
func (l *leases) keep(ctx context.Context) {
	var flusher sync.WaitGroup
	defer flusher.Wait()
	flusher.Go(func() {
		service.Loop(ctx, flushInterval, nil, func(ctx context.Context) error { return l.flush(ctx, time.Now()) })
	})
	l.Keep(ctx, func(ctx context.Context, term lease.Term) error {
		if releasing := !term.Until.After(term.Now); releasing {
			return errors.Join(l.flush(ctx, term.Now.Add(noteAfter)), l.renew(ctx, term, 0))
		}
		return l.renew(ctx, term, l.RenewEvery) // most chunks end sooner, and need no update
	})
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
	if err := l.ledger.Await(ctx, l.Owner, noted); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.finished, func(id string, chunk finishedChunk) bool { return noted[id] == chunk.Called })
	return nil
}

func (l *leases) renew(ctx context.Context, term lease.Term, olderThan time.Duration) error {
	var ids []string
	l.mu.Lock()
	for id, started := range l.started {
		if time.Since(started) >= olderThan {
			ids = append(ids, id)
		}
	}
	l.mu.Unlock()
	return l.ledger.Renew(ctx, term.Owner, ids, term.Until)
}
