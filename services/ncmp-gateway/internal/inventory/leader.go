package inventory

import (
	"context"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/sqldb"
)

const (
	leaderLease   = 8 * time.Second
	leaderRenewal = time.Second
)

// Lead runs the duties that one replica at a time does, whenever this is the one, until ctx ends.
// A duty returns when its context ends, and may be run again.
func (s *Store) Lead(ctx context.Context, duties ...func(context.Context)) {
	runAll := func(ctx context.Context) {
		var running sync.WaitGroup
		for _, duty := range duties {
			running.Go(func() { duty(ctx) })
		}
		running.Wait()
	}
	if !s.db.Shared() {
		runAll(ctx)
		return
	}
	for holder := uuid.NewString(); ctx.Err() == nil; backoff.Sleep(ctx, leaderRenewal) {
		until := time.Now().Add(leaderLease)
		// The database's check and Run report an outage.
		if held, _ := s.lease(ctx, holder, until); held {
			s.serveTerm(ctx, holder, until, runAll)
		}
	}
}

// serveTerm ends work when the lease does, even if the database cannot be asked.
func (s *Store) serveTerm(ctx context.Context, holder string, until time.Time, work func(context.Context)) {
	zerolog.Ctx(ctx).Info().Msg("leading")
	term, end := context.WithCancel(ctx)
	defer end()
	expiry := time.AfterFunc(time.Until(until), end)
	defer expiry.Stop()
	var working sync.WaitGroup
	working.Go(func() { work(term) })
	service.Loop(term, leaderRenewal, nil, func(ctx context.Context) error {
		until := time.Now().Add(leaderLease)
		held, err := s.lease(ctx, holder, until)
		if held {
			expiry.Reset(time.Until(until))
		} else if err == nil {
			end()
		}
		return err
	})
	working.Wait()

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_, _ = s.lease(ctx, holder, time.UnixMilli(0)) // or else it runs out
}

func (s *Store) lease(ctx context.Context, holder string, until time.Time) (held bool, err error) {
	rows, err := sqldb.Column[string](ctx, s.db, `UPDATE inventory_leader SET holder = $1, expires_at = $2 WHERE holder = $1 OR expires_at < $3 RETURNING holder`,
		holder, until.UnixMilli(), time.Now().UnixMilli())
	return err == nil && len(rows) > 0, err
}
