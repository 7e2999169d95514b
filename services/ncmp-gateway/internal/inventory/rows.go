package inventory

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"example.com/ncmp/pkg/sqldb"
)

const (
	// removalMemory is how long a replica can be cut off, and still load only what it missed.
	removalMemory = time.Hour
	rowsAtOnce    = 2000
)

// head is the row of inventory_head.
type head struct {
	version, lastSerial, lastOutboxRow, lastRemoval, forgotten int64
}

func loadHead(ctx context.Context, q sqldb.Querier) (head, error) {
	rows, err := sqldb.Select(ctx, q, func(h *head) []any {
		return []any{&h.version, &h.lastSerial, &h.lastOutboxRow, &h.lastRemoval, &h.forgotten}
	},
		`SELECT version, last_serial, last_parcel, last_removal, forgotten FROM inventory_head`)
	if err != nil {
		return head{}, err
	}
	if len(rows) != 1 {
		return head{}, errors.New("inventory_head must hold one row")
	}
	return rows[0], nil
}

const handleColumns = `serial_number, id, alternate_id, module_set_tag, data_producer, trust_level,
	plugin, data_plugin, model_plugin, datajobs_read_plugin, datajobs_write_plugin, public_properties, private_properties,
	state, state_changed_at, lock_reason, lock_details, data_sync, module_set, wanted_tag, sync_job, data_synced_at, imported`

func (h *Handle) row(version int64) []any {
	p := h.Plugins
	return []any{
		version, h.Serial, h.ID, h.AlternateID, h.ModuleSetTag, h.DataProducer, h.ownTrust,
		p.Common, p.Data, p.Model, p.DataJobsRead, p.DataJobsWrite, string(h.Public), string(h.Private),
		string(h.State), h.StateChanged.UnixMilli(), h.LockReason, h.LockDetails, h.DataSync, h.ModuleSet, h.wantedTag, h.syncJob,
		max(0, h.DataSynced.UnixMilli()), h.imported,
	}
}

// loadDelta needs a database that does not change meanwhile.
func loadDelta(ctx context.Context, q sqldb.Querier, have head) (d delta, err error) {
	d.from = have.version
	if d.head, err = loadHead(ctx, q); err != nil || d.head.version == d.from {
		return d, err
	}
	since := d.from
	// A version that is ahead of the database's means that a backup was restored.
	if d.whole = since == 0 || since < d.head.forgotten || since > d.head.version; d.whole {
		since = 0
	} else if d.head.lastRemoval > since {
		if d.removed, err = loadRemovals(ctx, q, since); err != nil {
			return d, err
		}
	}
	down, err := sqldb.Column[string](ctx, q, `SELECT url FROM plugins_down`)
	if err != nil {
		return d, err
	}
	d.trust = trustWithout(down)
	d.handles, err = loadHandles(ctx, q, since)
	return d, err
}

func loadRemovals(ctx context.Context, q sqldb.Querier, since int64) (removed []int64, err error) {
	lists, err := sqldb.Column[[]byte](ctx, q, `SELECT serials FROM handle_removals WHERE version > $1`, since)
	for _, list := range lists {
		var serials []int64
		err = errors.Join(err, json.Unmarshal(list, &serials))
		removed = append(removed, serials...)
	}
	return removed, err
}

