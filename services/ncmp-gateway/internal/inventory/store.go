// Package inventory stores CM handles and their YANG modules.
//
// The database holds the truth, and each replica mirrors all handles in memory.
// Changes are made one at a time across replicas. Each is decided against a
// mirror that is current, and commits with its events and the next version.
package inventory

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"example.com/ncmp/pkg/groupcommit"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/sqldb"
)

// followInterval is how soon another replica's change is noticed.
const followInterval = 200 * time.Millisecond

// Store is safe for concurrent use, and for any number of replicas. Run must be running.
type Store struct {
	db     *sqldb.DB
	limits Limits

	mirror   mirror
	catchUps *groupcommit.Group[struct{}]
	// writing keeps this replica's writers from holding a connection each while they queue.
	writing  chan struct{}
	watchers []service.Signal
	removals atomic.Int64
	// completeSets has the ids of the module sets whose texts have all been seen stored.
	completeSets sync.Map
}

// NewStore returns a Store.
func NewStore(db *sqldb.DB, limits Limits) *Store {
	s := &Store{db: db, limits: limits, writing: make(chan struct{}, 1)}
	s.catchUps = groupcommit.New(math.MaxInt, func(ctx context.Context, _ []struct{}) error { return s.follow(ctx) })
	return s
}

// Watch returns a Signal that is woken after each change, made on any replica. Call it before Run.
func (s *Store) Watch() service.Signal {
	s.watchers = append(s.watchers, service.NewSignal())
	return s.watchers[len(s.watchers)-1]
}

// Run follows the database until ctx ends.
func (s *Store) Run(ctx context.Context) {
	var group sync.WaitGroup
	group.Go(func() { s.catchUps.Run(ctx) })
	service.Loop(ctx, followInterval, nil, s.CatchUp)
	group.Wait()
}

// Loaded is a readiness probe.
func (s *Store) Loaded(context.Context) error {
	if at, _ := s.mirror.current(); at.version == 0 {
		return errors.New("the inventory is not loaded yet")
	}
	return nil
}

// CatchUp returns once memory holds every change committed before the call. Concurrent callers share a query.
func (s *Store) CatchUp(ctx context.Context) error {
	err := s.catchUps.Do(ctx, struct{}{})
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("%w: %w", sqldb.ErrUnavailable, err)
	}
	return err
}

func (s *Store) follow(ctx context.Context) error {
	have, _ := s.mirror.current()
	if stored, err := loadHead(ctx, s.db); err != nil || stored.version == have.version {
		return err
	}
	var d delta
	err := s.db.Snapshot(ctx, func(ctx context.Context, q sqldb.Querier) (err error) {
		have, _ := s.mirror.current() // ahead of the snapshot, so never newer than it
		d, err = loadDelta(ctx, q, have)
		return err
	})
	if err != nil && !errors.Is(err, sqldb.ErrCommitUnknown) { // all was read before the commit
		return err
	}
	s.apply(d)
	return nil
}

func (s *Store) apply(d delta) {
	if s.mirror.apply(d) {
		for _, watcher := range s.watchers {
			watcher.Wake()
		}
	}
}

// locked runs one transaction at a time across replicas.
func (s *Store) locked(ctx context.Context, work func(context.Context, *sqldb.Tx) error) error {
	return s.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		if err := tx.Lock(ctx, "inventory"); err != nil {
			return err
		}
		return work(ctx, tx)
	})
}

// write stores what prepare makes of the inventory as the last change left it.
func (s *Store) write(ctx context.Context, prepare func(context.Context, *sqldb.Tx, *change) error) error {
	// What can be loaded before the lock is taken does not hold the other replicas up.
	if err := s.CatchUp(ctx); err != nil {
		return err
	}
	select {
	case s.writing <- struct{}{}:
		defer func() { <-s.writing }()
	case <-ctx.Done():
		return fmt.Errorf("%w: %w", sqldb.ErrUnavailable, ctx.Err())
	}
	var c *change
	var made delta
	err := s.locked(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		have, _ := s.mirror.current()
		missed, err := loadDelta(ctx, tx, have)
		if err != nil {
			return err
		}
		s.apply(missed)
		c = newChange(&s.mirror, s.limits, time.Now())
		if err := prepare(ctx, tx, c); err != nil {
			return err
		}
		made, err = c.store(ctx, tx)
		return err
	})
	if err == nil {
		s.apply(made)
		s.removals.Add(int64(len(made.removed)))
	}
	return err
}

// decide is write for a decision that needs no query.
func (s *Store) decide(ctx context.Context, decision func(*change) error) error {
	return s.write(ctx, func(_ context.Context, _ *sqldb.Tx, c *change) error { return decision(c) })
}
