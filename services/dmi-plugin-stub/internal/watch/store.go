// Package watch keeps what NCMP asks the stub to watch, and tells which writes touch any of it.
package watch

import (
	"context"
	"encoding/json"
	"net/url"
	"slices"

	"example.com/ncmp/pkg/plugin"
	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/pkg/yang/datapath"
	"example.com/ncmp/services/dmi-plugin-stub/internal/device"
	"example.com/ncmp/services/dmi-plugin-stub/internal/tree"
)

// Store holds the watches of all devices, for all replicas.
type Store struct {
	DB *sqldb.DB
}

// Apply adds a request's watches, or deletes them.
func (s Store) Apply(ctx context.Context, request plugin.Subscription) error {
	statement, rows := `INSERT INTO stub_watches (id, device, watch) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, make([][]any, len(request.Watches))
	for i, watch := range request.Watches {
		if rows[i] = []any{watch.Key()}; !request.Delete {
			encoded, _ := json.Marshal(watch) // strings always encode
			rows[i] = append(rows[i], url.PathEscape(watch.DeviceID), encoded)
		}
	}
	if request.Delete {
		statement = `DELETE FROM stub_watches WHERE id = $1`
	}
	return s.DB.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error { return tx.ExecEach(ctx, statement, rows) })
}

// Watches returns those of one device, or of device.All.
func (s Store) Watches(ctx context.Context, id string) ([]plugin.DeviceWatch, error) {
	if id == device.All {
		return s.read(ctx, `SELECT watch FROM stub_watches ORDER BY device, watch`)
	}
	return s.read(ctx, `SELECT watch FROM stub_watches WHERE device = $1 ORDER BY watch`, url.PathEscape(id))
}

// Page returns up to limit watches whose keys follow after.
func (s Store) Page(ctx context.Context, after string, limit int) ([]plugin.DeviceWatch, error) {
	return s.read(ctx, `SELECT watch FROM stub_watches WHERE id > $1 ORDER BY id LIMIT $2`, after, limit)
}

func (s Store) read(ctx context.Context, query string, args ...any) ([]plugin.DeviceWatch, error) {
	rows, err := sqldb.Column[[]byte](ctx, s.DB, query, args...)
	watches := make([]plugin.DeviceWatch, len(rows))
	for i, row := range rows {
		if err := json.Unmarshal(row, &watches[i]); err != nil {
			return nil, err
		}
	}
	return watches, err
}

// Touched tells whether a write to a device's resource can change something that is watched.
func (s Store) Touched(ctx context.Context, id string, resource tree.Path) (bool, error) {
	watches, err := s.Watches(ctx, id)
	target := datapath.AppendTarget(nil, resource.String())
	return slices.ContainsFunc(watches, func(w plugin.DeviceWatch) bool { return w.Filter().Matches(target) }), err
}
