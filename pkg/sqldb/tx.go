package sqldb

import (
	"context"
	"database/sql"
	"fmt"
	"time"
)

// operationTimeout bounds every transaction and query, so that a connection
// that has gone quiet cannot hold a loop for ever.
const operationTimeout = 30 * time.Second

// Tx is a transaction. It lives only as long as the function it was passed to.
type Tx struct {
	Dialect
	// One of these is set.
	pipeline *pipeline
	sqlite   *sql.Tx
}

// Tx runs work in a transaction, which it commits unless work fails. work must
// use only the Tx: SQLite has a single connection.
func (db *DB) Tx(ctx context.Context, work func(context.Context, *Tx) error) error {
	return db.observe(db.transact(ctx, work))
}

func (db *DB) transact(ctx context.Context, work func(context.Context, *Tx) error) error {
	if err := db.awaitTables(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	conn, err := db.pool.Conn(ctx)
	if err != nil {
		return classify(err)
	}
	defer conn.Close()
	tx := &Tx{Dialect: db.Dialect}
	if db.postgres {
		tx.pipeline = newPipeline(conn)
		defer tx.pipeline.release(ctx)
	} else {
		if tx.sqlite, err = conn.BeginTx(ctx, nil); err != nil {
			return classify(err)
		}
		defer func() { _ = tx.sqlite.Rollback() }()
	}
	if err := work(ctx, tx); err != nil {
		return err
	}
	return classify(tx.commit(ctx))
}

func (tx *Tx) commit(ctx context.Context) (err error) {
	var mayHaveCommitted bool
	if tx.postgres {
		mayHaveCommitted, err = tx.pipeline.commit(ctx)
	} else {
		err = tx.sqlite.Commit()
		// The record of the commit is the last to be written to the log.
		mayHaveCommitted = !isDiskFull(err)
	}
	if err != nil && mayHaveCommitted && !blamesData(err) {
		return fmt.Errorf("%w: %w", ErrCommitUnknown, err)
	}
	return err
}

// A session is a *sql.Conn or a *sql.Tx.
type session interface {
	ExecContext(context.Context, string, ...any) (sql.Result, error)
	QueryContext(context.Context, string, ...any) (*sql.Rows, error)
}

// session has run all of the transaction's statements so far.
func (tx *Tx) session(ctx context.Context) (session, error) {
	if tx.postgres {
		return tx.pipeline, classify(tx.pipeline.flush(ctx))
	}
	return tx.sqlite, nil
}

// Exec runs one statement and returns the number of rows that it changed.
func (tx *Tx) Exec(ctx context.Context, query string, args ...any) (int64, error) {
	session, err := tx.session(ctx)
	if err != nil {
		return 0, err
	}
	result, err := session.ExecContext(ctx, query, args...)
	if err != nil {
		return 0, classify(err)
	}
	changed, err := result.RowsAffected()
	return changed, classify(err)
}

const lockQuery = `SELECT pg_advisory_xact_lock($1)`

// Lock holds a named lock, across replicas, until the transaction ends.
func (tx *Tx) Lock(ctx context.Context, name string) error {
	if !tx.postgres {
		return nil
	}
	tx.pipeline.held.Queue(lockQuery, lockID(name))
	return classify(tx.pipeline.flush(ctx))
}

// ExecEach runs a statement once per row of arguments, in order. PostgreSQL gets
// them with the transaction's next call or its commit, which then has their error.
func (tx *Tx) ExecEach(ctx context.Context, query string, rows [][]any) error {
	if len(rows) == 0 {
		return nil
	}
	if tx.postgres {
		for _, args := range rows {
			tx.pipeline.held.Queue(query, args...)
		}
		return nil
	}
	statement, err := tx.sqlite.PrepareContext(ctx, query)
	if err != nil {
		return classify(err)
	}
	defer statement.Close()
	// The driver starts a goroutine for each statement that can be cancelled.
	uninterrupted := context.WithoutCancel(ctx)
	for _, args := range rows {
		if _, err := statement.ExecContext(uninterrupted, args...); err != nil {
			return classify(err)
		}
	}
	return nil
}

// Snapshot runs queries that all see the database as it was at one moment.
func (db *DB) Snapshot(ctx context.Context, read func(context.Context, Querier) error) error {
	return db.Tx(ctx, func(ctx context.Context, tx *Tx) error {
		if tx.postgres {
			tx.pipeline.held.Queue(`SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY`)
		}
		return read(ctx, tx)
	})
}