func loadHandles(ctx context.Context, q sqldb.Querier, since int64) (handles []*Handle, err error) {
	var stateChanged, dataSynced int64
	seen := map[string]string{}
	err = sqldb.Each(ctx, q, func(h *Handle) []any {
		p := &h.Plugins
		return []any{
			&h.Serial, &h.ID, &h.AlternateID, &h.ModuleSetTag, &h.DataProducer, &h.ownTrust,
			&p.Common, &p.Data, &p.Model, &p.DataJobsRead, &p.DataJobsWrite, (*string)(&h.Public), (*string)(&h.Private),
			(*string)(&h.State), &stateChanged, &h.LockReason, &h.LockDetails, &h.DataSync, &h.ModuleSet, &h.wantedTag, &h.syncJob, &dataSynced,
			&h.imported,
		}
	}, func(h *Handle) {
		p := &h.Plugins
		// Handles share one copy of the texts that most have in common.
		for _, text := range [...]*string{
			&h.ModuleSetTag, &h.DataProducer, &h.ownTrust, &p.Common, &p.Data, &p.Model, &p.DataJobsRead, &p.DataJobsWrite,
			(*string)(&h.State), &h.LockReason, &h.LockDetails, &h.ModuleSet, &h.wantedTag,
		} {
			if first, ok := seen[*text]; ok {
				*text = first
			} else {
				seen[*text] = *text
			}
		}
		if dataSynced > 0 {
			h.DataSynced = time.UnixMilli(dataSynced)
		}
		h.StateChanged, handles = time.UnixMilli(stateChanged), append(handles, h)
	}, `SELECT `+handleColumns+` FROM handles WHERE version > $1`, since)
	return handles, err
}

// store returns the delta that the mirror needs once the transaction has committed.
func (c *change) store(ctx context.Context, tx *sqldb.Tx) (delta, error) {
	d := delta{from: c.head.version, head: c.head, trust: c.trust}
	if len(c.revisions) == 0 && !c.trustChanged {
		return d, c.storeSyncJobs(ctx, tx)
	}
	d.head.version++
	var outdated []string
	for _, r := range c.revisions {
		if r.stored != nil {
			outdated = append(outdated, r.stored.ID)
		}
		if r.next != nil {
			d.handles = append(d.handles, r.next)
		} else if r.stored != nil {
			d.removed = append(d.removed, r.stored.Serial)
		}
	}
	for _, step := range []func() error{
		func() error { return replaceHandles(ctx, tx, outdated, d) },
		func() error { return noteRemovals(ctx, tx, &d, c.now) },
		func() error { return c.storeSyncJobs(ctx, tx) },
		func() error { return c.storeEvents(ctx, tx, &d.head) },
	} {
		if err := step(); err != nil {
			return d, err
		}
	}
	_, err := tx.Exec(ctx, `UPDATE inventory_head SET version = $1, last_serial = $2, last_parcel = $3, last_removal = $4, forgotten = $5`,
		d.head.version, d.head.lastSerial, d.head.lastOutboxRow, d.head.lastRemoval, d.head.forgotten)
	return d, err
}

// replaceHandles deletes and inserts, which both databases do faster in bulk than they update.
func replaceHandles(ctx context.Context, tx *sqldb.Tx, outdated []string, d delta) error {
	for ids := range slices.Chunk(outdated, rowsAtOnce) {
		if _, err := tx.Exec(ctx, `DELETE FROM handles WHERE `+tx.In("id", 1), tx.List(ids)); err != nil {
			return err
		}
	}
	for handles := range slices.Chunk(d.handles, rowsAtOnce) {
		rows := make([][]any, len(handles))
		for i, h := range handles {
			rows[i] = h.row(d.head.version)
		}
		if err := tx.Insert(ctx, "handles", "version, "+handleColumns, rows); err != nil {
			return err
		}
	}
	return nil
}

func noteRemovals(ctx context.Context, tx *sqldb.Tx, d *delta, now time.Time) error {
	if len(d.removed) == 0 {
		return nil
	}
	forgotten, err := sqldb.Column[int64](ctx, tx, `DELETE FROM handle_removals WHERE removed_at < $1 RETURNING version`, now.Add(-removalMemory).UnixMilli())
	if err != nil {
		return err
	}
	d.head.forgotten, d.head.lastRemoval = slices.Max(append(forgotten, d.head.forgotten)), d.head.version
	serials, _ := json.Marshal(d.removed) // numbers always encode
	_, err = tx.Exec(ctx, `INSERT INTO handle_removals (version, removed_at, serials) VALUES ($1, $2, $3)`, d.head.version, now.UnixMilli(), string(serials))
	return err
}
