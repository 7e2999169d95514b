package lease

import (
	"context"
	"sync"

	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/sqldb"
)

// Lead runs the duties that one replica at a time does, whenever this is the one, until ctx ends.
// A duty returns when its context ends, and may be run again. table has one row, with the columns holder and expires_at.
func (s Settings) Lead(ctx context.Context, db *sqldb.DB, table string, duties ...func(context.Context)) {
	lead := func(ctx context.Context) error {
		zerolog.Ctx(ctx).Info().Msg("leading")
		var running sync.WaitGroup
		for _, duty := range duties {
			running.Go(func() { duty(ctx) })
		}
		running.Wait()
		return nil
	}
	if !db.Shared() {
		_ = lead(ctx) // it cannot fail
		return
	}
	acquire := func(ctx context.Context, term Term) (held bool, err error) {
		rows, err := sqldb.Column[string](ctx, db, `UPDATE `+table+` SET holder = $1, expires_at = $2 WHERE holder = $1 OR expires_at < $3 RETURNING holder`,
			term.Owner, term.Until.UnixMilli(), term.Now.UnixMilli())
		return len(rows) > 0, err
	}
	for holder := s.Standard(); ctx.Err() == nil; backoff.Sleep(ctx, holder.RenewEvery/2) {
		_ = holder.Hold(ctx, acquire, lead) // the database's check reports an outage
	}
}
