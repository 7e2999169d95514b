package inventory

import (
	"context"
	"slices"
	"time"

	"example.com/ncmp/pkg/sqldb"
)

// Register makes a registration's changes in one transaction.
func (s *Store) Register(ctx context.Context, r Registration) (Report, error) {
	references := slices.Clone(r.Removed)
	for _, entry := range slices.Concat(r.Created, r.Updated) {
		references = append(references, entry.ID, entry.AlternateID)
	}
	d := &decision{limits: s.limits, now: time.Now(), updated: map[string]*Handle{}}
	err := s.write(ctx, func(ctx context.Context, tx *sqldb.Tx) (err error) {
		if d.index, err = s.resolve(ctx, tx, references); err != nil {
			return err
		}
		if d.moduleSets, err = moduleSetsOfTags(ctx, tx, r.Created); err != nil {
			return err
		}
		d.decide(r)
		if err := d.storeRemoved(ctx, tx); err != nil {
			return err
		}
		if err := d.storeCreated(ctx, tx); err != nil {
			return err
		}
		return d.storeUpdated(ctx, tx)
	})
	return d.report, err
}

// moduleSetsOfTags asks the handles, so a tag is forgotten with the last one that had it.
func moduleSetsOfTags(ctx context.Context, tx *sqldb.Tx, entries []Entry) (map[string]string, error) {
	sets := map[string]string{"": ""}
	for _, entry := range entries {
		tag := entry.ModuleSetTag
		if _, asked := sets[tag]; asked || !storable(tag) {
			continue
		}
		found, err := sqldb.Column[string](ctx, tx, `SELECT module_set FROM handles WHERE module_set_tag = $1 AND module_set <> '' LIMIT 1`, tag)
		if err != nil {
			return nil, err
		}
		sets[tag] = append(found, "")[0]
	}
	return sets, nil
}

func (d *decision) storeRemoved(ctx context.Context, tx *sqldb.Tx) error {
	if len(d.removed) == 0 {
		return nil
	}
	var ids, jobs []string
	for _, h := range d.removed {
		ids, jobs = append(ids, h.ID), append(jobs, h.syncJob)
	}
	if _, err := tx.Exec(ctx, `DELETE FROM handles WHERE `+tx.In("id", 1), tx.List(ids)); err != nil {
		return err
	}
	return dropIdleSyncJobs(ctx, tx, jobs)
}

func (d *decision) storeCreated(ctx context.Context, tx *sqldb.Tx) error {
	rows := make([][]any, len(d.created))
	for i, h := range d.created {
		rows[i] = h.row()
	}
	if err := tx.Insert(ctx, "handles", handleColumns, rows); err != nil {
		return err
	}
	return queueSyncJobs(ctx, tx, d.created, d.now)
}

func (d *decision) storeUpdated(ctx context.Context, tx *sqldb.Tx) error {
	var rows [][]any
	for _, h := range d.updated {
		rows = append(rows, []any{h.AlternateID, h.DataProducer, encodeProperties(h.Public), encodeProperties(h.Private), h.ID})
	}
	return tx.ExecEach(ctx, `
		UPDATE handles SET alternate_id = $1, data_producer = $2, public_properties = $3, private_properties = $4 WHERE id = $5`, rows)
}
