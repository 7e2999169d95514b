package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

type chunkRow struct {
	id, plugin, state string
	refetch           bool
	encoded           []byte

	key      request.ChunkKey
	outcomes request.Outcomes
}

// Edited is what an Edit may have set going.
type Edited struct {
	// Plugins may have capacity again.
	Plugins []string
	// Completed says that a completion event may be due.
	Completed bool
}

// Edit locks chunks, lets edit change their outcomes, and stores what follows from that.
func (l *Ledger) Edit(ctx context.Context, keys request.ChunkKeys, now time.Time, edit func(*request.ChunkStates)) (Edited, error) {
	states := request.NewChunkStates()
	if len(keys) == 0 {
		edit(states)
		return Edited{}, nil
	}
	changes := &chunkChanges{now: now, requests: map[string]*requestChange{}}
	err := l.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		rows, err := l.selectChunks(ctx, tx, keys, states, tx.ForUpdate())
		if err != nil {
			return err
		}
		kept, err := l.lockForKeeping(ctx, tx, keys, states)
		if err != nil {
			return err
		}
		edit(states)
		for _, row := range rows {
			changes.add(row, states.Chunks[row.key])
		}
		if err := changes.store(ctx, tx); err != nil {
			return err
		}
		added, err := kept.store(ctx, tx, states.Kept)
		if err != nil {
			return err
		}
		freed, err := changes.finish(ctx, tx)
		if err != nil {
			return err
		}
		return addStoredBytes(ctx, tx, added-freed)
	})
	for _, change := range changes.requests {
		if err == nil && change.doneChunks > 0 {
			l.plans.noteDone(change.request, change.doneChunks)
		}
	}
	slices.Sort(changes.Plugins)
	changes.Plugins = slices.Compact(changes.Plugins)
	return changes.Edited, err
}

// States reads chunks without locking them.
func (l *Ledger) States(ctx context.Context, keys request.ChunkKeys) (*request.ChunkStates, error) {
	states := request.NewChunkStates()
	_, err := l.selectChunks(ctx, l.db, keys, states, "")
	return states, err
}

func (l *Ledger) selectChunks(ctx context.Context, q sqldb.Querier, keys request.ChunkKeys, states *request.ChunkStates, locking string) ([]chunkRow, error) {
	byID := make(map[string]request.ChunkKey, len(keys))
	for key := range keys {
		byID[request.ChunkID(key.Request.ID, key.Number)] = key
	}
	rows, err := sqldb.Select(ctx, q, func(r *chunkRow) []any { return []any{&r.id, &r.plugin, &r.state, &r.refetch, &r.encoded} },
		`SELECT id, plugin, state, refetch, outcomes FROM chunks WHERE `+l.db.Keys("id", 1)+` ORDER BY id`+locking,
		l.db.List(slices.Collect(maps.Keys(byID))))
	for i := range rows {
		row := &rows[i]
		row.key = byID[row.id]
		first, end := row.key.Request.ChunkRange(row.key.Number)
		if row.outcomes, err = request.DecodeOutcomes(row.encoded, end-first); err != nil {
			return nil, fmt.Errorf("reading chunk %s: %w", row.id, err)
		}
		states.Chunks[row.key] = &request.ChunkState{Sent: row.state != stateQueued, Outcomes: slices.Clone(row.outcomes), Refetch: row.refetch}
	}
	return rows, err
}

type chunkChanges struct {
	Edited
	now                       time.Time
	partial, ended, refetched [][]any
	answered                  []string // chunks whose input is no longer needed
	settledWrites             []string
	requests                  map[string]*requestChange
}

type requestChange struct {
	request.Tally
	doneChunks int
	// failedReads count against maxFailures here. Other failures have been counted before.
	failedReads int
	request     *request.Request
}

func (c *chunkChanges) add(row chunkRow, chunk *request.ChunkState) {
	open := chunk.Outcomes.Count(request.Open)
	if chunk.Refetch && !row.refetch && open > 0 {
		c.refetched = append(c.refetched, []any{c.now.UnixMilli(), row.id})
	}
	if slices.Equal(chunk.Outcomes, row.outcomes) {
		return
	}
	change := c.count(row, chunk.Outcomes)
	c.Plugins = append(c.Plugins, row.plugin)
	if open > 0 {
		c.partial = append(c.partial, []any{row.id, chunk.Outcomes.Encode(), open})
		return
	}
	if row.state != stateAnswered && row.state != stateDone {
		c.answered = append(c.answered, row.id)
	}
	state := stateAnswered
	if chunk.Outcomes.Count(request.Settled) == 0 {
		state = stateDone
		if row.state != stateDone {
			change.doneChunks++
			c.Completed = c.Completed || row.key.Request.Completion
		}
	}
	c.ended = append(c.ended, []any{row.id, chunk.Outcomes.Encode(), state})
}

