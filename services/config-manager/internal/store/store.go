// Package store keeps copies, their history, the definitions that choose them, and roll-outs.
// Changes to copies are made one at a time across replicas, so they are made in groups.
package store

import (
	"context"
	"embed"

	"github.com/klauspost/compress/zstd"

	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/services/config-manager/internal/copies"
)

// Migrations holds the tables.
//
//go:embed migrations
var Migrations embed.FS

// Store is safe for concurrent use, and for any number of replicas.
type Store struct {
	Schedule copies.Schedule

	db      *sqldb.DB
	encoder *zstd.Encoder
	decoder *zstd.Decoder
}

// New returns a Store.
func New(db *sqldb.DB, schedule copies.Schedule) *Store {
	// They fail only for options that are invalid.
	encoder, _ := zstd.NewWriter(nil, zstd.WithWindowSize(1<<20), zstd.WithEncoderConcurrency(4), zstd.WithSingleSegment(true))
	decoder, _ := zstd.NewReader(nil)
	return &Store{Schedule: schedule, db: db, encoder: encoder, decoder: decoder}
}

func (s *Store) locked(ctx context.Context, work func(context.Context, *sqldb.Tx) error) error {
	return s.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		if err := tx.Lock(ctx, "configurations"); err != nil {
			return err
		}
		return work(ctx, tx)
	})
}

// The rows of config_counters.
const (
	writeCursor = "write cursor"
	definitions = "definitions"
	events      = "events"
)

func counter(ctx context.Context, q sqldb.Querier, name string) (int64, error) {
	return one(sqldb.Column[int64](ctx, q, `SELECT value FROM config_counters WHERE name = $1`, name))
}

func addToCounter(ctx context.Context, tx *sqldb.Tx, name string, n int64) (int64, error) {
	return one(sqldb.Column[int64](ctx, tx, `UPDATE config_counters SET value = value + $1 WHERE name = $2 RETURNING value`, n, name))
}

// one is the first row, or the zero value.
func one[T any](rows []T, err error) (first T, _ error) {
	if len(rows) > 0 {
		first = rows[0]
	}
	return first, err
}
