package ledger

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/sqldb"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

// writeSweepLimit is the most writes that one transaction of background work takes.
const writeSweepLimit = 1000

// Write is a write that is marked as sent. Nobody else will ever send it.
type Write struct {
	// ID is also its idempotency key.
	ID       string
	Request  *request.Request
	Position int
	Handle   *dmiv1.Handle
	Body     []byte
}

// WriteQueue is one replica's place in the queue of writes that wait for a plugin.
type WriteQueue struct {
	Plugin string
	// served is the request that was served last. Turns go round in the order of ids.
	served string
}

// PluginsWithWrites lists the plugins that have writes ready.
func (l *Ledger) PluginsWithWrites(ctx context.Context) ([]string, error) {
	return sqldb.Column[string](ctx, l.db, sqldb.DistinctQuery("writes", "plugin", "state = 'ready'"))
}

// ClaimWrites shows deal the requests whose turn comes next, and marks as sent as many writes of
// each as it returns. limit is that on the plugin's calls. The lease's owner must be new for each call.
func (l *Ledger) ClaimWrites(ctx context.Context, q *WriteQueue, limit budget.Stats, lease Lease, deal func([]request.ReadyWrites) []int) (writes []Write, err error) {
	err = l.writeTx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		ready, err := q.next(ctx, tx, limit, lease.Now)
		if err != nil {
			return err
		}
		var marks, charges [][]any
		for i, count := range deal(ready) {
			if id := ready[i].Owner.Request; count > 0 {
				marks = append(marks, []any{lease.Owner, lease.Until.UnixMilli(), q.Plugin, id, count})
				charges, q.served = append(charges, []any{count, id}), id
			}
		}
		if len(marks) == 0 {
			return nil
		}
		if err := tx.ExecEach(ctx, `
			WITH next AS MATERIALIZED (SELECT id FROM writes WHERE plugin = $3 AND request_id = $4 AND state = 'ready' ORDER BY seq LIMIT $5)
			UPDATE writes SET state = 'sent', claim = $1, due_at = $2 WHERE id IN (SELECT id FROM next)`, marks); err != nil {
			return err
		}
		// Read inside the transaction: a failure after it would leave writes unknown that were never sent.
		if writes, err = l.claimed(ctx, tx, lease.Owner); err != nil {
			return err
		}
		slices.SortFunc(charges, func(a, b []any) int { return cmp.Compare(a[1].(string), b[1].(string)) })
		return tx.ExecEach(ctx, `UPDATE requests SET write_credit = write_credit - $1 WHERE id = $2 AND write_credit IS NOT NULL`, charges)
	})
	if err != nil {
		return nil, err
	}
	return writes, nil
}

// next returns the requests whose turn comes next. Its cost follows the limit, not the length of the queue.
func (q *WriteQueue) next(ctx context.Context, tx *sqldb.Tx, calls budget.Stats, now time.Time) ([]request.ReadyWrites, error) {
	type row struct {
		request.ReadyWrites
		credit, closeAt sql.NullInt64
	}
	const spare = 8 // for requests that are closing, or out of credit
	limit := int(calls.Capacity) + spare
	after := func(id string) ([]row, error) {
		return sqldb.Select(ctx, tx, func(r *row) []any {
			return []any{&r.Owner.Request, &r.Owner.Client, &r.Bytes, &r.credit, &r.closeAt, &r.Count}
		}, `
			WITH RECURSIVE queue (waiting, place) AS (
				SELECT (SELECT request_id FROM writes WHERE plugin = $1 AND state = 'ready' AND request_id > $2 ORDER BY request_id LIMIT 1), 1
				UNION ALL
				SELECT (SELECT request_id FROM writes WHERE plugin = $1 AND state = 'ready' AND request_id > waiting ORDER BY request_id LIMIT 1), place + 1
				FROM queue WHERE waiting IS NOT NULL AND place < $3
			)
			SELECT waiting,
				(SELECT owner FROM requests WHERE id = waiting),
				(SELECT largest_body FROM requests WHERE id = waiting),
				(SELECT write_credit FROM requests WHERE id = waiting),
				(SELECT close_at FROM requests WHERE id = waiting),
				(SELECT COUNT(*) FROM (
					SELECT 1 FROM writes WHERE plugin = $1 AND state = 'ready' AND request_id = waiting ORDER BY seq LIMIT $4) AS first_few)
			FROM queue WHERE waiting IS NOT NULL ORDER BY place`, q.Plugin, id, limit, calls.Capacity-calls.Used)
	}
	rows, err := after(q.served)
	if err == nil && len(rows) < limit && q.served != "" {
		var wrapped []row
		wrapped, err = after("")
		rows = append(rows, slices.DeleteFunc(wrapped, func(r row) bool { return r.Owner.Request > q.served })...)
	}
	var ready []request.ReadyWrites
	for _, r := range rows {
		if r.credit.Valid {
			r.Count = min(r.Count, int(r.credit.Int64))
		}
		q.served = r.Owner.Request
		if r.closeAt.Int64 > now.UnixMilli() {
			ready = append(ready, r.ReadyWrites)
		}
	}
	return ready, err
}

