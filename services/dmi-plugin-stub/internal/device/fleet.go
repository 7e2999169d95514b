// Package device simulates network devices. Every id names one, which starts
// with factory data and takes no storage until it is changed.
package device

import (
	"context"
	"embed"
	"encoding/json"
	"net/url"

	"example.com/ncmp/pkg/plugin"
	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/services/dmi-plugin-stub/internal/tree"
)

// Migrations create the stub's tables.
//
//go:embed migrations
var Migrations embed.FS

// All is the id whose behaviour applies to each device that has none of its own.
const All = ""

// Fleet is all devices.
type Fleet struct {
	Modules []plugin.Module

	db               *sqldb.DB
	behaviour        Behaviour
	bookstore, state *tree.Node
}

// NewFleet returns devices that have a behaviour until they are given another.
func NewFleet(db *sqldb.DB, behaviour Behaviour) (*Fleet, error) {
	f := &Fleet{db: db, behaviour: behaviour}
	var err error
	if f.Modules, err = loadModules(); err != nil {
		return nil, err
	}
	if f.bookstore, err = tree.Parse([]byte(factoryBookstore)); err != nil {
		return nil, err
	}
	f.state, err = netconfState(f.Modules)
	return f, err
}

// rowID keeps bytes that a text column refuses out of the table.
func rowID(id string) string {
	return url.PathEscape(id)
}

// Devices returns a device for each id, in order.
func (f *Fleet) Devices(ctx context.Context, ids ...string) ([]Device, error) {
	return f.load(ctx, f.db, ids)
}

func (f *Fleet) load(ctx context.Context, q sqldb.Querier, ids []string) ([]Device, error) {
	type row struct {
		id                 string
		running, behaviour []byte
	}
	wanted := []string{rowID(All)}
	for _, id := range ids {
		wanted = append(wanted, rowID(id))
	}
	rows, err := sqldb.Select(ctx, q, func(r *row) []any { return []any{&r.id, &r.running, &r.behaviour} },
		`SELECT id, running, behaviour FROM stub_devices WHERE `+f.db.In("id", 1), f.db.List(wanted))
	if err != nil {
		return nil, err
	}
	written, behaviours := map[string][]byte{}, map[string]Behaviour{rowID(All): f.behaviour}
	for _, r := range rows {
		if written[r.id] = r.running; r.behaviour != nil {
			var b Behaviour
			if err := json.Unmarshal(r.behaviour, &b); err != nil {
				return nil, err
			}
			behaviours[r.id] = b
		}
	}
	devices := make([]Device, len(ids))
	for i, id := range ids {
		behaviour, own := behaviours[wanted[i+1]]
		if !own {
			behaviour = behaviours[rowID(All)]
		}
		devices[i] = Device{Behaviour: behaviour, id: id, fleet: f, written: written[wanted[i+1]]}
	}
	return devices, nil
}

// Write changes a device's running datastore, wholly or not at all, and once for an idempotency key.
func (f *Fleet) Write(ctx context.Context, id string, write plugin.Write) error {
	return f.Change(ctx, id, write.Key, func(data *tree.Node) error { return apply(data, write) })
}

// Change is Write for any change to the tree. key may be empty.
func (f *Fleet) Change(ctx context.Context, id, key string, change func(*tree.Node) error) error {
	return f.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		if err := tx.Lock(ctx, "device "+id); err != nil {
			return err
		}
		if repeated, err := noteKey(ctx, tx, id, key); repeated || err != nil {
			return err
		}
		devices, err := f.load(ctx, tx, []string{id})
		if err != nil {
			return err
		}
		running, err := devices[0].after(change)
		if err != nil {
			return err
		}
		return store(ctx, tx, id, "running", running)
	})
}

// noteKey tells whether key is that of the device's last write. A write that fails takes its key back with it.
func noteKey(ctx context.Context, tx *sqldb.Tx, id, key string) (repeated bool, err error) {
	if key == "" {
		return false, nil
	}
	changed, err := tx.Exec(ctx, `
		INSERT INTO stub_devices (id, write_key) VALUES ($1, $2)
		ON CONFLICT (id) DO UPDATE SET write_key = excluded.write_key WHERE stub_devices.write_key <> excluded.write_key`, rowID(id), rowID(key))
	return changed == 0, err
}

// SetBehaviour gives a device, or All, a behaviour. nil takes it away.
func (f *Fleet) SetBehaviour(ctx context.Context, id string, behaviour *Behaviour) error {
	var stored any
	if behaviour != nil {
		encoded, err := json.Marshal(behaviour)
		if err != nil {
			return err
		}
		stored = encoded
	}
	return f.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error { return store(ctx, tx, id, "behaviour", stored) })
}

func store(ctx context.Context, tx *sqldb.Tx, id, column string, value any) error {
	_, err := tx.Exec(ctx, `
		INSERT INTO stub_devices (id, `+column+`) VALUES ($1, $2)
		ON CONFLICT (id) DO UPDATE SET `+column+` = excluded.`+column, rowID(id), value)
	return err
}
