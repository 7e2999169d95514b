package store

import (
	"context"
	"encoding/json"

	"example.com/ncmp/internal/lease"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/sqldb"
)

// OutcomeLane holds the letters for clients. Every other lane is a topic that plugins read.
const OutcomeLane = ""

// Letter is a record that waits to be published. The letters of a lane leave in order.
type Letter struct {
	// ID is set on letters that were read.
	ID   int64
	Lane string
	// Plugin and Change are empty for an outcome.
	Plugin, Change string
	Record         kafka.Record
}

func (w *writer) saveLetters(letters []Letter) {
	w.insert("subscription_outbox", "id, lane, plugin, change_id, record_key, headers, payload", rowsOf(letters, func(l Letter) []any {
		w.outbox++
		return []any{w.outbox, l.Lane, l.Plugin, l.Change, l.Record.Key, w.encoded(json.Marshal(l.Record.Headers)), l.Record.Value}
	}))
}

// HasLetters tells whether anything waits in a lane.
func (s *Store) HasLetters(ctx context.Context, lane string) (bool, error) {
	ids, err := sqldb.Column[int64](ctx, s.db, `SELECT id FROM subscription_outbox WHERE lane = $1 ORDER BY id LIMIT 1`, lane)
	return len(ids) > 0, err
}

// Letters returns the first few of a lane.
func (s *Store) Letters(ctx context.Context, lane string) ([]Letter, error) {
	type row struct {
		Letter
		headers []byte
	}
	rows, err := sqldb.Select(ctx, s.db, func(r *row) []any {
		return []any{&r.ID, &r.Plugin, &r.Change, &r.Record.Key, &r.headers, &r.Record.Value}
	}, `
		SELECT id, plugin, change_id, record_key, headers, payload FROM (
			SELECT id, SUM(bytes) OVER (ORDER BY id) - bytes AS earlier
			FROM (SELECT id, length(payload) AS bytes FROM subscription_outbox WHERE lane = $1 ORDER BY id LIMIT 500) AS next
		) AS sized JOIN subscription_outbox USING (id) WHERE earlier < $2 ORDER BY id`, lane, pageBytes)
	if err != nil {
		return nil, err
	}
	letters := make([]Letter, len(rows))
	for i, r := range rows {
		if err := json.Unmarshal(r.headers, &r.Record.Headers); err != nil {
			return nil, err
		}
		r.Lane = lane
		letters[i] = r.Letter
	}
	return letters, nil
}

// Lease gives a lane to the term's owner, or extends its lease, unless another holds it.
func (s *Store) Lease(ctx context.Context, lane string, term lease.Term) (held bool, err error) {
	err = s.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		changed, err := tx.Exec(ctx, `
			INSERT INTO subscription_lanes (lane, owner, expires_at) VALUES ($1, $2, $3)
			ON CONFLICT (lane) DO UPDATE SET owner = excluded.owner, expires_at = excluded.expires_at
			WHERE subscription_lanes.owner = excluded.owner OR subscription_lanes.expires_at < $4`, lane, term.Owner, term.Until.UnixMilli(), term.Now.UnixMilli())
		held = changed > 0
		return err
	})
	return held && err == nil, err
}

// Delete removes the letters that are published.
func (s *Store) Delete(ctx context.Context, published []Letter) error {
	// The lock keeps this from deadlocking with a step that deletes the same letters in another order.
	return s.write(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		w := &writer{ctx: ctx, tx: tx}
		w.each(`DELETE FROM subscription_outbox WHERE id = $1`, rowsOf(published, func(l Letter) []any { return []any{l.ID} }))
		return w.err
	})
}
