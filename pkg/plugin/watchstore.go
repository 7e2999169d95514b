package plugin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/url"
	"slices"

	"example.com/ncmp/pkg/sqldb"
)

type watchStore struct {
	db *sqldb.DB
}

type watchedDevice struct {
	device  Device
	watches map[string]Watch // by Key
}

func (w *watchedDevice) list() []Watch {
	return slices.SortedFunc(maps.Values(w.watches), func(a, b Watch) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Datastore, b.Datastore), cmp.Compare(a.Selector, b.Selector))
	})
}

func (s watchStore) deviceIDs(ctx context.Context, query string, args ...any) ([]string, error) {
	ids, err := sqldb.Column[string](ctx, s.db, query, args...)
	for i, id := range ids {
		ids[i], _ = url.PathUnescape(id) // we escaped it
	}
	return ids, err
}

func (s watchStore) devices(ctx context.Context) ([]string, error) {
	return s.deviceIDs(ctx, `SELECT device FROM dmi_watched_devices`)
}

func (s watchStore) list(ctx context.Context, after string, limit int) ([]DeviceWatch, error) {
	type row struct {
		device string
		watch  []byte
	}
	rows, err := sqldb.Select(ctx, s.db, func(r *row) []any { return []any{&r.device, &r.watch} },
		`SELECT device, watch FROM dmi_watches WHERE id > $1 ORDER BY id LIMIT $2`, after, limit)
	watches := make([]DeviceWatch, len(rows))
	for i, r := range rows {
		watches[i].DeviceID, _ = url.PathUnescape(r.device) // we escaped it
		err = errors.Join(err, json.Unmarshal(r.watch, &watches[i].Watch))
	}
	return watches, err
}

// properties returns those of each watched device, as they are stored.
func (s watchStore) properties(ctx context.Context) (map[string][]byte, error) {
	type row struct {
		device     string
		properties []byte
	}
	found := map[string][]byte{}
	err := sqldb.Each(ctx, s.db, func(r *row) []any { return []any{&r.device, &r.properties} }, func(r *row) {
		id, _ := url.PathUnescape(r.device) // we escaped it
		found[id] = r.properties
	}, `SELECT device, properties FROM dmi_watched_devices`)
	return found, err
}

// A propertyChange holds properties as JSON.
type propertyChange struct {
	device   string
	from, to []byte
}

// changeProperties returns the devices that it changed. It leaves those to which a request has brought others meanwhile.
func (s watchStore) changeProperties(ctx context.Context, changes []propertyChange) (changed []string, err error) {
	err = s.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		for _, c := range changes {
			rows, err := tx.Exec(ctx, `UPDATE dmi_watched_devices SET properties = $3 WHERE device = $1 AND properties = $2`, url.PathEscape(c.device), c.from, c.to)
			if err != nil {
				return err
			}
			if rows > 0 {
				changed = append(changed, c.device)
			}
		}
		return nil
	})
	return changed, err
}

// load returns the devices' watches by device id. A device without properties gets the stored ones.
func (s watchStore) load(ctx context.Context, devices []Device) (map[string]*watchedDevice, error) {
	found, rowIDs := map[string]*watchedDevice{}, []string{}
	for _, device := range devices {
		found[device.ID], rowIDs = &watchedDevice{device, map[string]Watch{}}, append(rowIDs, url.PathEscape(device.ID))
	}
	type row struct {
		key, device       string
		watch, properties []byte
	}
	rows, err := sqldb.Select(ctx, s.db, func(r *row) []any { return []any{&r.key, &r.device, &r.watch, &r.properties} }, `
		SELECT w.id, w.device, w.watch, d.properties FROM dmi_watches w JOIN dmi_watched_devices d ON d.device = w.device
		WHERE `+s.db.In("w.device", 1), s.db.List(rowIDs))
	for _, r := range rows {
		id, _ := url.PathUnescape(r.device) // we escaped it
		var watch Watch
		err = errors.Join(err, json.Unmarshal(r.watch, &watch))
		found[id].watches[r.key] = watch
		if found[id].device.Properties == nil {
			err = errors.Join(err, json.Unmarshal(r.properties, &found[id].device.Properties))
		}
	}
	return found, err
}

// after returns the devices that a request concerns, as it would leave them.
func (s watchStore) after(ctx context.Context, request Subscription) ([]*watchedDevice, error) {
	keys, ids := make([]string, len(request.Watches)), make([]string, len(request.Watches))
	for i, w := range request.Watches {
		keys[i], ids[i] = w.Key(), w.DeviceID
	}
	holders, err := s.deviceIDs(ctx, `SELECT DISTINCT device FROM dmi_watches WHERE `+s.db.In("id", 1), s.db.List(keys))
	if err != nil {
		return nil, err
	}
	if request.Delete {
		ids = nil
	}
	properties := map[string]map[string]string{}
	for _, device := range request.Devices {
		properties[device.ID] = device.Properties
	}
	var devices []Device
	for _, id := range slices.Compact(slices.Sorted(slices.Values(append(ids, holders...)))) {
		devices = append(devices, Device{ID: id, Properties: properties[id]})
	}
	found, err := s.load(ctx, devices)
	if err != nil {
		return nil, err
	}
	// Even a create takes its watches from their holders, since a selector can move to another device.
	holder := map[string]*watchedDevice{}
	for _, w := range found {
		for key := range w.watches {
			holder[key] = w
		}
	}
	for i, w := range request.Watches {
		if held := holder[keys[i]]; held != nil {
			delete(held.watches, keys[i])
		}
		if !request.Delete {
			found[w.DeviceID].watches[keys[i]] = w.Watch
		}
	}
	return slices.Collect(maps.Values(found)), nil
}

func (s watchStore) replace(ctx context.Context, devices []*watchedDevice) error {
	var (
		ids, keys             []string
		deviceRows, watchRows [][]any
	)
	for _, w := range devices {
		id := url.PathEscape(w.device.ID)
		ids = append(ids, id)
		if len(w.watches) > 0 {
			properties, _ := json.Marshal(w.device.Properties) // strings always encode
			deviceRows = append(deviceRows, []any{id, properties})
		}
		for key, watch := range w.watches {
			encoded, _ := json.Marshal(watch)
			keys, watchRows = append(keys, key), append(watchRows, []any{key, id, encoded})
		}
	}
	return s.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		for _, table := range []string{"dmi_watches", "dmi_watched_devices"} {
			if _, err := tx.Exec(ctx, `DELETE FROM `+table+` WHERE `+tx.In("device", 1), tx.List(ids)); err != nil {
				return err
			}
		}
		// A selector may come from a device that is not among these.
		if _, err := tx.Exec(ctx, `DELETE FROM dmi_watches WHERE `+tx.In("id", 1), tx.List(keys)); err != nil {
			return err
		}
		if err := tx.Insert(ctx, "dmi_watched_devices", "device, properties", deviceRows); err != nil {
			return err
		}
		return tx.Insert(ctx, "dmi_watches", "id, device, watch", watchRows)
	})
}
