package ledger

import (
	"context"
	"time"

	"example.com/ncmp/pkg/sqldb"
)

// purgeChunks is roughly the most chunks that one transaction deletes, so that live work never waits long.
const purgeChunks = 2000

// Purge forgets the requests that finished before a time.
func (l *Ledger) Purge(ctx context.Context, before time.Time) error {
	l.plans.age()
	for more := true; more; {
		err := l.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) (err error) {
			more, err = purgeSome(ctx, tx, before)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func purgeSome(ctx context.Context, tx *sqldb.Tx, before time.Time) (more bool, err error) {
	ids, err := sqldb.Column[string](ctx, tx, `
		SELECT id FROM requests WHERE finished_at < $1 ORDER BY finished_at LIMIT $2`+tx.SkipLocked(), before.UnixMilli(), sweepLimit)
	if err != nil || len(ids) == 0 {
		return false, err
	}
	deleted, err := tx.Exec(ctx, `
		WITH old AS MATERIALIZED (SELECT id FROM chunks WHERE `+tx.In("request_id", 1)+` LIMIT $2)
		DELETE FROM chunks WHERE id IN (SELECT id FROM old)`, tx.List(ids), purgeChunks)
	if err != nil || deleted == purgeChunks {
		return true, err
	}
	if _, err := tx.Exec(ctx, `DELETE FROM request_plans WHERE `+tx.In("request_id", 1), tx.List(ids)); err != nil {
		return false, err
	}
	_, err = tx.Exec(ctx, `DELETE FROM requests WHERE `+tx.In("id", 1), tx.List(ids))
	return len(ids) == sweepLimit, err
}
