package sqldb

import (
	"context"
	"fmt"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func requireCertainOutage(t *testing.T, err error) {
	t.Helper()
	require.ErrorIs(t, err, ErrUnavailable)
	require.NotErrorIs(t, err, ErrCommitUnknown)
}

// A database's default applies to sessions as they begin, and stays with them.
// So do the addresses behind a name, which lead to a standby during a failover.
func TestNoConnectionStaysWithAStandby(t *testing.T) {
	s := postgresSettings(t)
	db := open(t, s)
	address, err := url.Parse(s.URL)
	require.NoError(t, err)
	name := address.Path[1:]
	require.NoError(t, db.check(t.Context()))

	administer(t, "ALTER DATABASE "+name+" SET default_transaction_read_only = on")
	administer(t, "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = '"+name+"'")
	for range s.Connections + 1 {
		requireCertainOutage(t, insert(t.Context(), db, []any{"refused", 1}))
	}
	require.ErrorIs(t, db.check(t.Context()), errReadOnly)

	administer(t, "ALTER DATABASE "+name+" RESET default_transaction_read_only")
	require.NoError(t, insert(t.Context(), db, []any{"stored", 1}))
	require.NoError(t, db.check(t.Context()))
	require.Equal(t, []string{"stored"}, names(t, db))
}

func TestAConnectionThatTurnsReadOnlyIsDropped(t *testing.T) {
	s := postgresSettings(t)
	s.Connections = 1
	db := open(t, s)
	demote := func() {
		_, err := db.pool.ExecContext(t.Context(), `SET default_transaction_read_only = on`)
		require.NoError(t, err)
	}

	demote()
	requireCertainOutage(t, insert(t.Context(), db, []any{"refused", 1}))
	require.NoError(t, insert(t.Context(), db, []any{"a", 1}))

	demote()
	require.ErrorIs(t, db.check(t.Context()), errReadOnly)
	require.NoError(t, insert(t.Context(), db, []any{"b", 1}))
	require.Equal(t, []string{"a", "b"}, names(t, db))
}

// fill writes until the store has no space, and returns the number of rows that it took.
func fill(t *testing.T, db *DB) (stored int) {
	for ; stored < 1000; stored++ {
		err := db.Tx(t.Context(), func(ctx context.Context, tx *Tx) error {
			return tx.Insert(ctx, "items", "name, note", [][]any{{fmt.Sprint(stored), fmt.Sprintf("%100000d", stored)}})
		})
		if err != nil {
			requireCertainOutage(t, err)
			return stored
		}
	}
	require.Fail(t, "the store did not fill")
	return stored
}

func TestAStoreIsNotReadyUntilItHasSpaceAgain(t *testing.T) {
	db := open(t, Settings{DataDir: t.TempDir()})
	limitPages := func(pages int) {
		_, err := db.pool.ExecContext(t.Context(), fmt.Sprintf("PRAGMA max_page_count = %d", pages))
		require.NoError(t, err)
	}
	limitPages(200)
	start := time.Now()
	require.True(t, db.LastOutage().Before(start))
	stored := fill(t, db)
	require.False(t, db.LastOutage().Before(start))
	for range 2 {
		require.ErrorIs(t, db.check(t.Context()), errDiskFull)
	}
	require.Len(t, names(t, db), stored)

	limitPages(2000)
	require.NoError(t, db.check(t.Context()))
}

func TestPostgresReportsAFullDisk(t *testing.T) {
	db := open(t, postgresSettings(t))
	requireCertainOutage(t, db.Tx(t.Context(), func(ctx context.Context, tx *Tx) error {
		return tx.ExecEach(ctx, `DO $$ BEGIN RAISE disk_full; END $$`, [][]any{{}})
	}))
	require.True(t, db.diskFull.Load())
	require.NoError(t, db.check(t.Context()), "the trial finds space")
	require.False(t, db.diskFull.Load())
}
