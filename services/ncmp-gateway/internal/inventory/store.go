// Package inventory stores CM handles and their YANG modules.
package inventory

import (
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"example.com/ncmp/pkg/sqldb"
)

// Migrations create the inventory's tables.
//
//go:embed migrations
var Migrations embed.FS

// maxKeyBytes is the longest text that fits a PostgreSQL index entry, with room to spare.
const maxKeyBytes = 2600

// Store is safe for concurrent use, and for any number of replicas.
type Store struct {
	db     *sqldb.DB
	limits Limits
}

// NewStore returns a Store.
func NewStore(db *sqldb.DB, limits Limits) *Store {
	return &Store{db: db, limits: limits}
}

// write runs one change at a time across replicas, so each decides on what the last one left.
func (s *Store) write(ctx context.Context, change func(context.Context, *sqldb.Tx) error) error {
	return s.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		if err := tx.Lock(ctx, "inventory"); err != nil {
			return err
		}
		return change(ctx, tx)
	})
}

// storable tells whether text can be in an indexed column. The database fails a whole query for one that cannot.
func storable(text string) bool {
	return len(text) <= maxKeyBytes && utf8.ValidString(text) && !strings.ContainsRune(text, 0)
}

const handleColumns = `id, alternate_id, module_set_tag, data_producer, trust_level,
	plugin, data_plugin, model_plugin, datajobs_read_plugin, datajobs_write_plugin, public_properties, private_properties,
	state, state_changed_at, lock_reason, lock_details, module_set, sync_job`

func (h *Handle) row() []any {
	p := h.Plugins
	return []any{
		h.ID, h.AlternateID, h.ModuleSetTag, h.DataProducer, h.TrustLevel,
		p.Common, p.Data, p.Model, p.DataJobsRead, p.DataJobsWrite, encodeProperties(h.Public), encodeProperties(h.Private),
		string(h.State), h.StateChanged.UnixMilli(), h.LockReason, h.LockDetails, h.ModuleSet, h.syncJob,
	}
}

func encodeProperties(properties map[string]string) string {
	encoded, _ := json.Marshal(properties) // strings always encode
	return string(encoded)
}

func selectHandles(ctx context.Context, q sqldb.Querier, condition string, args ...any) ([]*Handle, error) {
	type row struct {
		Handle
		public, private []byte
		stateChanged    int64
	}
	rows, err := sqldb.Select(ctx, q, func(r *row) []any {
		p := &r.Plugins
		return []any{
			&r.ID, &r.AlternateID, &r.ModuleSetTag, &r.DataProducer, &r.TrustLevel,
			&p.Common, &p.Data, &p.Model, &p.DataJobsRead, &p.DataJobsWrite, &r.public, &r.private,
			&r.State, &r.stateChanged, &r.LockReason, &r.LockDetails, &r.ModuleSet, &r.syncJob,
		}
	}, `SELECT `+handleColumns+` FROM handles WHERE `+condition, args...)
	if err != nil {
		return nil, err
	}
	handles := make([]*Handle, len(rows))
	for i, r := range rows {
		h := r.Handle
		if json.Unmarshal(r.public, &h.Public) != nil || json.Unmarshal(r.private, &h.Private) != nil {
			return nil, fmt.Errorf("the stored properties of %s are not JSON", h.ID)
		}
		h.StateChanged, handles[i] = time.UnixMilli(r.stateChanged), &h
	}
	return handles, nil
}
