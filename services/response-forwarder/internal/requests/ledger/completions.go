package ledger

import (
	"context"

	"example.com/ncmp/pkg/sqldb"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
)

// TakeCompletions returns requests whose completion event is due. They come up
// again at the end of the lease, unless they are Announced by then.
func (l *Ledger) TakeCompletions(ctx context.Context, lease Lease) (due []*ncmpv1.RequestStatus, err error) {
	const query = `SELECT id FROM requests WHERE announce_at <= $1 ORDER BY announce_at LIMIT $2`
	if first, err := sqldb.Column[string](ctx, l.db, query, lease.Now.UnixMilli(), 1); err != nil || len(first) == 0 {
		return nil, err
	}
	err = l.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) (err error) {
		due, err = selectStatuses(ctx, tx, `
			WITH due AS MATERIALIZED (`+query+tx.SkipLocked()+`)
			UPDATE requests SET announce_at = $3 WHERE id IN (SELECT id FROM due) RETURNING `+statusColumns,
			lease.Now.UnixMilli(), sweepLimit, lease.Until.UnixMilli())
		return err
	})
	return due, err
}

// Announced notes that completion events have been sent.
func (l *Ledger) Announced(ctx context.Context, requests []*ncmpv1.RequestStatus) error {
	var rows [][]any
	for _, id := range idsOf(requests, (*ncmpv1.RequestStatus).GetRequestId) {
		rows = append(rows, []any{id})
	}
	return l.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		return tx.ExecEach(ctx, `UPDATE requests SET announce_at = NULL WHERE id = $1`, rows)
	})
}
