package store

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/services/config-manager/internal/copies"
	"example.com/ncmp/services/config-manager/internal/document"
)

const versionColumns = `number, first_read_at, read_at, module_set, manifest, bytes`

func versionFields(v *copies.Version) []any {
	return []any{&v.Number, (*int64)(&v.At), (*int64)(&v.ReadAt), &v.ModuleSet, (*string)(&v.Manifest), &v.Bytes}
}

func versionRow(v copies.Version) []any {
	return []any{v.Number, int64(v.At), int64(v.ReadAt), v.ModuleSet, string(v.Manifest), v.Bytes}
}

// Versions returns a copy's, from one with a number backwards.
func (s *Store) Versions(ctx context.Context, c *copies.Copy, number, limit int) ([]copies.Version, error) {
	var latest []copies.Version
	if c.Latest.Number > 0 && number >= c.Latest.Number {
		latest, number, limit = []copies.Version{c.Latest}, c.Latest.Number-1, limit-1
	}
	if limit == 0 || number == 0 {
		return latest, nil
	}
	earlier, err := sqldb.Select(ctx, s.db, versionFields,
		`SELECT `+versionColumns+` FROM config_versions WHERE datastore = $1 AND handle_id = $2 AND number <= $3 ORDER BY number DESC LIMIT $4`,
		string(c.Datastore), c.HandleID, number, limit)
	return append(latest, earlier...), err
}

// VersionAt returns the one that was the latest at a time. Its Number is 0 if there was none, or it has been purged.
func (s *Store) VersionAt(ctx context.Context, c *copies.Copy, at copies.Time) (copies.Version, error) {
	if at >= c.Latest.At {
		return c.Latest, nil
	}
	return one(sqldb.Select(ctx, s.db, versionFields,
		`SELECT `+versionColumns+` FROM config_versions WHERE datastore = $1 AND handle_id = $2 AND first_read_at <= $3 ORDER BY number DESC LIMIT 1`,
		string(c.Datastore), c.HandleID, int64(at)))
}

// Succession is a version, and the one after it.
type Succession struct {
	HandleID string
	From, To copies.Version
}

// successions selects the versions that meet a condition, by the time of their end.
func successions(ctx context.Context, q sqldb.Querier, datastore copies.Datastore, limit int, condition string, args ...any) ([]Succession, error) {
	return sqldb.Select(ctx, q, func(s *Succession) []any {
		return slices.Concat([]any{&s.HandleID}, versionFields(&s.From), versionFields(&s.To))
	}, `
		SELECT v.handle_id, v.number, v.first_read_at, v.read_at, v.module_set, v.manifest, v.bytes, v.number + 1, v.ended_at,
			COALESCE(n.read_at, c.read_at), COALESCE(n.module_set, c.module_set), COALESCE(n.manifest, c.manifest), COALESCE(n.bytes, c.bytes)
		FROM (SELECT * FROM config_versions WHERE datastore = $1 AND `+condition+` ORDER BY ended_at, handle_id LIMIT $2) AS v
		JOIN config_copies AS c ON c.datastore = v.datastore AND c.handle_id = v.handle_id
		LEFT JOIN config_versions AS n ON n.datastore = v.datastore AND n.handle_id = v.handle_id AND n.number = v.number + 1
		ORDER BY v.ended_at, v.handle_id`, append([]any{string(datastore), limit}, args...)...)
}

// Changes pages through the changes of all running configurations that were found before a time.
// A page starts after a change, of which only the handle and the time count.
func (s *Store) Changes(ctx context.Context, after Succession, until copies.Time, limit int) ([]Succession, error) {
	return successions(ctx, s.db, copies.Running, limit, `(ended_at, handle_id) > ($3, $4) AND ended_at < $5`, int64(after.To.At), after.HandleID, int64(until))
}

// Version returns the one with a number. Its Number is 0 if there is none.
func (s *Store) Version(ctx context.Context, c *copies.Copy, number int) (copies.Version, error) {
	v, err := one(s.Versions(ctx, c, number, 1))
	if v.Number != number {
		v = copies.Version{}
	}
	return v, err
}

// Configuration returns a version of a device's, as a read of the root would.
func (s *Store) Configuration(ctx context.Context, handleID string, number int) (string, error) {
	found, err := s.Copies(ctx, copies.Running, handleID)
	if err != nil {
		return "", err
	}
	v, err := s.Version(ctx, &found[0], number)
	if err != nil || v.Number == 0 {
		return "", cmp.Or(err, ErrPurged)
	}
	digests := maps.Collect(v.Manifest.Parts())
	parts, err := s.Parts(ctx, slices.Collect(maps.Values(digests)))
	var members []string
	for name, digest := range digests {
		part, missing := parts.Open(name, digest)
		members, err = append(members, string(document.AppendString(nil, name))+":"+part.JSON), cmp.Or(err, missing)
	}
	return "{" + strings.Join(members, ",") + "}", err
}
