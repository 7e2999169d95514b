package ledger

import (
	"context"
	"maps"
	"slices"
	"time"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/sqldb"
)

// Who cancelled a request.
const (
	byClient      = "client"
	byMaxFailures = "maxFailures"
)

const cancelQuery = `
	UPDATE requests SET cancelled_at = $1, cancelled_by = $2, close_at = 0
	WHERE id = $3 AND cancelled_at IS NULL AND finished_at IS NULL`

// Cancel stops a request's dispatch, and leaves its unsent targets to CloseRequests.
func (l *Ledger) Cancel(ctx context.Context, id string, now time.Time) error {
	return l.writeTx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		_, err := tx.Exec(ctx, cancelQuery, now.UnixMilli(), byClient, id)
		return err
	})
}

// Cancelled returns those of some requests that are cancelled.
func (l *Ledger) Cancelled(ctx context.Context, ids []string) ([]string, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	return sqldb.Column[string](ctx, l.db, `SELECT id FROM requests WHERE cancelled_by <> '' AND `+l.db.In("id", 1), l.db.List(ids))
}

// spending is a change to the Allowance of a request with maxFailures.
type spending struct {
	credit, failures int
}

// spend cancels each request whose failures are used up.
func spend(ctx context.Context, tx *sqldb.Tx, spent map[string]spending, now time.Time) error {
	var changes, cancels [][]any
	for _, id := range slices.Sorted(maps.Keys(spent)) {
		if changes = append(changes, []any{spent[id].credit, spent[id].failures, id}); spent[id].failures > 0 {
			cancels = append(cancels, []any{now.UnixMilli(), byMaxFailures, id})
		}
	}
	if err := tx.ExecEach(ctx, `
		UPDATE requests SET write_credit = write_credit + $1, failures_left = failures_left - $2
		WHERE id = $3 AND failures_left IS NOT NULL`, changes); err != nil {
		return err
	}
	return tx.ExecEach(ctx, cancelQuery+` AND failures_left <= 0`, cancels)
}

// CloseRequests ends some of the unsent targets of requests that are cancelled or out of time.
func (l *Ledger) CloseRequests(ctx context.Context, now time.Time) error {
	type closing struct {
		id        string
		cancelled bool
	}
	return l.writeTx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		due, err := sqldb.Select(ctx, tx, func(c *closing) []any { return []any{&c.id, &c.cancelled} },
			`SELECT id, cancelled_at IS NOT NULL FROM requests WHERE close_at <= $1 ORDER BY close_at LIMIT $2`, now.UnixMilli(), sweepLimit)
		if err != nil {
			return err
		}
		byVerdict := map[events.Code][]string{}
		for _, c := range due {
			verdict := events.Expired
			if c.cancelled {
				verdict = events.Cancelled
			}
			byVerdict[verdict] = append(byVerdict[verdict], c.id)
		}
		for verdict, ids := range byVerdict {
			if err := endUnsent(ctx, tx, ids, verdict, now); err != nil {
				return err
			}
		}
		var closed [][]any
		for _, id := range idsOf(due, func(c closing) string { return c.id }) {
			closed = append(closed, []any{id})
		}
		return tx.ExecEach(ctx, `
			UPDATE requests SET close_at = NULL WHERE id = $1
				AND NOT EXISTS (SELECT 1 FROM chunks WHERE request_id = $1 AND state = 'queued')
				AND NOT EXISTS (SELECT 1 FROM writes WHERE request_id = $1 AND claim IS NULL AND due_at IS NULL)`, closed)
	})
}

func endUnsent(ctx context.Context, tx *sqldb.Tx, requestIDs []string, verdict events.Code, now time.Time) error {
	if _, err := tx.Exec(ctx, `
		WITH unsent AS MATERIALIZED (SELECT id FROM chunks WHERE state = 'queued' AND `+tx.In("request_id", 1)+tx.SkipLocked()+`)
		UPDATE chunks SET state = 'closing', turn = NULL, verdict = $2, due_at = $3 WHERE id IN (SELECT id FROM unsent)`,
		tx.List(requestIDs), string(verdict), now.UnixMilli()); err != nil {
		return err
	}
	endings, err := selectEndings(ctx, tx, verdict,
		`claim IS NULL AND due_at IS NULL AND `+tx.In("request_id", 1)+` LIMIT $2`, tx.List(requestIDs), writeSweepLimit)
	if err != nil {
		return err
	}
	return endWrites(ctx, tx, endings, now)
}
