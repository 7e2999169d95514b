package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// A pipeline is a PostgreSQL transaction that holds back the statements whose
// answers nobody reads, and sends them in one round trip with the next that is due.
type pipeline struct {
	*sql.Conn
	held  pgx.Batch
	begun bool
}

func newPipeline(conn *sql.Conn) *pipeline {
	p := &pipeline{Conn: conn}
	p.held.Queue("BEGIN")
	return p
}

func (p *pipeline) withPgx(work func(*pgx.Conn) error) error {
	return p.Raw(func(conn any) error { return work(conn.(*stdlib.Conn).Conn()) })
}

func (p *pipeline) flush(ctx context.Context) error {
	if p.held.Len() == 0 {
		return nil
	}
	batch := p.held
	p.held, p.begun = pgx.Batch{}, true
	return p.withPgx(func(conn *pgx.Conn) error { return conn.SendBatch(ctx, &batch).Close() })
}

func (p *pipeline) commit(ctx context.Context) (mayHaveCommitted bool, err error) {
	// A connection that was dead all along must give a certain failure, so BEGIN never travels with COMMIT.
	if !p.begun {
		if err := p.flush(ctx); err != nil {
			return false, err
		}
	}
	p.held.Queue("COMMIT").Exec(func(tag pgconn.CommandTag) error {
		if tag.String() != "COMMIT" {
			return pgx.ErrTxCommitRollback
		}
		return nil
	})
	err = p.flush(ctx)
	refusal, answered := errors.AsType[*pgconn.PgError](err)
	return !errors.Is(err, pgx.ErrTxCommitRollback) && (!answered || refusal.SeverityUnlocalized != "ERROR"), err
}

// release leaves the connection outside any transaction, or closed.
func (p *pipeline) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	_ = p.withPgx(func(conn *pgx.Conn) error {
		const idle = 'I'
		if conn.IsClosed() || conn.PgConn().TxStatus() == idle {
			return nil
		}
		if _, err := conn.Exec(ctx, "ROLLBACK"); err != nil {
			return conn.Close(ctx)
		}
		return nil
	})
}
