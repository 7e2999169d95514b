package store

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"example.com/ncmp/internal/outbox"
	"example.com/ncmp/pkg/sqldb"
)

// The states that an Event can tell of.
const (
	Deviating = "deviating"
	Compliant = "compliant"
	// Removed is for a deviating device that the baseline no longer chooses, or whose baseline is gone.
	Removed = "removed"
)

// Event says that a device has started or stopped deviating. The tags are a storage format.
type Event struct {
	ID         string    `json:"id"`
	Time       time.Time `json:"time"`
	Baseline   string    `json:"baseline"`
	HandleID   string    `json:"handle"`
	State      string    `json:"state"`
	Deviations int       `json:"deviations,omitzero"`
	Version    int       `json:"version,omitzero"`
	ReadAt     int64     `json:"readAt,omitzero"`
}

// BaselinesDeviatedFrom names those with a deviating device, whether they still exist or not.
func (s *Store) BaselinesDeviatedFrom(ctx context.Context) ([]string, error) {
	return sqldb.Column[string](ctx, s.db, sqldb.DistinctQuery("config_deviating", "baseline", "TRUE"))
}

// DeviatingFrom returns the devices that were last announced as deviating from a baseline.
func (s *Store) DeviatingFrom(ctx context.Context, baseline string) (map[string]bool, error) {
	ids := map[string]bool{}
	return ids, sqldb.Each(ctx, s.db, func(id *string) []any { return []any{id} }, func(id *string) { ids[*id] = true },
		`SELECT handle_id FROM config_deviating WHERE baseline = $1`, baseline)
}

// Announce stores verdicts together with their events.
func (s *Store) Announce(ctx context.Context, verdicts []Event) error {
	for some := range slices.Chunk(verdicts, copiesAtOnce) {
		if err := s.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
			last, err := addToCounter(ctx, tx, events, int64(len(some)))
			var started, stopped, queued [][]any
			for i, event := range some {
				if key := []any{event.Baseline, event.HandleID}; event.State == Deviating {
					started = append(started, key)
				} else {
					stopped = append(stopped, key)
				}
				encoded, _ := json.Marshal(event) // it holds nothing that could fail
				queued = append(queued, []any{last - int64(len(some)-1-i), encoded})
			}
			return errors.Join(err,
				tx.ExecEach(ctx, `INSERT INTO config_deviating (baseline, handle_id) VALUES ($1, $2) ON CONFLICT DO NOTHING`, started),
				tx.ExecEach(ctx, `DELETE FROM config_deviating WHERE baseline = $1 AND handle_id = $2`, stopped),
				tx.Insert(ctx, "config_outbox", "number, event", queued))
		}); err != nil {
			return err
		}
	}
	return nil
}

// Fence is that of the events' publisher.
func (s *Store) Fence() outbox.Fence {
	return outbox.Fence{DB: s.db, Table: "config_fences", Queue: "deviations"}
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
