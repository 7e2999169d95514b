package ledger

import (
	"context"
	"fmt"
	"time"

	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/sqldb"
)

// PurgeForever forgets finished requests once they are past their retention, until ctx ends.
func (l *Ledger) PurgeForever(ctx context.Context) {
	service.Loop(ctx, min(l.limits.Retention, 30*time.Second), nil, func(ctx context.Context) error {
		l.plans.age()
		before := time.Now().Add(-l.limits.Retention)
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
	})
}

// purgeSome deletes a bounded number of rows, so that live work never waits long.
func purgeSome(ctx context.Context, tx *sqldb.Tx, before time.Time) (more bool, err error) {
	ids, err := sqldb.Column[string](ctx, tx, `
		SELECT id FROM requests WHERE finished_at < $1 AND announce_at IS NULL ORDER BY finished_at LIMIT $2`+tx.SkipLocked(),
		before.UnixMilli(), sweepLimit)
	if err != nil || len(ids) == 0 {
		return false, err
	}
	for _, table := range []struct {
		name, key string
		limit     int64
	}{
		{"large_result_pieces", "request_id, sha256, first_byte", 32},
		{"large_results", "request_id, sha256", 2000},
		{"kept_results", "request_id, last_number", 500},
		{"chunks", "id", 2000},
		{"request_plans", "request_id", sweepLimit + 1},
	} {
		deleted, err := tx.Exec(ctx, fmt.Sprintf(`
			WITH old AS MATERIALIZED (SELECT %[2]s FROM %[1]s WHERE %[3]s LIMIT $2)
			DELETE FROM %[1]s WHERE (%[2]s) IN (SELECT %[2]s FROM old)`, table.name, table.key, tx.In("request_id", 1)), tx.List(ids), table.limit)
		if err != nil || deleted == table.limit {
			return true, err
		}
	}
	sizes, err := sqldb.Column[int64](ctx, tx, `DELETE FROM requests WHERE `+tx.In("id", 1)+` RETURNING result_bytes`, tx.List(ids))
	if err != nil {
		return false, err
	}
	return len(ids) == sweepLimit, addStoredBytes(ctx, tx, -sum(sizes))
}
