package ledger

import (
	"context"
	"encoding/json"
	"slices"

	"google.golang.org/protobuf/proto"

	"example.com/ncmp/pkg/sqldb"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/response-forwarder/internal/request"
)

// Entry is a plan, encoded as rows ahead of its transaction.
type Entry struct {
	Request *request.Request

	plan           []byte
	chunks, inputs [][]any
}

// NewEntry encodes a plan.
func NewEntry(plan request.Plan) (*Entry, error) {
	r := plan.Request
	encoded, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	entry := &Entry{Request: r, plan: encoded}
	for number, chunk := range plan.Chunks {
		id := request.ChunkID(r.ID, number)
		first, end := r.ChunkRange(number)
		state, due := stateClosing, r.Accepted
		var turn any
		if !chunk.Refused {
			state, due = stateQueued, r.Deadline
			if number == 0 || plan.Chunks[number-1].Refused || plan.Chunks[number-1].Plugin != chunk.Plugin {
				turn = r.Accepted.UnixMicro()
			}
			input, err := proto.Marshal(&ncmpv1.ChunkInput{Handles: chunk.Handles})
			if err != nil {
				return nil, err
			}
			entry.inputs = append(entry.inputs, []any{id, input})
		}
		entry.chunks = append(entry.chunks, []any{id, r.ID, number, chunk.Plugin, end - first, state, turn, due.UnixMilli(), end - first})
	}
	return entry, nil
}

// Accept records the entries that admit lets in, in one transaction. admit is
// not asked about an entry whose request is recorded already.
func (l *Ledger) Accept(ctx context.Context, entries []*Entry, admit func(index int) bool) error {
	ids := make([]string, len(entries))
	for i, entry := range entries {
		ids[i] = entry.Request.ID
	}
	var admitted []*Entry
	err := l.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		recorded, err := sqldb.Column[string](ctx, tx, `SELECT id FROM requests WHERE `+tx.In("id", 1), tx.List(ids))
		if err != nil {
			return err
		}
		for i, entry := range entries {
			if id := entry.Request.ID; !slices.Contains(recorded, id) && admit(i) {
				admitted, recorded = append(admitted, entry), append(recorded, id)
			}
		}
		return insert(ctx, tx, admitted)
	})
	if err != nil {
		return err
	}
	for _, entry := range admitted {
		l.plans.put(entry.Request)
	}
	return nil
}

func insert(ctx context.Context, tx *sqldb.Tx, entries []*Entry) error {
	var requests, plans, chunks, inputs [][]any
	for _, entry := range entries {
		r := entry.Request
		requests = append(requests, []any{r.ID, r.Accepted.UnixMilli(), len(entry.chunks)})
		plans = append(plans, []any{r.ID, entry.plan})
		chunks, inputs = append(chunks, entry.chunks...), append(inputs, entry.inputs...)
	}
	if err := tx.Insert(ctx, "requests", "id, accepted_at, open_chunks", requests); err != nil {
		return err
	}
	if err := tx.Insert(ctx, "request_plans", "request_id, plan", plans); err != nil {
		return err
	}
	if err := tx.Insert(ctx, "chunks", "id, request_id, number, plugin, size, state, turn, due_at, unanswered", chunks); err != nil {
		return err
	}
	return tx.Insert(ctx, "chunk_inputs", "chunk_id, input", inputs)
}

// OpenTargets counts the targets of all requests that have no result yet.
func (l *Ledger) OpenTargets(ctx context.Context) (int, error) {
	sum, err := sqldb.Column[int](ctx, l.db, `SELECT COALESCE(SUM(unanswered), 0) FROM chunks WHERE due_at IS NOT NULL`)
	if err != nil {
		return 0, err
	}
	return sum[0], nil
}
