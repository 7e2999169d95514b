package store

import (
	"context"
	"errors"
	"time"

	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/services/config-manager/internal/copies"
)

const (
	// cacheRetention lets a query finish that began with the cache's version before. The cache has no history.
	cacheRetention = 5 * time.Minute
	// causeMargin keeps the cause of a change that was found late, as on a device that was down.
	causeMargin = 7 * 24 * time.Hour

	purgedAtOnce = 200
)

// Purge removes the versions that were replaced, the copies that were retired and the roll-outs that ended longer ago than the retention.
func (s *Store) Purge(ctx context.Context, now copies.Time, retention time.Duration) error {
	for datastore, kept := range map[copies.Datastore]time.Duration{copies.Running: retention, copies.Operational: min(retention, cacheRetention)} {
		for more := true; more; {
			if err := s.locked(ctx, func(ctx context.Context, tx *sqldb.Tx) (err error) {
				if more, err = purgeVersions(ctx, tx, datastore, now.Add(-kept)); !more && err == nil {
					more, err = purgeCopies(ctx, tx, datastore, now.Add(-kept))
				}
				return err
			}); err != nil {
				return err
			}
		}
	}
	if err := s.purgeRollouts(ctx, now.Time(), retention); err != nil {
		return err
	}
	return s.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		_, err := tx.Exec(ctx, `
			DELETE FROM config_causes WHERE finished_at <= (
				SELECT MAX(finished_at) FROM (SELECT finished_at FROM config_causes WHERE finished_at < $1 ORDER BY finished_at LIMIT 100000) AS oldest)`,
			int64(now.Add(-retention-causeMargin)))
		return err
	})
}

// purgeVersions takes each copy's oldest first, so a run of versions with a part ends where the next lacks it.
func purgeVersions(ctx context.Context, tx *sqldb.Tx, datastore copies.Datastore, before copies.Time) (more bool, err error) {
	old, err := successions(ctx, tx, datastore, purgedAtOnce, `ended_at < $3`, int64(before))
	var keys [][]any
	var unused []string
	for _, v := range old {
		keys, unused = append(keys, []any{string(datastore), v.HandleID, v.From.Number}), append(unused, v.From.Manifest.Without(v.To.Manifest)...)
	}
	return len(old) == purgedAtOnce, errors.Join(err,
		tx.ExecEach(ctx, `DELETE FROM config_versions WHERE datastore = $1 AND handle_id = $2 AND number = $3`, keys), release(ctx, tx, unused))
}

func purgeCopies(ctx context.Context, tx *sqldb.Tx, datastore copies.Datastore, before copies.Time) (more bool, err error) {
	old, err := sqldb.Select(ctx, tx, copyFields, `
		SELECT `+copyColumns+` FROM config_copies AS c WHERE retired_at > 0 AND retired_at < $1 AND datastore = $2
			AND NOT EXISTS (SELECT 1 FROM config_versions WHERE datastore = c.datastore AND handle_id = c.handle_id) LIMIT $3`,
		int64(before), string(datastore), purgedAtOnce)
	var keys [][]any
	var unused []string
	for _, c := range old {
		keys, unused = append(keys, []any{string(datastore), c.HandleID}), append(unused, c.Latest.Manifest.Without("")...)
	}
	return len(old) == purgedAtOnce, errors.Join(err,
		tx.ExecEach(ctx, `DELETE FROM config_copies WHERE datastore = $1 AND handle_id = $2`, keys), release(ctx, tx, unused))
}

// release ends one use of a part for each time that it is named.
func release(ctx context.Context, tx *sqldb.Tx, digests []string) error {
	counts := map[string]int{}
	for _, digest := range digests {
		counts[digest]++
	}
	var rows [][]any
	for digest, count := range counts {
		rows = append(rows, []any{digest, count})
	}
	return errors.Join(
		tx.ExecEach(ctx, `DELETE FROM config_parts WHERE digest = $1 AND uses <= $2`, rows),
		tx.ExecEach(ctx, `UPDATE config_parts SET uses = uses - $2 WHERE digest = $1`, rows))
}
