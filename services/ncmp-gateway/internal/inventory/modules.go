package inventory

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"slices"

	"example.com/ncmp/pkg/sqldb"
)

// Module is one revision of a YANG module. The tags are a storage format.
type Module struct {
	Name      string `json:"name"`
	Revision  string `json:"revision"`
	Namespace string `json:"namespace,omitempty"`
}

// Key is the same for all copies of the module.
func (m Module) Key() string {
	return m.Name + "@" + m.Revision
}

// ModuleSet is the modules of a device.
type ModuleSet struct {
	id, encoded string
	modules     []Module
}

// NewModuleSet gives the same set for the same modules, in any order.
func NewModuleSet(modules []Module) (ModuleSet, error) {
	if slices.ContainsFunc(modules, func(m Module) bool { return m.Name == "" || !storable(m.Key()) }) {
		return ModuleSet{}, errors.New("the dmi plugin listed a module without a usable name")
	}
	modules = append([]Module{}, modules...)
	slices.SortFunc(modules, func(a, b Module) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Revision, b.Revision)) })
	modules = slices.CompactFunc(modules, func(a, b Module) bool { return a.Key() == b.Key() })
	encoded, err := json.Marshal(modules)
	return ModuleSet{id: digest(string(encoded)), encoded: string(encoded), modules: modules}, err
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// MissingSources returns the modules of a set whose text is not stored.
func (s *Store) MissingSources(ctx context.Context, set ModuleSet) ([]Module, error) {
	if known, err := sqldb.Column[string](ctx, s.db, `SELECT id FROM module_sets WHERE id = $1`, set.id); err != nil || len(known) > 0 {
		return nil, err
	}
	keys := make([]string, len(set.modules))
	for i, m := range set.modules {
		keys[i] = m.Key()
	}
	stored, err := sqldb.Column[string](ctx, s.db, `SELECT id FROM module_sources WHERE `+s.db.In("id", 1), s.db.List(keys))
	slices.Sort(stored)
	return slices.DeleteFunc(slices.Clone(set.modules), func(m Module) bool {
		_, found := slices.BinarySearch(stored, m.Key())
		return found
	}), err
}

func storeModuleSet(ctx context.Context, tx *sqldb.Tx, set ModuleSet, sources map[string]string) error {
	var rows [][]any
	for _, m := range set.modules {
		if yang, fetched := sources[m.Key()]; fetched {
			rows = append(rows, []any{m.Key(), append([]byte{}, yang...)})
		}
	}
	if err := tx.ExecEach(ctx, `INSERT INTO module_sources (id, yang) VALUES ($1, $2) ON CONFLICT DO NOTHING`, rows); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, `INSERT INTO module_sets (id, modules) VALUES ($1, $2) ON CONFLICT DO NOTHING`, set.id, set.encoded)
	return err
}
