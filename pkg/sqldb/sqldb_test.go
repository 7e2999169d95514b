package sqldb

import (
	"context"
	"crypto/rand"
	"database/sql"
	"net/url"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

var testMigrations = fstest.MapFS{"migrations/00001_items.sql": {Data: []byte(`-- +goose Up
CREATE TABLE items (name TEXT PRIMARY KEY, size INTEGER NOT NULL DEFAULT 0 CHECK (size >= 0), note TEXT);
`)}}

// postgresSettings is sqltest.Postgres, whose module this one must not depend on.
func postgresSettings(t *testing.T) Settings {
	server := os.Getenv("NCMP_TEST_POSTGRES")
	if server == "" {
		t.Skip("NCMP_TEST_POSTGRES is not set")
	}
	name := "t" + strings.ToLower(rand.Text())
	administer(t, "CREATE DATABASE "+name)
	t.Cleanup(func() { administer(t, "DROP DATABASE "+name+" WITH (FORCE)") })
	own, err := url.Parse(server)
	require.NoError(t, err)
	own.Path = name
	return Settings{URL: own.String(), Connections: 4}
}

func administer(t *testing.T, statement string) {
	admin, err := sql.Open("pgx", os.Getenv("NCMP_TEST_POSTGRES"))
	require.NoError(t, err)
	defer admin.Close()
	_, err = admin.ExecContext(context.Background(), statement)
	require.NoError(t, err)
}

func open(t *testing.T, s Settings) *DB {
	db, err := Open(s, "test", testMigrations)
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	require.NoError(t, db.Migrate(t.Context()))
	return db
}

func onBoth(t *testing.T, test func(*testing.T, *DB)) {
	t.Run("sqlite", func(t *testing.T) { test(t, open(t, Settings{DataDir: t.TempDir()})) })
	t.Run("postgres", func(t *testing.T) { test(t, open(t, postgresSettings(t))) })
}

func insert(ctx context.Context, db *DB, rows ...[]any) error {
	return db.Tx(ctx, func(ctx context.Context, tx *Tx) error { return tx.Insert(ctx, "items", "name, size", rows) })
}

func names(t *testing.T, q Querier) []string {
	found, err := Column[string](t.Context(), q, `SELECT name FROM items ORDER BY name`)
	require.NoError(t, err)
	return found
}
