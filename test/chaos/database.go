package chaos

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/test/stack"
)

// A database is one PostgreSQL server.
type database struct {
	*process
	address, data string
}

// prepareDatabase initialises the primary, and does not start it.
func (r *run) prepareDatabase() {
	if os.Getuid() == 0 { // PostgreSQL refuses to run as root
		nobody, err := user.Lookup("nobody")
		require.NoError(r.t, err)
		r.databaseUser = &syscall.Credential{}
		_, err = fmt.Sscan(nobody.Uid+" "+nobody.Gid, &r.databaseUser.Uid, &r.databaseUser.Gid)
		require.NoError(r.t, err)
		require.NoError(r.t, os.Chmod(r.state, 0o711))
	}
	var err error
	r.database, err = r.newDatabase("initdb", "--auth", "trust", "--encoding", "UTF8", "--no-locale")
	require.NoError(r.t, err)
}

// newDatabase fills a data directory by one of PostgreSQL's programs.
func (r *run) newDatabase(fill string, args ...string) (*database, error) {
	name := r.newName("postgres")
	d := &database{address: stack.FreeAddress(), data: filepath.Join(r.state, name)}
	if err := os.Mkdir(d.data, 0o700); err != nil {
		return nil, err
	}
	if owner := r.databaseUser; owner != nil {
		if err := os.Chown(d.data, int(owner.Uid), int(owner.Gid)); err != nil {
			return nil, err
		}
	}
	program := func(name string, args ...string) *exec.Cmd {
		command := exec.Command(filepath.Join(r.PostgresBin, name), append([]string{"-D", d.data}, args...)...)
		command.Dir, command.SysProcAttr = d.data, &syscall.SysProcAttr{Credential: r.databaseUser}
		return command
	}
	if output, err := program(fill, append(args, "--username", "ncmp", "--no-sync")...).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%s: %w: %s", fill, err, output)
	}
	host, port, _ := net.SplitHostPort(d.address)
	d.process = r.newProcess(name, syscall.SIGQUIT,
		func() *exec.Cmd {
			return program("postgres", "-h", host, "-p", port, "-k", "", "-N", "300", "-c", "wal_keep_size=512MB")
		},
		func() bool { return d.holds("SELECT true") })
	return d, nil
}

// holds tells whether a statement ran, and gave no false row.
func (d *database) holds(statement string) bool {
	ctx, cancel := context.WithTimeout(d.run.ctx, 5*time.Second)
	defer cancel()
	conn, err := pgx.Connect(ctx, databaseURL(d.address))
	if err != nil {
		return false
	}
	defer conn.Close(ctx)
	rows, _ := conn.Query(ctx, statement) // CollectRows returns its error
	answers, err := pgx.CollectRows(rows, pgx.RowTo[bool])
	return err == nil && !slices.Contains(answers, false)
}

func (d *database) await(statements ...string) {
	for _, statement := range statements {
		if !d.run.await(func() bool { return d.holds(statement) }) {
			d.run.breakdown("%s fails on %s", statement, d.name)
		}
	}
}

func databaseURL(address string) string {
	return "postgres://ncmp@" + address + "/postgres?sslmode=disable"
}

func restartDatabase(signal syscall.Signal) func(*client) string {
	return func(c *client) string {
		return restartOne([]*process{c.database.process}, signal)(c)
	}
}

// failOver crashes the primary and promotes a synchronous standby. NCMP's address
// for the database moves first, so for a while it leads to a server that takes no writes.
func (c *client) failOver() string {
	primary := c.database
	standby, err := c.newDatabase("pg_basebackup", "--dbname", databaseURL(primary.address), "--write-recovery-conf", "--checkpoint", "fast")
	if err != nil {
		c.breakdown("cannot make a standby: %v", err)
		return primary.name
	}
	c.startAll(standby.process)
	primary.await(`ALTER SYSTEM SET synchronous_standby_names = '*'`, `SELECT pg_reload_conf()`,
		`SELECT EXISTS (SELECT FROM pg_stat_replication WHERE sync_state = 'sync')`,
		// Once this has committed, the standby has all that came before.
		`CREATE TABLE IF NOT EXISTS "replicated to `+standby.name+`" ()`)
	primary.stop(syscall.SIGQUIT)
	for _, l := range c.databaseLinks {
		l.Redirect(standby.address)
	}
	backoff.Sleep(c.ctx, c.about(3*time.Second))
	standby.await(`SELECT CASE WHEN pg_is_in_recovery() THEN pg_promote(false) ELSE true END`, `SELECT NOT pg_is_in_recovery()`)
	c.database = standby
	_ = os.RemoveAll(primary.data) // the run's end removes it otherwise
	return primary.name
}
