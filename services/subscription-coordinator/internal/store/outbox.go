package store

import (
	"context"
	"encoding/json"

	"example.com/ncmp/internal/lease"
	"example.com/ncmp/internal/outbox"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/sqldb"
)

// OutcomeQueue holds the messages for clients. Every other queue is named after a topic that plugins read.
// The tables call a queue a lane.
const OutcomeQueue = ""

// Message is a record that waits to be published. The messages of a queue leave in order.
type Message struct {
	// ID is set on messages that were read.
	ID    int64
	Queue string
	// Plugin and Change are empty for an outcome.
	Plugin, Change string
	Record         kafka.Record
}

func (w *writer) saveMessages(messages []Message) {
	w.insert("subscription_outbox", "id, lane, plugin, change_id, record_key, headers, payload", rowsOf(messages, func(m Message) []any {
		w.outbox++
		return []any{w.outbox, m.Queue, m.Plugin, m.Change, m.Record.Key, w.encoded(json.Marshal(m.Record.Headers)), m.Record.Value}
	}))
}

// HasMessages tells whether anything waits in a queue.
func (s *Store) HasMessages(ctx context.Context, queue string) (bool, error) {
	ids, err := sqldb.Column[int64](ctx, s.db, `SELECT id FROM subscription_outbox WHERE lane = $1 ORDER BY id LIMIT 1`, queue)
	return len(ids) > 0, err
}

// Messages returns the first few of a queue.
func (s *Store) Messages(ctx context.Context, queue string) ([]Message, error) {
	type row struct {
		Message
		headers []byte
	}
	rows, err := sqldb.Select(ctx, s.db, func(r *row) []any {
		return []any{&r.ID, &r.Plugin, &r.Change, &r.Record.Key, &r.headers, &r.Record.Value}
	}, `
		SELECT id, plugin, change_id, record_key, headers, payload FROM (
			SELECT id, SUM(bytes) OVER (ORDER BY id) - bytes AS earlier
			FROM (SELECT id, length(payload) AS bytes FROM subscription_outbox WHERE lane = $1 ORDER BY id LIMIT 500) AS next
		) AS sized JOIN subscription_outbox USING (id) WHERE earlier < $2 ORDER BY id`, queue, pageBytes)
	if err != nil {
		return nil, err
	}
	messages := make([]Message, len(rows))
	for i, r := range rows {
		if err := json.Unmarshal(r.headers, &r.Record.Headers); err != nil {
			return nil, err
		}
		r.Queue = queue
		messages[i] = r.Message
	}
	return messages, nil
}

// Lease gives a queue to the term's owner, or extends its lease, unless another holds it.
func (s *Store) Lease(ctx context.Context, queue string, term lease.Term) (held bool, err error) {
	owners, err := sqldb.Column[string](ctx, s.db, `
		INSERT INTO subscription_lanes AS held (lane, owner, expires_at) VALUES ($1, $2, $3)
		ON CONFLICT (lane) DO UPDATE SET owner = $2, expires_at = $3 WHERE held.owner = $2 OR held.expires_at < $4
		RETURNING owner`, queue, term.Owner, term.Until.UnixMilli(), term.Now.UnixMilli())
	return len(owners) > 0, err
}

// Fence keeps a replica that has lost a queue's lease from publishing.
func (s *Store) Fence(queue string) outbox.Fence {
	return outbox.Fence{DB: s.db, Table: "subscription_fences", Queue: queue}
}

// Delete removes the messages that are published.
func (s *Store) Delete(ctx context.Context, published []Message) error {
	// The lock keeps this from deadlocking with a step that deletes the same messages in another order.
	return s.write(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		return tx.ExecEach(ctx, `DELETE FROM subscription_outbox WHERE id = $1`, rowsOf(published, func(m Message) []any { return []any{m.ID} }))
	})
}
