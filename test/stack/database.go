package stack

import (
	"context"
	"net/url"
	"os"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

// createDatabase returns a URL that goes past the relay, or none on SQLite.
func (s *Stack) createDatabase(withoutRelay bool) (direct string) {
	if !Real() {
		return ""
	}
	own := newDatabase(s.t, s.prefix)
	direct = own.String()
	if !withoutRelay {
		s.Database = NewRelay(s.t, own.Host)
		own.Host = s.Database.Address
	}
	s.Env = append(s.Env, "NCMP_DATABASE_URL="+own.String())
	return direct
}

// newDatabase makes one that lasts until the test ends.
func newDatabase(t testing.TB, name string) *url.URL {
	server := os.Getenv("NCMP_TEST_POSTGRES")
	run := func(statement string) {
		conn, err := pgx.Connect(context.Background(), server)
		require.NoError(t, err)
		_, err = conn.Exec(context.Background(), statement)
		require.NoError(t, err)
		require.NoError(t, conn.Close(context.Background()))
	}
	run("CREATE DATABASE " + name)
	t.Cleanup(func() { run("DROP DATABASE " + name + " WITH (FORCE)") })
	address, err := url.Parse(server)
	require.NoError(t, err)
	address.Path = name
	return address
}
