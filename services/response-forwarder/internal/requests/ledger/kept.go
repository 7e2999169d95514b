package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

// keptCounts holds, for each request that keeps its results, how many it has.
type keptCounts map[*request.Request]int

// lockForKeeping locks the requests, so that results are numbered in the order of their commits.
func (l *Ledger) lockForKeeping(ctx context.Context, tx *sqldb.Tx, keys request.ChunkKeys, states *request.ChunkStates) (keptCounts, error) {
	requests, anyKeeps := map[string]*request.Request{}, false
	for key := range keys {
		requests[key.Request.ID], anyKeeps = key.Request, anyKeeps || key.Request.Keep
	}
	if !anyKeeps {
		return nil, nil
	}
	type row struct {
		id      string
		results int
		bytes   int64
	}
	rows, err := sqldb.Select(ctx, tx, func(r *row) []any { return []any{&r.id, &r.results, &r.bytes} },
		`SELECT id, succeeded + failed, body_bytes + result_bytes FROM requests WHERE `+tx.In("id", 1)+` ORDER BY id`+tx.ForUpdate(),
		tx.List(slices.Collect(maps.Keys(requests))))
	if err != nil {
		return nil, err
	}
	storage, err := l.storageForResults(ctx, tx)
	counts := keptCounts{}
	for _, row := range rows {
		if r := requests[row.id]; r.Keep && err == nil {
			counts[r] = row.results
			states.FreeBytes[r], err = storage.freeFor(ctx, r.Owner, int64(l.limits.RequestBytes)-row.bytes)
		}
	}
	states.SharedFreeBytes = storage.free()
	return counts, err
}

// store returns the bytes that it has added.
func (c keptCounts) store(ctx context.Context, tx *sqldb.Tx, kept map[*request.Request][]request.Kept) (total int64, err error) {
	var rows, sizes [][]any
	for r, results := range kept {
		number, bytes := c[r], 0
		for _, k := range results {
			for _, position := range k.Positions {
				number += r.Targets.Mentions(position)
			}
			positions, _ := json.Marshal(k.Positions) // numbers always encode
			rows = append(rows, []any{r.ID, number, positions, string(k.Code), []byte(k.Message), k.Size(), []byte(k.Result)})
			bytes += k.Size()
		}
		sizes, total = append(sizes, []any{bytes, r.ID}), total+int64(bytes)
	}
	if err := tx.Insert(ctx, "kept_results", "request_id, last_number, positions, code, message, size, result", rows); err != nil {
		return 0, err
	}
	return total, tx.ExecEach(ctx, `UPDATE requests SET result_bytes = result_bytes + $1 WHERE id = $2`, sizes)
}

// Numbered is a kept result, and the number of its last mention of a target.
type Numbered struct {
	request.Kept
	Last int
}

// KeptResults returns some of the results that reach past a number, in order.
func (l *Ledger) KeptResults(ctx context.Context, requestID string, after int) ([]Numbered, error) {
	const maxRows, maxBytes = 1000, 2 << 20
	rows, err := sqldb.Select(ctx, l.db, keptFields, `
		WITH next AS MATERIALIZED (
			SELECT last_number AS number, SUM(size) OVER (ORDER BY last_number) - size AS bytes_before
			FROM (SELECT last_number, size FROM kept_results WHERE request_id = $1 AND last_number > $2 ORDER BY last_number LIMIT $3) AS sizes)
		SELECT last_number, positions, code, message, result FROM kept_results
		WHERE request_id = $1 AND last_number > $2 AND last_number <= (SELECT MAX(number) FROM next WHERE bytes_before < $4)
		ORDER BY last_number`, requestID, after, maxRows, maxBytes)
	results := make([]Numbered, len(rows))
	for i, row := range rows {
		var bad error
		if results[i], bad = row.decode(); bad != nil {
			return nil, bad
		}
	}
	return results, err
}

// EachKept visits a request's kept results, or only those that are no success. Each has just the start of a failure's data.
func (l *Ledger) EachKept(ctx context.Context, requestID string, onlyFailures bool, visit func(Numbered)) error {
	const startBytes = 8 << 10
	var bad error
	err := sqldb.Each(ctx, l.db, keptFields, func(row *keptRow) {
		result, err := row.decode()
		if bad = cmp.Or(bad, err); err == nil {
			visit(result)
		}
	}, `
		SELECT last_number, positions, code, message, CASE WHEN code <> '0' THEN SUBSTR(result, 1, $2) END FROM kept_results
		WHERE request_id = $1 AND (code <> '0' OR NOT $3)`, requestID, startBytes, onlyFailures)
	return cmp.Or(err, bad)
}

type keptRow struct {
	last                       int
	code                       string
	positions, message, result []byte
}

func keptFields(r *keptRow) []any {
	return []any{&r.last, &r.positions, &r.code, &r.message, &r.result}
}

func (r keptRow) decode() (Numbered, error) {
	result := Numbered{request.Kept{Code: events.Code(r.code), Message: string(r.message), Result: r.result}, r.last}
	if err := json.Unmarshal(r.positions, &result.Positions); err != nil {
		return result, fmt.Errorf("reading a kept result: %w", err)
	}
	return result, nil
}