func (l *Ledger) claimed(ctx context.Context, tx *sqldb.Tx, claim string) ([]Write, error) {
	type row struct {
		id, requestID string
		position      int
		input         []byte
	}
	rows, err := sqldb.Select(ctx, tx, func(r *row) []any { return []any{&r.id, &r.requestID, &r.position, &r.input} },
		`SELECT id, request_id, position, input FROM writes WHERE claim = $1`, claim)
	if err != nil {
		return nil, err
	}
	requests, err := l.requests(ctx, tx, idsOf(rows, func(r row) string { return r.requestID }))
	if err != nil {
		return nil, err
	}
	writes, bodies := make([]Write, len(rows)), map[bodyKey][]byte{}
	for i, row := range rows {
		w := Write{ID: row.id, Request: requests[row.requestID], Position: row.position}
		if w.Handle, err = l.handleOf(ctx, tx, w, row.input); err != nil {
			return nil, fmt.Errorf("reading write %s: %w", row.id, err)
		}
		if w.Body, err = bodyOf(ctx, tx, w, bodies); err != nil {
			return nil, err
		}
		writes[i] = w
	}
	return writes, nil
}

func (l *Ledger) handleOf(ctx context.Context, tx *sqldb.Tx, w Write, input []byte) (*dmiv1.Handle, error) {
	if w.Request.SharedHandles {
		handles, err := l.sharedHandles(ctx, tx, w.Request)
		return handles[w.Request.Targets.Name(w.Position)], err
	}
	handle := new(dmiv1.Handle)
	return handle, proto.Unmarshal(input, handle)
}

type bodyKey struct {
	requestID string
	operation int
}

func bodyOf(ctx context.Context, tx *sqldb.Tx, w Write, read map[bodyKey][]byte) ([]byte, error) {
	key := bodyKey{w.Request.ID, w.Request.Targets.Operation(w.Position)}
	if _, ok := read[key]; !ok {
		found, err := sqldb.Column[[]byte](ctx, tx, `SELECT body FROM write_bodies WHERE request_id = $1 AND operation = $2`, key.requestID, key.operation)
		if err != nil {
			return nil, err
		}
		read[key] = slices.Concat(found...)
	}
	return read[key], nil
}

// RenewWrites moves the end of the lease on writes that are still open, and returns those.
// It takes no lock that it would wait for, so a long acceptance cannot let the leases expire.
func (l *Ledger) RenewWrites(ctx context.Context, ids []string, until time.Time) (renewed []string, err error) {
	if len(ids) == 0 {
		return nil, nil
	}
	err = l.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) (err error) {
		renewed, err = sqldb.Column[string](ctx, tx, `
			WITH held AS MATERIALIZED (SELECT id FROM writes WHERE state = 'sent' AND `+tx.In("id", 1)+tx.SkipLocked()+`)
			UPDATE writes SET due_at = $2 WHERE id IN (SELECT id FROM held) RETURNING id`, tx.List(ids), until.UnixMilli())
		return err
	})
	if err != nil {
		return nil, err
	}
	return renewed, nil
}

// TakeWriteResults returns results to publish, in order of acceptance. They
// come up again at the end of the lease, unless they are settled by then.
func (l *Ledger) TakeWriteResults(ctx context.Context, lease Lease) (map[*request.Request][]request.Placed, error) {
	type row struct {
		requestID string
		position  int
		code      events.Code
		result    []byte
	}
	const due = `SELECT id FROM writes WHERE state = 'ended' AND due_at <= $1 ORDER BY due_at, seq LIMIT $2`
	if first, err := sqldb.Column[string](ctx, l.db, due, lease.Now.UnixMilli(), 1); err != nil || len(first) == 0 {
		return nil, err
	}
	var rows []row
	err := l.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) (err error) {
		rows, err = sqldb.Select(ctx, tx, func(r *row) []any { return []any{&r.requestID, &r.position, &r.code, &r.result} }, `
			WITH due AS MATERIALIZED (`+due+tx.SkipLocked()+`)
			UPDATE writes SET due_at = $3 WHERE id IN (SELECT id FROM due) RETURNING request_id, position, code, result`,
			lease.Now.UnixMilli(), writeSweepLimit, lease.Until.UnixMilli())
		return err
	})
	if err != nil {
		return nil, err
	}
	requests, err := l.Requests(ctx, idsOf(rows, func(r row) string { return r.requestID }))
	if err != nil {
		return nil, err
	}
	slices.SortFunc(rows, func(a, b row) int { return cmp.Compare(a.position, b.position) })
	results := map[*request.Request][]request.Placed{}
	for _, row := range rows {
		result := request.Verdict(row.code)
		if row.result != nil {
			result = request.Result{}
			if err := json.Unmarshal(row.result, &result); err != nil {
				return nil, fmt.Errorf("reading the result of a write: %w", err)
			}
		}
		if r := requests[row.requestID]; r != nil {
			results[r] = append(results[r], request.Placed{Position: row.position, Result: result})
		}
	}
	return results, nil
}

// idsOf returns the distinct ids of rows.
func idsOf[T any](rows []T, id func(T) string) []string {
	ids := make([]string, len(rows))
	for i, row := range rows {
		ids[i] = id(row)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}
