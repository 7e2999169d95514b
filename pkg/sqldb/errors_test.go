package sqldb

import (
	"context"
	"crypto/rand"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestBadDataIsNoOutage(t *testing.T) {
	var incompressible string
	for range 400 {
		incompressible += rand.Text()
	}
	badRows := map[string]struct {
		row          []any
		postgresOnly bool
	}{
		"a duplicate key":            {row: []any{"taken", 1}},
		"a null":                     {row: []any{"a", nil}},
		"a failed check":             {row: []any{"a", -1}},
		"an argument of no SQL type": {row: []any{"a", struct{}{}}},
		"a NUL":                      {[]any{"a\x00", 1}, true},
		"invalid UTF-8":              {[]any{"a\xff", 1}, true},
		"a number out of range":      {[]any{"a", int64(1) << 40}, true},
		"a key too long to index":    {[]any{incompressible, 1}, true},
	}
	const statement = `INSERT INTO items (name, size) VALUES ($1, $2)`
	ways := map[string]func(context.Context, *Tx, []any) error{
		"Exec": func(ctx context.Context, tx *Tx, row []any) error {
			_, err := tx.Exec(ctx, statement, row...)
			return err
		},
		"ExecEach": func(ctx context.Context, tx *Tx, row []any) error { return tx.ExecEach(ctx, statement, [][]any{row}) },
		"a query": func(ctx context.Context, tx *Tx, row []any) error {
			_, err := Column[string](ctx, tx, statement+` RETURNING name`, row...)
			return err
		},
		"a large Insert": func(ctx context.Context, tx *Tx, row []any) error {
			rows := [][]any{row}
			for i := range copyThreshold {
				rows = append(rows, []any{strconv.Itoa(i), i})
			}
			return tx.Insert(ctx, "items", "name, size", rows)
		},
	}
	onBoth(t, func(t *testing.T, db *DB) {
		require.NoError(t, insert(t.Context(), db, []any{"taken", 1}))
		for fault, bad := range badRows {
			if bad.postgresOnly && !db.postgres {
				continue
			}
			for way, write := range ways {
				err := db.Tx(t.Context(), func(ctx context.Context, tx *Tx) error {
					_, err := tx.Exec(ctx, statement, "innocent", 1)
					require.NoError(t, err)
					return write(ctx, tx, bad.row)
				})
				require.ErrorIs(t, err, ErrRejected, "%s in %s", fault, way)
				require.NotErrorIs(t, err, ErrUnavailable, "%s in %s", fault, way)
				require.NotErrorIs(t, err, ErrCommitUnknown, "%s in %s", fault, way)
			}
		}
		require.Equal(t, []string{"taken"}, names(t, db))
	})
}

func TestARowThatCannotBeReadIsNoOutage(t *testing.T) {
	onBoth(t, func(t *testing.T, db *DB) {
		require.NoError(t, insert(t.Context(), db, []any{"a", 1}))
		read := func(ctx context.Context, q Querier) error {
			_, err := Column[string](ctx, q, `SELECT note FROM items`)
			return err
		}
		for _, err := range []error{read(t.Context(), db), db.Snapshot(t.Context(), read)} {
			require.ErrorIs(t, err, ErrRejected)
			require.NotErrorIs(t, err, ErrUnavailable)
		}
	})
}

func TestWhatAnOperatorCanMendIsAnOutage(t *testing.T) {
	onBoth(t, func(t *testing.T, db *DB) {
		_, missingTable := Column[string](t.Context(), db, `SELECT name FROM dropped`)
		require.NoError(t, db.Close())
		for _, err := range []error{missingTable, insert(t.Context(), db, []any{"a", 1})} {
			require.ErrorIs(t, err, ErrUnavailable)
			require.NotErrorIs(t, err, ErrRejected)
		}
	})
}
