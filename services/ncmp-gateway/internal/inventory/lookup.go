package inventory

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/services/ncmp-gateway/internal/problem"
)

// Resolve returns the handles that references name, by id or alternate id.
func (s *Store) Resolve(ctx context.Context, references []string) (Index, error) {
	return s.resolve(ctx, s.db, references)
}

func (s *Store) resolve(ctx context.Context, q sqldb.Querier, references []string) (Index, error) {
	index := Index{}
	// In parts, so that a huge request does not keep SQLite's one connection from others.
	for part := range slices.Chunk(references, 5000) {
		for _, condition := range []string{s.db.In("id", 1), `alternate_id <> '' AND ` + s.db.In("alternate_id", 1)} {
			part = slices.DeleteFunc(slices.Clone(part), func(r string) bool { return index[r] != nil || !storable(r) })
			if len(part) == 0 {
				break
			}
			handles, err := selectHandles(ctx, q, condition, s.db.List(part))
			if err != nil {
				return nil, err
			}
			for _, h := range handles {
				index.add(h)
			}
		}
	}
	return index, nil
}

// Get returns the handle with an id or alternate id.
func (s *Store) Get(ctx context.Context, reference string) (*Handle, error) {
	return s.first(ctx, reference, []string{reference})
}

// Nearest returns the handle that holds a managed object: the one whose
// reference is the longest prefix, in whole segments, of its distinguished name.
func (s *Store) Nearest(ctx context.Context, name string) (*Handle, error) {
	var candidates []string
	for prefix, _, _ := strings.Cut(name, "#"); prefix != ""; prefix = prefix[:max(0, strings.LastIndexByte(prefix, '/'))] {
		if len(prefix) <= maxKeyBytes {
			candidates = append(candidates, prefix)
		}
	}
	return s.first(ctx, name, append(candidates, name))
}

func (s *Store) first(ctx context.Context, asked string, candidates []string) (*Handle, error) {
	index, err := s.Resolve(ctx, candidates)
	if err != nil {
		return nil, err
	}
	for _, candidate := range candidates {
		if h := index[candidate]; h != nil {
			return h, nil
		}
	}
	return nil, problem.New(http.StatusNotFound, "Cm handle not found", "No cm handles found with reference %s", asked)
}
