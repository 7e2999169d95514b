// Package sqldb opens a service's store, on PostgreSQL or in a SQLite file, and
// holds the few places where the two differ. Queries use $1 placeholders on both.
package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
	_ "modernc.org/sqlite" // registers the "sqlite" driver

	"example.com/ncmp/pkg/service"
)

// connectionLifetime lets connections follow a name that has moved while its old server stays writable.
const connectionLifetime = 5 * time.Minute

// Settings choose the store.
type Settings struct {
	URL         string `envconfig:"NCMP_DATABASE_URL" secret:"true"`
	Connections int    `envconfig:"NCMP_DATABASE_CONNECTIONS" default:"16"`
	DataDir     string `envconfig:"NCMP_DATA_DIR" default:"data"`
}

// DB is one service's tables. It answers ErrUnavailable until Migrate has succeeded.
type DB struct {
	Dialect
	pool       *sql.DB
	owner      string
	migrations fs.FS
	migrated   chan struct{}
	tooOld     atomic.Pointer[error]
	fileLock   *os.File
	// lastOutage is in Unix nanoseconds.
	lastOutage atomic.Int64
	diskFull   atomic.Bool
}

// Attach opens a store for a service, which starts even while the database is
// down, migrates as soon as it can, and is ready only while the store can be written.
func Attach(rt *service.Runtime, s Settings, owner string, migrations fs.FS) (*DB, error) {
	return attach(rt, s, owner, migrations, (*DB).check)
}

// AttachTolerant is Attach for a service that is of use without its store. Once
// the tables are migrated, an outage shows in its check and leaves it ready.
func AttachTolerant(rt *service.Runtime, s Settings, owner string, migrations fs.FS) (*DB, error) {
	return attach(rt, s, owner, migrations, (*DB).checkUntilMigrated)
}

func attach(rt *service.Runtime, s Settings, owner string, migrations fs.FS, check func(*DB, context.Context) error) (*DB, error) {
	db, err := Open(s, owner, migrations)
	if err != nil {
		return nil, err
	}
	rt.Close("database", db)
	rt.Go("migrations", func(ctx context.Context) {
		ctx, done := context.WithCancel(ctx)
		defer done()
		service.Loop(ctx, time.Second, nil, func(ctx context.Context) error {
			err := db.Migrate(ctx)
			if err == nil {
				done()
			}
			return err
		})
	})
	rt.Check("database", func(ctx context.Context) error { return check(db, ctx) })
	return db, nil
}

// Open prepares a store without connecting. owner names the SQLite file and
// the table of applied migrations, so services can share one PostgreSQL
// database. migrations holds goose files in a directory named migrations.
func Open(s Settings, owner string, migrations fs.FS) (*DB, error) {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return nil, err
	}
	db := &DB{Dialect: Dialect{postgres: s.URL != ""}, owner: owner, migrations: files, migrated: make(chan struct{})}
	if db.postgres {
		return db, db.openPostgres(s)
	}
	return db, db.openSQLite(s.DataDir)
}

func (db *DB) openPostgres(s Settings) error {
	config, err := pgx.ParseConfig(s.URL)
	if err != nil {
		// pgx's own message quotes the URL, and cannot always hide its password.
		return errors.New("NCMP_DATABASE_URL is not a PostgreSQL URL such as postgres://user:password@host:5432/ncmp")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 5 * time.Second
	}
	// During a failover the name may lead to a standby. No connection stays with one.
	if config.ValidateConnect == nil {
		config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
	keepOpen := config.OnPgError
	config.OnPgError = func(conn *pgconn.PgConn, answer *pgconn.PgError) bool {
		return answer.Code != readOnlyTransaction && keepOpen(conn, answer)
	}
	db.pool = stdlib.OpenDB(*config, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		// A frozen replica must not keep its locks. Queue tables go from empty
		// to huge between two ANALYZE runs, so a plan must not trust their size.
		// The default compression takes longer than the rest of an update.
		_, err := conn.Exec(ctx, `
			SET idle_in_transaction_session_timeout = '10s'; SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off;
			SELECT set_config(name, 'lz4', false) FROM pg_settings WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals)`)
		return err
	}))
	db.pool.SetMaxOpenConns(s.Connections)
	db.pool.SetMaxIdleConns(s.Connections)
	db.pool.SetConnMaxLifetime(connectionLifetime)
	return nil
}

func (db *DB) openSQLite(dir string) error {
	path, err := filepath.Abs(filepath.Join(dir, db.owner+".db"))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("NCMP_DATA_DIR: %w", err)
	}
	if db.fileLock, err = os.OpenFile(path+".lock", os.O_CREATE|os.O_RDWR, 0o600); err != nil {
		return fmt.Errorf("NCMP_DATA_DIR: %w", err)
	}
	if err := syscall.Flock(int(db.fileLock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return fmt.Errorf("%s is in use by another process; more than one replica needs NCMP_DATABASE_URL: %w", path, err)
	}
	dsn := url.URL{Scheme: "file", Path: path, RawQuery: strings.Join([]string{
		"_pragma=busy_timeout(5000)", "_pragma=journal_mode(WAL)", "_pragma=synchronous(FULL)", "_txlock=immediate",
	}, "&")}
	if db.pool, err = sql.Open("sqlite", dsn.String()); err != nil {
		return err
	}
	db.pool.SetMaxOpenConns(1)
	return nil
}

// Migrate brings the tables up to date. Call it until it succeeds. Replicas may call it at the same time.
func (db *DB) Migrate(ctx context.Context) error {
	dialect := goose.DialectSQLite3
	options := []goose.ProviderOption{goose.WithTableName(db.owner + "_migrations"), goose.WithDisableGlobalRegistry(true)}
	if db.postgres {
		locker, err := lock.NewPostgresSessionLocker(lock.WithLockID(lockID(db.owner)), lock.WithLockTimeout(1, 300))
		if err != nil {
			return err
		}
		dialect, options = goose.DialectPostgres, append(options, goose.WithSessionLocker(locker))
	}
	provider, err := goose.NewProvider(dialect, db.pool, db.migrations, options...)
	if err != nil {
		return err
	}
	if err = db.createOldestTable(ctx); err == nil {
		_, err = provider.Up(ctx)
	}
	if err != nil {
		return fmt.Errorf("migrating the %s tables: %w", db.owner, err)
	}
	known := provider.ListSources()
	if err := db.checkOldest(ctx, known[len(known)-1].Version); err != nil {
		return err
	}
	close(db.migrated)
	return nil
}

// awaitTables spares the first callers after a start an error.
func (db *DB) awaitTables(ctx context.Context) error {
	select {
	case <-db.migrated:
		return nil
	case <-time.After(2 * time.Second):
	case <-ctx.Done():
	}
	return errNotMigrated
}

// Close waits for queries in progress.
func (db *DB) Close() error {
	err := db.pool.Close()
	if db.fileLock != nil {
		err = errors.Join(err, db.fileLock.Close())
	}
	return err
}
