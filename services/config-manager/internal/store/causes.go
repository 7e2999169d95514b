package store

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/services/config-manager/internal/copies"
)

// maxClockSkew is how long before a read a change must be dated, for the read to have seen it whatever the clocks say.
const maxClockSkew = time.Minute

// NoteEvents marks the copies of devices that have reported changes.
func (s *Store) NoteEvents(ctx context.Context, reported []copies.Cause) error {
	// Most fleets' events are of devices without a copy, and need no lock.
	ids := make([]string, len(reported))
	for i, event := range reported {
		ids[i] = event.HandleID
	}
	copied, err := sqldb.Column[string](ctx, s.db,
		`SELECT handle_id FROM config_copies WHERE `+s.db.Keys("handle_id", 1)+` LIMIT 1`, s.db.List(ids))
	if err != nil || len(copied) == 0 {
		return err
	}
	return s.locked(ctx, func(ctx context.Context, tx *sqldb.Tx) error { return s.note(ctx, tx, reported) })
}

// WriteCursor is the place in the forwarder's list of writes up to which they have been noted.
func (s *Store) WriteCursor(ctx context.Context) (int64, error) {
	return counter(ctx, s.db, writeCursor)
}

// NoteWrites marks the copies of devices that were written, and moves the cursor, unless another replica has moved it.
// If writes were missed, any device may have changed.
func (s *Store) NoteWrites(ctx context.Context, from, to int64, writes []copies.Cause, missed bool) (moved bool, err error) {
	if missed {
		if err := s.markAll(ctx); err != nil {
			return false, err
		}
	}
	err = s.locked(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		rows, err := tx.Exec(ctx, `UPDATE config_counters SET value = $1 WHERE name = $2 AND value = $3`, to, writeCursor, from)
		if moved = rows > 0; !moved {
			return err
		}
		return s.note(ctx, tx, writes)
	})
	return moved, err
}

func (s *Store) markAll(ctx context.Context) error {
	for _, datastore := range []copies.Datastore{copies.Running, copies.Operational} {
		members, err := s.Members(ctx, datastore)
		if err == nil {
			err = s.Edit(ctx, datastore, slices.Collect(maps.Keys(members)), func(c *copies.Copy) {
				c.ChangedAt = copies.Now()
				c.Ask(c.ChangedAt, copies.Bulk)
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) note(ctx context.Context, tx *sqldb.Tx, causes []copies.Cause) error {
	latest, unknown, hasHistory, now := map[string]copies.Time{}, map[string]bool{}, map[string]bool{}, copies.Now()
	for _, cause := range causes {
		latest[cause.HandleID] = max(latest[cause.HandleID], cause.Finished)
		unknown[cause.HandleID] = unknown[cause.HandleID] || cause.Unknown
	}
	for _, datastore := range []copies.Datastore{copies.Running, copies.Operational} {
		if err := s.edit(ctx, tx, datastore, slices.Collect(maps.Keys(latest)), func(c *copies.Copy) {
			if at := latest[c.HandleID]; c.Exists() && at.Add(maxClockSkew) > c.Latest.ReadAt {
				if c.NoteChange(at, now, s.Schedule); unknown[c.HandleID] {
					c.NoteUnknownWrite(now, s.Schedule)
				}
			}
			hasHistory[c.HandleID] = hasHistory[c.HandleID] || c.Exists() && datastore == copies.Running
		}); err != nil {
			return err
		}
	}
	var rows [][]any
	for _, cause := range causes {
		if hasHistory[cause.HandleID] && cause.RequestID+cause.User != "" {
			encoded, _ := json.Marshal(cause) // strings always encode
			rows = append(rows, []any{cause.HandleID, int64(cause.Started), int64(s.Schedule.LastEffect(cause)), encoded})
		}
	}
	return tx.Insert(ctx, "config_causes", "handle_id, started_at, finished_at, cause", rows)
}

// Causes returns those of a device that overlap a period, the latest first.
func (s *Store) Causes(ctx context.Context, handleID string, from, to copies.Time, limit int) (causes []copies.Cause, err error) {
	type row struct {
		copies.Cause
		encoded []byte
	}
	rows, err := sqldb.Select(ctx, s.db, func(r *row) []any { return []any{(*int64)(&r.Started), (*int64)(&r.Finished), &r.encoded} }, `
		SELECT started_at, finished_at, cause FROM config_causes WHERE handle_id = $1 AND finished_at >= $2 AND started_at <= $3 ORDER BY finished_at DESC LIMIT $4`,
		handleID, int64(from), int64(to), limit)
	for _, r := range rows {
		err = errors.Join(err, json.Unmarshal(r.encoded, &r.Cause))
		causes = append(causes, r.Cause)
	}
	return causes, err
}
