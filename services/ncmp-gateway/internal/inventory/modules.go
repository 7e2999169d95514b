package inventory

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"example.com/ncmp/pkg/sqldb"
)

// Module is one revision of a YANG module. The tags are a storage format: they go into a set's id.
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
	id      string
	modules []Module
}

// NewModuleSet gives the same set for the same modules, in any order.
func NewModuleSet(modules []Module) (ModuleSet, error) {
	if slices.ContainsFunc(modules, func(m Module) bool { return m.Name == "" || !storable(m.Key()+m.Namespace) }) {
		return ModuleSet{}, errors.New("the dmi plugin listed a module without a usable name")
	}
	modules = append([]Module{}, modules...)
	slices.SortFunc(modules, func(a, b Module) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Revision, b.Revision)) })
	modules = slices.CompactFunc(modules, func(a, b Module) bool { return a.Key() == b.Key() })
	encoded, err := json.Marshal(modules)
	return ModuleSet{id: digest(string(encoded)), modules: modules}, err
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// Modules lists the set by name and revision.
func (set ModuleSet) Modules() []Module {
	return set.modules
}

func (s *Store) setIsStored(ctx context.Context, q sqldb.Querier, set ModuleSet) (bool, error) {
	if s.mirror.usesSet(set.id) {
		return true, nil
	}
	found, err := sqldb.Column[string](ctx, q, `SELECT name FROM set_modules WHERE module_set = $1 LIMIT 1`, set.id)
	return len(found) > 0, err
}

func keysOf(modules []Module) []string {
	keys := make([]string, len(modules))
	for i, m := range modules {
		keys[i] = m.Key()
	}
	return keys
}

// MissingSources returns the modules of a set whose text is not stored.
func (s *Store) MissingSources(ctx context.Context, set ModuleSet) ([]Module, error) {
	// A stored set can lack texts, since version 0.1.0 did not check that a plugin gave them all.
	if _, known := s.completeSets.Load(set.id); known && s.mirror.usesSet(set.id) {
		return nil, nil
	}
	stored, err := sqldb.Column[string](ctx, s.db, `SELECT id FROM module_sources WHERE `+s.db.In("id", 1), s.db.List(keysOf(set.modules)))
	slices.Sort(stored)
	missing := slices.DeleteFunc(slices.Clone(set.modules), func(m Module) bool {
		_, found := slices.BinarySearch(stored, m.Key())
		return found
	})
	if err == nil && len(missing) == 0 && s.mirror.usesSet(set.id) {
		s.completeSets.Store(set.id, nil)
	}
	return missing, err
}

// storeModules replaces stored text only for a refresh.
func (s *Store) storeModules(ctx context.Context, tx *sqldb.Tx, result SyncResult) error {
	var sources, members [][]any
	for _, m := range result.Set.modules {
		if yang, fetched := result.Sources[m.Key()]; fetched {
			sources = append(sources, []any{m.Key(), append([]byte{}, yang...), result.Job.Refresh})
		}
		members = append(members, []any{result.Set.id, m.Name, m.Revision, m.Namespace})
	}
	if err := tx.ExecEach(ctx, `
		INSERT INTO module_sources (id, yang) VALUES ($1, $2)
		ON CONFLICT (id) DO UPDATE SET yang = excluded.yang WHERE $3 AND module_sources.yang <> excluded.yang`, sources); err != nil {
		return err
	}
	if known, err := s.setIsStored(ctx, tx, result.Set); err != nil || known {
		return err
	}
	return tx.Insert(ctx, "set_modules", "module_set, name, revision, namespace", members)
}

// ModulesOf lists a handle's modules by name and revision. It has none before its first sync.
func (s *Store) ModulesOf(ctx context.Context, h *Handle) ([]Module, error) {
	return sqldb.Select(ctx, s.db, func(m *Module) []any { return []any{&m.Name, &m.Revision, &m.Namespace} },
		`SELECT name, revision, namespace FROM set_modules WHERE module_set = $1 ORDER BY name, revision`, h.ModuleSet)
}

// Sources returns the YANG text of modules, by Module.Key.
func (s *Store) Sources(ctx context.Context, modules []Module) (map[string]string, error) {
	sources := map[string]string{}
	return sources, sqldb.Each(ctx, s.db, func(row *[2]string) []any { return []any{&row[0], &row[1]} },
		func(row *[2]string) { sources[row[0]] = row[1] },
		`SELECT id, yang FROM module_sources WHERE `+s.db.In("id", 1), s.db.List(keysOf(modules)))
}

// setsWithAll returns those of the module sets that have a module of each name.
func (s *Store) setsWithAll(ctx context.Context, sets, names []string) ([]string, error) {
	if slices.ContainsFunc(names, func(name string) bool { return !storable(name) }) {
		return nil, nil
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	return sqldb.Column[string](ctx, s.db, `
		SELECT module_set FROM set_modules WHERE `+s.db.In("module_set", 1)+` AND `+s.db.In("name", 2)+`
		GROUP BY module_set HAVING COUNT(DISTINCT name) = $3`, s.db.List(sets), s.db.List(names), len(names))
}

// ModuleNames lists the first of those that have a text in them, in either case.
func (s *Store) ModuleNames(ctx context.Context, text string, limit int) ([]string, error) {
	// Unlike LIKE, this gives no character a meaning of its own.
	return sqldb.Column[string](ctx, s.db, `
		SELECT DISTINCT name FROM set_modules WHERE $1 = '' OR REPLACE(LOWER(name), $1, '') <> LOWER(name) ORDER BY name LIMIT $2`, strings.ToLower(text), limit)
}
