package ledger

import (
	"context"
	"maps"
	"slices"
	"time"

	"example.com/ncmp/pkg/sqldb"
)

// Renew moves the end of a lease on chunks that are being called.
func (l *Ledger) Renew(ctx context.Context, owner string, chunkIDs []string, until time.Time) error {
	if len(chunkIDs) == 0 {
		return nil
	}
	return l.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		_, err := tx.Exec(ctx, `
			WITH held AS MATERIALIZED (
				SELECT id FROM chunks WHERE owner = $1 AND state = 'calling' AND `+tx.In("id", 2)+` ORDER BY id`+tx.ForUpdate()+`)
			UPDATE chunks SET due_at = $3 WHERE id IN (SELECT id FROM held)`,
			owner, tx.List(chunkIDs), until.UnixMilli())
		return err
	})
}

// Called is how the work on a chunk has ended.
type Called struct {
	// Due is when its results must be on Kafka.
	Due time.Time
	// Refetch is that of the Work.
	Refetch bool
}

// Await gives up the lease on chunks whose results are now due on Kafka. One
// that has come to need a refetch since it was taken is left for a takeover.
func (l *Ledger) Await(ctx context.Context, owner string, byChunk map[string]Called) error {
	if len(byChunk) == 0 {
		return nil
	}
	return l.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		type row struct {
			id      string
			refetch bool
		}
		// Most have been answered by now, and need no update.
		held, err := sqldb.Select(ctx, tx, func(r *row) []any { return []any{&r.id, &r.refetch} }, `
			SELECT id, refetch FROM chunks WHERE owner = $1 AND `+tx.In("id", 2)+` ORDER BY id`+tx.ForUpdate(),
			owner, tx.List(slices.Collect(maps.Keys(byChunk))))
		if err != nil {
			return err
		}
		updates := make([][]any, len(held))
		for i, r := range held {
			if called := byChunk[r.id]; r.refetch == called.Refetch {
				updates[i] = []any{stateAwaiting, called.Due.UnixMilli(), r.id}
			} else {
				updates[i] = []any{stateCalling, 0, r.id}
			}
		}
		return tx.ExecEach(ctx, `UPDATE chunks SET state = $1, owner = NULL, due_at = $2 WHERE id = $3`, updates)
	})
}

// Awaiting counts those of some chunks whose results are not all settled.
func (l *Ledger) Awaiting(ctx context.Context, chunkIDs []string) (int, error) {
	states, err := sqldb.Column[string](ctx, l.db, `SELECT state FROM chunks WHERE `+l.db.Keys("id", 1), l.db.List(chunkIDs))
	return len(slices.DeleteFunc(states, func(state string) bool { return state != stateAwaiting })), err
}
