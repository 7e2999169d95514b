package store

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"example.com/ncmp/internal/outbox"
	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/services/config-manager/internal/rollout"
)

// Event says that a roll-out has moved on, or else that a device has started or stopped deviating. The tags are a storage format.
type Event struct {
	ID         string          `json:"id"`
	Time       time.Time       `json:"time"`
	Rollout    *rollout.Status `json:"rollout,omitempty"`
	Baseline   string          `json:"baseline,omitempty"`
	HandleID   string          `json:"handle,omitempty"`
	State      string          `json:"state,omitempty"`
	Deviations int             `json:"deviations,omitzero"`
	Version    int             `json:"version,omitzero"`
	ReadAt     int64           `json:"readAt,omitzero"`
}

func queueEvents(ctx context.Context, tx *sqldb.Tx, queued ...Event) error {
	last, err := addToCounter(ctx, tx, events, int64(len(queued)))
	var rows [][]any
	for i, event := range queued {
		encoded, _ := json.Marshal(event) // it holds nothing that could fail
		rows = append(rows, []any{last - int64(len(queued)-1-i), encoded})
	}
	return errors.Join(err, tx.Insert(ctx, "config_outbox", "number, event", rows))
}

// Fence is that of the events' publisher.
func (s *Store) Fence() outbox.Fence {
	return outbox.Fence{DB: s.db, Table: "config_fences", Queue: "events"}
}

// NextEvents returns the oldest few, and a function that removes them.
func (s *Store) NextEvents(ctx context.Context, limit int) (next []Event, remove func(context.Context) error, err error) {
	var last int64
	var decoding error
	err = sqldb.Each(ctx, s.db, func(encoded *[]byte) []any { return []any{&last, encoded} }, func(encoded *[]byte) {
		next = append(next, Event{})
		decoding = errors.Join(decoding, json.Unmarshal(*encoded, &next[len(next)-1]))
	}, `SELECT number, event FROM config_outbox ORDER BY number LIMIT $1`, limit)
	return next, func(ctx context.Context) error {
		return s.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
			_, err := tx.Exec(ctx, `DELETE FROM config_outbox WHERE number <= $1`, last)
			return err
		})
	}, errors.Join(err, decoding)
}
