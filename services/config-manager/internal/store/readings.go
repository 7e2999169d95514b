package store

import (
	"context"
	"errors"
	"maps"
	"slices"
	"unsafe"

	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/services/config-manager/internal/copies"
	"example.com/ncmp/services/config-manager/internal/document"
)

// Reading is one that is ready to be stored.
type Reading struct {
	copies.Reading
	// Changed is set by Commit, if the reading made a version.
	Changed bool
	// compressed holds the parts that the version before lacks, by digest.
	compressed map[string][]byte
}

// Prepare does the costly work on a read's parts, outside the transaction.
func (s *Store) Prepare(r copies.Reading, parts []document.Part) *Reading {
	prepared := &Reading{Reading: r, compressed: map[string][]byte{}}
	if r.Failure != "" {
		return prepared
	}
	var contents map[string]string
	prepared.Manifest, contents = copies.ManifestOf(parts)
	for _, part := range parts {
		prepared.Bytes += int64(len(part.JSON))
	}
	for _, digest := range prepared.Manifest.Without(r.Of.Latest.Manifest) {
		json := contents[digest]
		prepared.compressed[digest] = s.encoder.EncodeAll(unsafe.Slice(unsafe.StringData(json), len(json)), make([]byte, 0, len(json)/4))
	}
	return prepared
}

// Commit stores readings of distinct copies.
func (s *Store) Commit(ctx context.Context, readings []*Reading) error {
	return s.locked(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		var ended [][]any
		uses, data := map[string]int{}, map[string][]byte{}
		for _, datastore := range []copies.Datastore{copies.Running, copies.Operational} {
			byID := map[string]*Reading{}
			for _, r := range readings {
				if r.Of.Datastore == datastore {
					byID[r.Of.HandleID] = r
				}
			}
			if err := s.edit(ctx, tx, datastore, slices.Collect(maps.Keys(byID)), func(c *copies.Copy) {
				r, before := byID[c.HandleID], c.Latest
				if r.Changed = c.Apply(r.Reading, s.Schedule); !r.Changed {
					return
				}
				if before.Number > 0 {
					ended = append(ended, append(versionRow(before), string(datastore), c.HandleID, int64(c.Latest.At)))
				}
				for digest, compressed := range r.compressed {
					uses[digest], data[digest] = uses[digest]+1, compressed
				}
			}); err != nil {
				return err
			}
		}
		var parts [][]any
		for digest, count := range uses {
			parts = append(parts, []any{digest, count, data[digest]})
		}
		return errors.Join(
			tx.ExecEach(ctx, `
				INSERT INTO config_parts AS stored (digest, uses, data) VALUES ($1, $2, $3)
				ON CONFLICT (digest) DO UPDATE SET uses = stored.uses + excluded.uses`, parts),
			tx.Insert(ctx, "config_versions", versionColumns+", datastore, handle_id, ended_at", ended))
	})
}

// Parts are some that were loaded, and are still compressed.
type Parts struct {
	store      *Store
	compressed map[string][]byte
}

// ErrPurged means that a version has passed its retention since it was looked up.
var ErrPurged = errors.New("the version has just been purged")

// Parts loads those with some digests.
func (s *Store) Parts(ctx context.Context, digests []string) (Parts, error) {
	type row struct {
		digest string
		data   []byte
	}
	p := Parts{s, make(map[string][]byte, len(digests))}
	if len(digests) == 0 {
		return p, nil
	}
	return p, sqldb.Each(ctx, s.db, func(r *row) []any { return []any{&r.digest, &r.data} }, func(r *row) { p.compressed[r.digest] = r.data },
		`SELECT digest, data FROM config_parts WHERE `+s.db.Keys("digest", 1), s.db.List(digests))
}

// Open decompresses one. Without a digest, it is a part that is absent.
func (p Parts) Open(name, digest string) (document.Part, error) {
	compressed, loaded := p.compressed[digest]
	if digest == "" {
		return document.Part{Name: name}, nil
	} else if !loaded {
		return document.Part{}, ErrPurged
	}
	json, err := p.store.decoder.DecodeAll(compressed, nil)
	return document.Part{Name: name, JSON: unsafe.String(unsafe.SliceData(json), len(json))}, err
}
