package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/services/config-manager/internal/copies"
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

// BaselinesDeviatedFromBy names those that a device was last announced as deviating from.
func (s *Store) BaselinesDeviatedFromBy(ctx context.Context, handleID string) ([]string, error) {
	return sqldb.Column[string](ctx, s.db, `
		SELECT name FROM config_definitions
		WHERE kind = $1 AND EXISTS (SELECT 1 FROM config_deviating WHERE baseline = name AND handle_id = $2)`, Baseline, handleID)
}

// keptSamples is how many of its latest Counts a baseline keeps.
const keptSamples = 1000

// Counts is a baseline's devices by verdict.
type Counts struct {
	Compliant, Deviating, Unchecked int
}

// A Sample is the last Counts of a minute.
type Sample struct {
	Minute copies.Time
	Counts
}

// Samples returns a baseline's latest, newest first.
func (s *Store) Samples(ctx context.Context, baseline string, limit int) ([]Sample, error) {
	return sqldb.Select(ctx, s.db, func(s *Sample) []any { return []any{(*int64)(&s.Minute), &s.Compliant, &s.Deviating, &s.Unchecked} },
		`SELECT minute, compliant, deviating, unchecked FROM config_baseline_counts WHERE baseline = $1 ORDER BY minute DESC LIMIT $2`, baseline, limit)
}

// NoteCounts stores a sample, unless the latest has the same counts.
func (s *Store) NoteCounts(ctx context.Context, baseline string, now time.Time, counts Counts) error {
	if latest, err := s.Samples(ctx, baseline, 1); err != nil || len(latest) > 0 && latest[0].Counts == counts {
		return err
	}
	return s.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		if _, err := tx.Exec(ctx, `
			INSERT INTO config_baseline_counts (baseline, minute, compliant, deviating, unchecked) VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT (baseline, minute) DO UPDATE SET compliant = $3, deviating = $4, unchecked = $5`,
			baseline, now.Truncate(time.Minute).UnixMilli(), counts.Compliant, counts.Deviating, counts.Unchecked); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, `
			DELETE FROM config_baseline_counts WHERE baseline = $1
				AND minute <= (SELECT minute FROM config_baseline_counts WHERE baseline = $1 ORDER BY minute DESC LIMIT 1 OFFSET $2)`, baseline, keptSamples)
		return err
	})
}
