package inventory

import (
	"context"
	"sync"

	"github.com/rs/zerolog"

	"example.com/ncmp/internal/lease"
	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/sqldb"
)

// Lead runs the duties that one replica at a time does, whenever this is the one, until ctx ends.
// A duty returns when its context ends, and may be run again.
func (s *Store) Lead(ctx context.Context, leases lease.Settings, duties ...func(context.Context)) {
	lead := func(ctx context.Context) error {
		zerolog.Ctx(ctx).Info().Msg("leading")
		var running sync.WaitGroup
		for _, duty := range duties {
			running.Go(func() { duty(ctx) })
		}
		running.Wait()
		return nil
	}
	if !s.db.Shared() {
		_ = lead(ctx) // it cannot fail
		return
	}
	for holder := leases.Standard(); ctx.Err() == nil; backoff.Sleep(ctx, holder.RenewEvery/2) {
		_ = holder.Hold(ctx, s.acquireLeadership, lead) // the database's check and Run report an outage
	}
}

func (s *Store) acquireLeadership(ctx context.Context, term lease.Term) (held bool, err error) {
	rows, err := sqldb.Column[string](ctx, s.db, `UPDATE inventory_leader SET holder = $1, expires_at = $2 WHERE holder = $1 OR expires_at < $3 RETURNING holder`,
		term.Owner, term.Until.UnixMilli(), term.Now.UnixMilli())
	return len(rows) > 0, err
}
