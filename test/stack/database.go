package stack

import (
	"context"
	"io"
	"net"
	"net/url"
	"os"
	"sync"
	"testing"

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

// Relay stands before a server that tests share, so that one test can lose it.
type Relay struct {
	Address string

	t      testing.TB
	target string
	cut    func()
}

// NewRelay passes connections on to target.
func NewRelay(t testing.TB, target string) *Relay {
	r := &Relay{Address: FreeAddress(), t: t, target: target}
	r.Restore()
	t.Cleanup(r.Cut)
	return r
}

// Cut breaks all connections, and refuses new ones.
func (r *Relay) Cut() {
	r.cut()
}

// Restore undoes Cut.
func (r *Relay) Restore() {
	listener := Listen(r.t, r.Address)
	ctx, cancel := context.WithCancel(context.Background())
	var all sync.WaitGroup
	r.cut = func() {
		cancel()
		_ = listener.Close()
		all.Wait()
	}
	all.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			all.Go(func() { r.relay(ctx, client) })
		}
	})
}

func (r *Relay) relay(ctx context.Context, client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", r.target)
	if err != nil {
		return
	}
	defer server.Close()
	ctx, ended := context.WithCancel(ctx)
	defer ended()
	for from, to := range map[net.Conn]net.Conn{client: server, server: client} {
		go func() {
			defer ended()
			_, _ = io.Copy(to, from)
		}()
	}
	<-ctx.Done()
}