func (c *chunkChanges) count(row chunkRow, outcomes request.Outcomes) *requestChange {
	r := row.key.Request
	change := c.requests[r.ID]
	if change == nil {
		change = &requestChange{request: r}
		c.requests[r.ID] = change
	}
	first, _ := r.ChunkRange(row.key.Number)
	for i, after := range outcomes {
		before := row.outcomes[i]
		if after == before || r.Expected == 0 {
			continue
		}
		mentions := r.Targets.Mentions(first + i)
		change.Add(before, -mentions)
		change.Add(after, mentions)
		switch {
		case before.Delivery != request.Open:
		case row.state == stateWriting:
			c.settledWrites = append(c.settledWrites, writeID(r.ID, first+i))
		case r.MaxFailures > 0 && r.Targets.Refusal(first+i) == "" && !after.ResultCode().Succeeded():
			change.failedReads++
		}
	}
	return change
}

var (
	updateOpenChunk  = sqldb.NewUpdate("chunks", "id", "outcomes, unanswered", "new_outcomes, still_open", "new_outcomes bytea", "still_open integer")
	updateEndedChunk = sqldb.NewUpdate("chunks", "id", "outcomes, state, unanswered, due_at, owner",
		"new_outcomes, new_state, 0, CAST(NULL AS BIGINT), NULL", "new_outcomes bytea", "new_state text")
	updateCounts = sqldb.NewUpdate("requests", "id",
		"succeeded, failed, cancelled, unknown, undeliverable, open_chunks, finished_at, announce_at, close_at", `
		succeeded + more_succeeded, failed + more_failed, cancelled + more_cancelled, unknown + more_unknown, undeliverable + more_undeliverable,
		open_chunks - done_chunks,
		CASE WHEN open_chunks = done_chunks THEN edited_at END,
		CASE WHEN open_chunks = done_chunks AND completion THEN edited_at END,
		CASE WHEN open_chunks > done_chunks THEN close_at END`,
		"more_succeeded integer", "more_failed integer", "more_cancelled integer", "more_unknown integer", "more_undeliverable integer",
		"done_chunks integer", "edited_at bigint")
)

func (c *chunkChanges) store(ctx context.Context, tx *sqldb.Tx) error {
	var counts [][]any
	spent := map[string]spending{}
	for _, id := range slices.Sorted(maps.Keys(c.requests)) {
		change := c.requests[id]
		if t := change.Tally; t != (request.Tally{}) || change.doneChunks > 0 {
			counts = append(counts, []any{id, t.Succeeded, t.Failed, t.Cancelled, t.Unknown, t.Undeliverable, change.doneChunks, c.now.UnixMilli()})
		}
		if change.failedReads > 0 {
			spent[id] = spending{failures: change.failedReads}
		}
	}
	if err := cmp.Or(
		tx.Update(ctx, updateOpenChunk, c.partial),
		tx.Update(ctx, updateEndedChunk, c.ended),
		tx.ExecEach(ctx, `UPDATE chunks SET state = 'calling', refetch = TRUE, owner = NULL, due_at = $1 WHERE id = $2 AND verdict = '' AND state <> 'closing'`, c.refetched),
		tx.ExecEach(ctx, `DELETE FROM chunk_inputs WHERE `+tx.Keys("chunk_id", 1), listRow(tx, c.answered)),
		tx.ExecEach(ctx, `DELETE FROM writes WHERE state = 'ended' AND `+tx.In("id", 1), listRow(tx, c.settledWrites)),
		tx.Update(ctx, updateCounts, counts),
	); err != nil {
		return err
	}
	return spend(ctx, tx, spent, c.now)
}

// finish deletes the write bodies and handles of the requests that have ended, and returns their size.
func (c *chunkChanges) finish(ctx context.Context, tx *sqldb.Tx) (freed int64, err error) {
	var ids []string
	for id, change := range c.requests {
		if change.doneChunks > 0 && (change.request.HandleBytes > 0 || change.request.SharedHandles || change.request.Writes()) {
			ids = append(ids, id)
		}
	}
	if len(ids) == 0 {
		return 0, nil
	}
	if ids, err = sqldb.Column[string](ctx, tx, `SELECT id FROM requests WHERE open_chunks = 0 AND `+tx.In("id", 1), tx.List(ids)); err != nil || len(ids) == 0 {
		return 0, err
	}
	var uncounted [][]any
	for _, id := range ids {
		if bytes := c.requests[id].request.HandleBytes; bytes > 0 {
			uncounted, freed = append(uncounted, []any{bytes, id}), freed+bytes
		}
	}
	if err := errors.Join(
		tx.ExecEach(ctx, `UPDATE requests SET result_bytes = result_bytes - $1 WHERE id = $2`, uncounted),
		tx.ExecEach(ctx, `DELETE FROM request_handles WHERE `+tx.In("request_id", 1), listRow(tx, ids)),
	); err != nil {
		return 0, err
	}
	sizes, err := sqldb.Column[int64](ctx, tx, `DELETE FROM write_bodies WHERE `+tx.In("request_id", 1)+` RETURNING LENGTH(body)`, tx.List(ids))
	return freed + sum(sizes), err
}

// listRow is the arguments of a statement on a list, which need not run if that is empty.
func listRow(tx *sqldb.Tx, ids []string) [][]any {
	if len(ids) == 0 {
		return nil
	}
	return [][]any{{tx.List(ids)}}
}
