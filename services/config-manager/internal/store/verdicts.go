package store

import (
	"context"
	"errors"
	"slices"

	"example.com/ncmp/pkg/sqldb"
)

// The states that an Event can tell of.
const (
	Deviating = "deviating"
	Compliant = "compliant"
	// Removed is for a deviating device that the baseline no longer chooses, or whose baseline is gone.
	Removed = "removed"
)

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
			var started, stopped [][]any
			for _, event := range some {
				if key := []any{event.Baseline, event.HandleID}; event.State == Deviating {
					started = append(started, key)
				} else {
					stopped = append(stopped, key)
				}
			}
			return errors.Join(queueEvents(ctx, tx, some...),
				tx.ExecEach(ctx, `INSERT INTO config_deviating (baseline, handle_id) VALUES ($1, $2) ON CONFLICT DO NOTHING`, started),
				tx.ExecEach(ctx, `DELETE FROM config_deviating WHERE baseline = $1 AND handle_id = $2`, stopped))
		}); err != nil {
			return err
		}
	}
	return nil
}
