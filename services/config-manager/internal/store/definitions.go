package store

import (
	"context"
	"net/http"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/services/config-manager/internal/copies"
)

const (
	// Baseline is the kind of definition that has checks.
	Baseline = "baseline"
	// maxDefinitions bounds the searches that each change of the inventory causes.
	maxDefinitions = 100
)

// Definition is a standing query, whose devices are copied.
type Definition struct {
	Kind, Name    string
	Query, Checks []byte
	Owner         string
	UpdatedAt     copies.Time
}

const definitionColumns = `kind, name, query, checks, owner, updated_at`

func definitionFields(d *Definition) []any {
	return []any{&d.Kind, &d.Name, &d.Query, &d.Checks, &d.Owner, (*int64)(&d.UpdatedAt)}
}

// Definitions lists those of a kind, or with "" all, by name.
func (s *Store) Definitions(ctx context.Context, kind string) ([]Definition, error) {
	return sqldb.Select(ctx, s.db, definitionFields, `SELECT `+definitionColumns+` FROM config_definitions WHERE kind = $1 OR $1 = '' ORDER BY name`, kind)
}

// Definition fails with a 404 for one that does not exist.
func (s *Store) Definition(ctx context.Context, kind, name string) (Definition, error) {
	d, err := one(sqldb.Select(ctx, s.db, definitionFields, `SELECT `+definitionColumns+` FROM config_definitions WHERE kind = $1 AND name = $2`, kind, name))
	if err == nil && d.Name == "" {
		err = noDefinition(kind, name)
	}
	return d, err
}

func noDefinition(kind, name string) error {
	return problem.New(http.StatusNotFound, "No such "+kind, "No %s has the name %s.", kind, name)
}

// DefinitionsRevision grows with every change of the definitions, and with each Release.
func (s *Store) DefinitionsRevision(ctx context.Context) (int64, error) {
	return counter(ctx, s.db, definitions)
}

// PutDefinition stores one for the client of ctx, and gives it its owner and time.
func (s *Store) PutDefinition(ctx context.Context, d *Definition) (created bool, err error) {
	err = s.replaceDefinition(ctx, d.Kind, d.Name, func(ctx context.Context, tx *sqldb.Tx, old Definition) error {
		if created, d.Owner, d.UpdatedAt = old.Name == "", old.Owner, max(copies.Now(), old.UpdatedAt+1); created {
			d.Owner = service.ClientOf(ctx).Name()
		}
		others, err := one(sqldb.Column[int](ctx, tx, `SELECT COUNT(*) FROM config_definitions`))
		if err != nil {
			return err
		}
		if others >= maxDefinitions {
			return problem.New(http.StatusConflict, "There are too many selections and baselines", "NCMP keeps %d in all. Delete one first.", maxDefinitions)
		}
		return tx.Insert(ctx, "config_definitions", definitionColumns, [][]any{{d.Kind, d.Name, d.Query, append([]byte{}, d.Checks...), d.Owner, int64(d.UpdatedAt)}})
	})
	return created, err
}

// DeleteDefinition removes one for the client of ctx.
func (s *Store) DeleteDefinition(ctx context.Context, kind, name string) error {
	return s.replaceDefinition(ctx, kind, name, func(ctx context.Context, tx *sqldb.Tx, old Definition) error {
		if old.Name == "" {
			return noDefinition(kind, name)
		}
		_, err := tx.Exec(ctx, `DELETE FROM config_baseline_counts WHERE baseline = $1 AND $2`, name, kind == Baseline)
		return err
	})
}

func (s *Store) replaceDefinition(ctx context.Context, kind, name string, replace func(context.Context, *sqldb.Tx, Definition) error) error {
	return s.locked(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		old, err := one(sqldb.Select(ctx, tx, definitionFields, `DELETE FROM config_definitions WHERE kind = $1 AND name = $2 RETURNING `+definitionColumns, kind, name))
		if err != nil {
			return err
		}
		if old.Name != "" && !service.ClientOf(ctx).Sees(old.Owner) {
			return problem.New(http.StatusForbidden, "The "+kind+" is another client's", "Only its owner and admins can change it.")
		}
		if _, err := addToCounter(ctx, tx, definitions, 1); err != nil {
			return err
		}
		return replace(ctx, tx, old)
	})
}
