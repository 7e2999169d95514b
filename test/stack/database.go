package stack

import (
	"context"
	"net/url"
	"os"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

// createDatabase returns a URL that goes past the relay, or none on SQLite.
func (s *Stack) createDatabase() (direct string) {
	if !Real() {
		return ""
	}
	server := os.Getenv("NCMP_TEST_POSTGRES")
	run := func(statement string) {
		conn, err := pgx.Connect(context.Background(), server)
		require.NoError(s.t, err)
		_, err = conn.Exec(context.Background(), statement)
		require.NoError(s.t, err)
		require.NoError(s.t, conn.Close(context.Background()))
	}
	run("CREATE DATABASE " + s.prefix)
	s.t.Cleanup(func() { run("DROP DATABASE " + s.prefix + " WITH (FORCE)") })

	own, err := url.Parse(server)
	require.NoError(s.t, err)
	own.Path = s.prefix
	direct = own.String()
	s.Database = NewRelay(s.t, own.Host)
	own.Host = s.Database.Address
	s.Env = append(s.Env, "NCMP_DATABASE_URL="+own.String())
	return direct
}
