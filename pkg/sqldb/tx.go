package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

// operationTimeout bounds every transaction and query, so that a connection
// that has gone quiet cannot hold a loop for ever.
const operationTimeout = 30 * time.Second

var (
	// ErrUnavailable is in every error that comes from the database.
	ErrUnavailable = errors.New("the database is unavailable")
	// ErrCommitUnknown is in the error of a transaction that may have committed all the same.
	ErrCommitUnknown = errors.New("the commit was not confirmed")

	errNotMigrated = fmt.Errorf("%w: its tables are not prepared yet", ErrUnavailable)
)

func unavailable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

// Tx is a transaction. It lives only as long as the function it was passed to.
type Tx struct {
	Dialect
	conn *sql.Conn
	tx   *sql.Tx
}

// Tx runs work in a transaction, which it commits unless work fails. work must
// use only the Tx: SQLite has a single connection.
func (db *DB) Tx(ctx context.Context, work func(context.Context, *Tx) error) error {
	if err := db.awaitTables(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	conn, err := db.pool.Conn(ctx)
	if err != nil {
		return unavailable(err)
	}
	defer conn.Close()
	tx, err := conn.BeginTx(ctx, nil)
	if err != nil {
		return unavailable(err)
	}
	defer func() { _ = tx.Rollback() }()
	if err := work(ctx, &Tx{db.Dialect, conn, tx}); err != nil {
		return err
	}
	if err := tx.Commit(); err != nil {
		return unavailable(fmt.Errorf("%w: %w", ErrCommitUnknown, err))
	}
	return nil
}

// Exec runs one statement and returns the number of rows that it changed.
func (tx *Tx) Exec(ctx context.Context, query string, args ...any) (int64, error) {
	result, err := tx.tx.ExecContext(ctx, query, args...)
	if err != nil {
		return 0, unavailable(err)
	}
	changed, err := result.RowsAffected()
	return changed, unavailable(err)
}

// Lock holds a named lock, across replicas, until the transaction ends.
func (tx *Tx) Lock(ctx context.Context, name string) error {
	if !tx.postgres {
		return nil
	}
	_, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock($1)`, lockID(name))
	return err
}

// ExecEach runs a statement once per row of arguments, in order and in one round trip.
func (tx *Tx) ExecEach(ctx context.Context, query string, rows [][]any) error {
	if len(rows) == 0 {
		return nil
	}
	if tx.postgres {
		var batch pgx.Batch
		for _, args := range rows {
			batch.Queue(query, args...)
		}
		return tx.withPgx(func(conn *pgx.Conn) error { return conn.SendBatch(ctx, &batch).Close() })
	}
	statement, err := tx.tx.PrepareContext(ctx, query)
	if err != nil {
		return unavailable(err)
	}
	defer statement.Close()
	// The driver starts a goroutine for each statement that can be cancelled.
	uninterrupted := context.WithoutCancel(ctx)
	for _, args := range rows {
		if _, err := statement.ExecContext(uninterrupted, args...); err != nil {
			return unavailable(err)
		}
	}
	return nil
}

// copyThreshold is the number of rows from which COPY repays its extra round trip.
const copyThreshold = 50

// Insert adds rows to a table. columns is a comma-separated list.
func (tx *Tx) Insert(ctx context.Context, table, columns string, rows [][]any) error {
	names := strings.Fields(strings.ReplaceAll(columns, ",", " "))
	if tx.postgres && len(rows) >= copyThreshold {
		return tx.withPgx(func(conn *pgx.Conn) error {
			_, err := conn.CopyFrom(ctx, pgx.Identifier{table}, names, pgx.CopyFromRows(rows))
			return err
		})
	}
	placeholders := make([]string, len(names))
	for i := range names {
		placeholders[i] = "$" + strconv.Itoa(i+1)
	}
	return tx.ExecEach(ctx, fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s)", table, columns, strings.Join(placeholders, ", ")), rows)
}

func (tx *Tx) withPgx(work func(*pgx.Conn) error) error {
	return unavailable(tx.conn.Raw(func(conn any) error { return work(conn.(*stdlib.Conn).Conn()) }))
}

// Snapshot runs queries that all see the database as it was at one moment.
func (db *DB) Snapshot(ctx context.Context, read func(context.Context, Querier) error) error {
	return db.Tx(ctx, func(ctx context.Context, tx *Tx) error {
		if tx.postgres {
			if _, err := tx.Exec(ctx, `SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY`); err != nil {
				return err
			}
		}
		return read(ctx, tx)
	})
}
