package sqldb

import (
	"context"
	"fmt"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

func TestATransactionSeesItsOwnWritesAndLeavesNoneIfItFails(t *testing.T) {
	onBoth(t, func(t *testing.T, db *DB) {
		for _, count := range []int{1, copyThreshold} {
			var rows [][]any
			for i := range count {
				rows = append(rows, []any{fmt.Sprint(i), i})
			}
			err := db.Tx(t.Context(), func(ctx context.Context, tx *Tx) error {
				require.NoError(t, tx.Insert(ctx, "items", "name, size", rows))
				require.Len(t, names(t, tx), count)
				return assert.AnError
			})
			require.Equal(t, assert.AnError, err)
			require.Empty(t, names(t, db))
		}
	})
}

func TestALockOrdersTransactions(t *testing.T) {
	onBoth(t, func(t *testing.T, db *DB) {
		var writers errgroup.Group
		for range 20 {
			writers.Go(func() error {
				return db.Tx(t.Context(), func(ctx context.Context, tx *Tx) error {
					if err := tx.Lock(ctx, "numbering"); err != nil {
						return err
					}
					count, err := Column[int](ctx, tx, `SELECT count(*) FROM items`)
					if err != nil {
						return err
					}
					return tx.Insert(ctx, "items", "name", [][]any{{fmt.Sprint(count[0])}})
				})
			})
		}
		require.NoError(t, writers.Wait(), "two that counted the same would insert the same key")
		require.Len(t, names(t, db), 20)
	})
}

func TestASnapshotMissesLaterCommits(t *testing.T) {
	db := open(t, postgresSettings(t))
	require.NoError(t, db.Snapshot(t.Context(), func(ctx context.Context, q Querier) error {
		require.Empty(t, names(t, q))
		require.NoError(t, insert(ctx, db, []any{"later", 1}))
		require.Empty(t, names(t, q))
		return nil
	}))
}

func TestAConnectionLostWithTheCommitLeavesItUnknown(t *testing.T) {
	db := open(t, postgresSettings(t))
	err := db.Tx(t.Context(), func(ctx context.Context, tx *Tx) error {
		backend, err := Column[int](ctx, tx, `SELECT pg_backend_pid()`)
		require.NoError(t, err)
		administer(t, fmt.Sprintf("SELECT pg_terminate_backend(%d, 60000)", backend[0]))
		return tx.Insert(ctx, "items", "name", [][]any{{"a"}})
	})
	require.ErrorIs(t, err, ErrCommitUnknown)
	require.ErrorIs(t, err, ErrUnavailable)
}

func TestTheDialectsAgree(t *testing.T) {
	onBoth(t, func(t *testing.T, db *DB) {
		odd := `a "b", {c}\`
		require.NoError(t, insert(t.Context(), db, []any{odd, 1}, []any{"d", 1}, []any{"e", 2}))
		for _, among := range []func(string, int) string{db.In, db.Keys} {
			found, err := Column[string](t.Context(), db, `SELECT name FROM items WHERE `+among("name", 1), db.List([]string{odd, "missing"}))
			require.NoError(t, err)
			require.Equal(t, []string{odd}, found)
		}
		distinct, err := Column[string](t.Context(), db, DistinctQuery("items", "name", "size = 1"))
		require.NoError(t, err)
		require.Equal(t, []string{odd, "d"}, distinct)
	})
}

func TestAReleaseOpensLaterTablesUntilItIsShutOut(t *testing.T) {
	for name, settings := range map[string]func(*testing.T) Settings{
		"sqlite": func(t *testing.T) Settings { return Settings{DataDir: t.TempDir()} }, "postgres": postgresSettings,
	} {
		t.Run(name, func(t *testing.T) {
			s := settings(t)
			migrate := func(later ...string) error {
				files := fstest.MapFS{"migrations/00001_items.sql": testMigrations["migrations/00001_items.sql"]}
				for i, statement := range later {
					files[fmt.Sprintf("migrations/%05d_later.sql", i+2)] = &fstest.MapFile{Data: []byte("-- +goose Up\n" + statement)}
				}
				db, err := Open(s, "test", files)
				require.NoError(t, err)
				defer db.Close()
				return db.Migrate(t.Context())
			}
			const add = "ALTER TABLE items ADD COLUMN colour TEXT;"
			require.NoError(t, migrate(add))
			require.NoError(t, migrate())
			require.NoError(t, migrate(add, "UPDATE test_oldest_version SET version = 2;"))
			require.NoError(t, migrate(add))
			require.ErrorIs(t, migrate(), ErrTooOld)
		})
	}
}
