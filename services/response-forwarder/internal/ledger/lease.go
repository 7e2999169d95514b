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

// Await gives up the lease on chunks whose results are now due on Kafka, each by its own time.
func (l *Ledger) Await(ctx context.Context, owner string, dueByChunk map[string]time.Time) error {
	if len(dueByChunk) == 0 {
		return nil
	}
	return l.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		// Most have been answered by now, and need no update.
		held, err := sqldb.Column[string](ctx, tx, `
			SELECT id FROM chunks WHERE owner = $1 AND `+tx.In("id", 2)+` ORDER BY id`+tx.ForUpdate(),
			owner, tx.List(slices.Collect(maps.Keys(dueByChunk))))
		if err != nil {
			return err
		}
		rows := make([][]any, len(held))
		for i, id := range held {
			rows[i] = []any{dueByChunk[id].UnixMilli(), id}
		}
		return tx.ExecEach(ctx, `UPDATE chunks SET state = 'awaiting', owner = NULL, due_at = $1 WHERE id = $2`, rows)
	})
}
