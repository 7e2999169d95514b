package ledger

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/services/response-forwarder/internal/request"
)

type pageRow struct {
	id, plugin, state string
	key               request.PageKey
	size              int
	outcomes          []byte
}

// Edit locks chunks, lets edit change their outcomes, and stores what follows
// from that. It returns the plugins of the chunks that changed.
func (l *Ledger) Edit(ctx context.Context, keys map[request.PageKey]bool, now time.Time, edit func(request.Book)) (plugins []string, err error) {
	ids := make([]string, 0, len(keys))
	for key := range keys {
		ids = append(ids, request.ChunkID(key.RequestID, key.Number))
	}
	if len(ids) == 0 {
		edit(nil)
		return nil, nil
	}
	var changes pageChanges
	err = l.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		rows, err := sqldb.Select(ctx, tx, func(r *pageRow) []any {
			return []any{&r.id, &r.plugin, &r.state, &r.key.RequestID, &r.key.Number, &r.size, &r.outcomes}
		}, `SELECT id, plugin, state, request_id, number, size, outcomes FROM chunks WHERE `+tx.In("id", 1)+` ORDER BY id`+tx.ForUpdate(), tx.List(ids))
		if err != nil {
			return err
		}
		book := make(request.Book, len(rows))
		for _, row := range rows {
			outcomes, err := request.DecodeOutcomes(row.outcomes, row.size)
			if err != nil {
				return fmt.Errorf("reading chunk %s: %w", row.id, err)
			}
			book[row.key] = &request.Page{Sent: row.state != stateQueued, Outcomes: outcomes}
		}
		edit(book)
		changes.finished = map[string]int{}
		for _, row := range rows {
			changes.add(row, book[row.key].Outcomes)
		}
		return changes.store(ctx, tx, now)
	})
	slices.Sort(changes.plugins)
	return slices.Compact(changes.plugins), err
}

type pageChanges struct {
	partial, ended [][]any
	answered       []string       // chunks whose input is no longer needed
	finished       map[string]int // per request, its chunks that are now done
	plugins        []string
}

func (c *pageChanges) add(row pageRow, outcomes request.Outcomes) {
	open, encoded := outcomes.Count(request.Open), outcomes.Encode()
	if open == row.size || bytes.Equal(encoded, row.outcomes) {
		return
	}
	c.plugins = append(c.plugins, row.plugin)
	if open > 0 {
		c.partial = append(c.partial, []any{encoded, open, row.id})
		return
	}
	if row.state != stateAnswered && row.state != stateDone {
		c.answered = append(c.answered, row.id)
	}
	state := stateAnswered
	if outcomes.Count(request.Settled) == 0 {
		if state = stateDone; row.state != stateDone {
			c.finished[row.key.RequestID]++
		}
	}
	c.ended = append(c.ended, []any{encoded, state, row.id})
}

func (c *pageChanges) store(ctx context.Context, tx *sqldb.Tx, now time.Time) error {
	if err := tx.ExecEach(ctx, `UPDATE chunks SET outcomes = $1, unanswered = $2 WHERE id = $3`, c.partial); err != nil {
		return err
	}
	if err := tx.ExecEach(ctx, `
		UPDATE chunks SET outcomes = $1, state = $2, unanswered = 0, due_at = NULL, owner = NULL WHERE id = $3`, c.ended); err != nil {
		return err
	}
	if len(c.answered) > 0 {
		if _, err := tx.Exec(ctx, `DELETE FROM chunk_inputs WHERE `+tx.In("chunk_id", 1), tx.List(c.answered)); err != nil {
			return err
		}
	}
	var requests [][]any
	for _, id := range slices.Sorted(maps.Keys(c.finished)) {
		requests = append(requests, []any{c.finished[id], now.UnixMilli(), id})
	}
	return tx.ExecEach(ctx, `
		UPDATE requests SET open_chunks = open_chunks - $1, finished_at = CASE WHEN open_chunks = $1 THEN CAST($2 AS BIGINT) END
		WHERE id = $3`, requests)
}
