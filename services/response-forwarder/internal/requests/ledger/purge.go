package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

// ErrRunning means that a request has not finished.
var ErrRunning = errors.New("the request is running")

// Delete frees the storage of a finished request at once, and leaves its results' rows to the purge.
// The record of one that wrote stays visible.
func (l *Ledger) Delete(ctx context.Context, r *request.Request, now time.Time) error {
	defer l.discarded.Wake()
	return l.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		stored, err := sqldb.Column[int64](ctx, tx, `SELECT result_bytes FROM requests WHERE id = $1 AND finished_at IS NOT NULL`+tx.ForUpdate(), r.ID)
		if err != nil || len(stored) == 0 {
			return cmp.Or(err, ErrRunning)
		}
		if _, err := tx.Exec(ctx, `
			UPDATE requests SET deleted_at = COALESCE(deleted_at, $1), hidden = $2, discarding = TRUE, result_bytes = 0 WHERE id = $3`,
			now.UnixMilli(), !r.Writes(), r.ID); err != nil {
			return err
		}
		return addStoredBytes(ctx, tx, -stored[0])
	})
}

// PurgeForever removes the results of deleted requests, and finished requests that are past their retention, until ctx ends.
func (l *Ledger) PurgeForever(ctx context.Context) {
	interval, aged := min(l.limits.Retention, 30*time.Second), time.Now()
	service.Loop(ctx, interval, l.discarded, func(ctx context.Context) error {
		if time.Since(aged) >= interval {
			l.plans.age()
			aged = time.Now()
		}
		return l.purge(ctx, time.Now().Add(-l.limits.Retention))
	})
}

// purge deletes a bounded number of rows in each transaction, so that live work never waits long.
func (l *Ledger) purge(ctx context.Context, before time.Time) error {
	for _, step := range []func(context.Context, *sqldb.Tx) (more bool, err error){
		discardSome,
		func(ctx context.Context, tx *sqldb.Tx) (bool, error) { return purgeWriteLog(ctx, tx, before) },
		func(ctx context.Context, tx *sqldb.Tx) (bool, error) { return purgeSome(ctx, tx, before) },
	} {
		for more := true; more; {
			if err := l.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) (err error) {
				more, err = step(ctx, tx)
				return err
			}); err != nil {
				return err
			}
		}
	}
	return l.db.Tx(ctx, purgeHandles)
}

// A table has rows of requests. limit is the most that one transaction deletes.
type table struct {
	name, key string
	limit     int64
}

var (
	resultTables = []table{
		{"large_result_pieces", "request_id, sha256, first_byte", 32},
		{"large_results", "request_id, sha256", 2000},
		{"kept_results", "request_id, last_number", 500},
	}
	recordTables = []table{{"chunks", "id", 2000}, {"request_plans", "request_id", sweepLimit + 1}}
)

func deleteRows(ctx context.Context, tx *sqldb.Tx, tables []table, requestIDs []string) (more bool, err error) {
	for _, t := range tables {
		deleted, err := tx.Exec(ctx, fmt.Sprintf(`
			WITH old AS MATERIALIZED (SELECT %[2]s FROM %[1]s WHERE %[3]s LIMIT $2)
			DELETE FROM %[1]s WHERE (%[2]s) IN (SELECT %[2]s FROM old)`, t.name, t.key, tx.In("request_id", 1)), tx.List(requestIDs), t.limit)
		if err != nil || deleted == t.limit {
			return true, err
		}
	}
	return false, nil
}

func discardSome(ctx context.Context, tx *sqldb.Tx) (more bool, err error) {
	ids, err := sqldb.Column[string](ctx, tx, `SELECT id FROM requests WHERE discarding ORDER BY deleted_at LIMIT $1`+tx.SkipLocked(), sweepLimit)
	if err != nil || len(ids) == 0 {
		return false, err
	}
	if more, err := deleteRows(ctx, tx, resultTables, ids); more {
		return true, err
	}
	return len(ids) == sweepLimit, tx.ExecEach(ctx, `UPDATE requests SET discarding = FALSE WHERE `+tx.In("id", 1), listRow(tx, ids))
}

func purgeSome(ctx context.Context, tx *sqldb.Tx, before time.Time) (more bool, err error) {
	ids, err := sqldb.Column[string](ctx, tx, `
		SELECT id FROM requests WHERE finished_at < $1 AND sent_at < $1 AND announce_at IS NULL ORDER BY finished_at LIMIT $2`+tx.SkipLocked(),
		before.UnixMilli(), sweepLimit)
	if err != nil || len(ids) == 0 {
		return false, err
	}
	if more, err := deleteRows(ctx, tx, slices.Concat(resultTables, recordTables), ids); more {
		return true, err
	}
	sizes, err := sqldb.Column[int64](ctx, tx, `DELETE FROM requests WHERE `+tx.In("id", 1)+` RETURNING result_bytes`, tx.List(ids))
	if err != nil {
		return false, err
	}
	return len(ids) == sweepLimit, addStoredBytes(ctx, tx, -sum(sizes))
}
