// Package sqltest gives a test an empty store: a SQLite file, or a database of
// its own on the PostgreSQL server whose URL is in NCMP_TEST_POSTGRES.
package sqltest

import (
	"context"
	"crypto/rand"
	"io/fs"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/sqldb"
)

const serverVariable = "NCMP_TEST_POSTGRES"

// Run runs test on migrated, empty tables, as the subtests "sqlite" and
// "postgres". The second is skipped unless NCMP_TEST_POSTGRES is set.
func Run(t *testing.T, owner string, migrations fs.FS, test func(*testing.T, *sqldb.DB)) {
	Each(t, func(t *testing.T, s sqldb.Settings) { test(t, Open(t, s, owner, migrations)) })
}

// Each is Run for a test that opens the store itself, perhaps more than once.
func Each(t *testing.T, test func(*testing.T, sqldb.Settings)) {
	t.Run("sqlite", func(t *testing.T) { test(t, SQLite(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, Postgres(t)) })
}

// Either chooses PostgreSQL if there is a server, and else SQLite. It suits benchmarks and long tests.
func Either(t testing.TB) sqldb.Settings {
	if os.Getenv(serverVariable) == "" {
		return SQLite(t)
	}
	return Postgres(t)
}

// SQLite returns the settings of a store in a temporary directory.
func SQLite(t testing.TB) sqldb.Settings {
	return sqldb.Settings{DataDir: t.TempDir()}
}

// Postgres creates a database that is dropped when the test ends, or skips the test if there is no server.
// A schema would not do, since advisory locks are shared by a whole database.
func Postgres(t testing.TB) sqldb.Settings {
	server := os.Getenv(serverVariable)
	if server == "" {
		t.Skip(serverVariable + " is not set")
	}
	run := func(statement string) {
		ctx := context.Background() // the test's own has ended by the time of its cleanup
		conn, err := pgx.Connect(ctx, server)
		require.NoError(t, err)
		defer conn.Close(ctx)
		_, err = conn.Exec(ctx, statement)
		require.NoError(t, err)
	}
	name := "t" + strings.ToLower(rand.Text())
	run("CREATE DATABASE " + name)
	t.Cleanup(func() { run("DROP DATABASE " + name + " WITH (FORCE)") })

	own, err := url.Parse(server)
	require.NoError(t, err)
	own.Path = name
	return sqldb.Settings{URL: own.String(), Connections: 4}
}

// Open opens and migrates a store, which is closed when the test ends.
func Open(t testing.TB, s sqldb.Settings, owner string, migrations fs.FS) *sqldb.DB {
	db, err := sqldb.Open(s, owner, migrations)
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() }) // the test may have closed it
	require.NoError(t, db.Migrate(t.Context()))
	return db
}
