package sqldb

import (
	"cmp"
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// Querier is a *DB or a *Tx.
type Querier interface {
	query(ctx context.Context, query string, args []any, read func(rows) error) error
}

// rows are those of database/sql, or of pgx.
type rows interface {
	Next() bool
	Scan(...any) error
	Err() error
}

func (db *DB) query(ctx context.Context, query string, args []any, read func(rows) error) error {
	if err := db.awaitTables(ctx); err != nil {
		return err
	}
	return db.observe(queryOn(ctx, db.pool, query, args, read))
}

func (tx *Tx) query(ctx context.Context, query string, args []any, read func(rows) error) error {
	if !tx.postgres {
		return queryOn(ctx, tx.sqlite, query, args, read)
	}
	var readErr error
	tx.pipeline.held.Queue(query, args...).Query(func(found pgx.Rows) error {
		readErr = read(found)
		return nil
	})
	return cmp.Or(classify(tx.pipeline.flush(ctx)), readErr)
}

func queryOn(ctx context.Context, s session, query string, args []any, read func(rows) error) error {
	found, err := s.QueryContext(ctx, query, args...)
	if err != nil {
		return classify(err)
	}
	defer found.Close()
	return read(found)
}

// Select returns a query's rows. fields gives the places in a T that the columns go to.
func Select[T any](ctx context.Context, q Querier, fields func(*T) []any, query string, args ...any) (found []T, err error) {
	err = Each(ctx, q, fields, func(row *T) { found = append(found, *row) }, query, args...)
	return found, err
}

// Each is Select for more rows than should be held twice. visit may keep its
// row, and must not wait or use the database: SQLite has a single connection.
func Each[T any](ctx context.Context, q Querier, fields func(*T) []any, visit func(*T), query string, args ...any) error {
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	return q.query(ctx, query, args, func(found rows) error {
		for found.Next() {
			var row T
			if err := found.Scan(fields(&row)...); err != nil {
				// database/sql also reports here that the query was cancelled.
				return cmp.Or(classify(ctx.Err()), fmt.Errorf("%w: %w", ErrRejected, err))
			}
			visit(&row)
		}
		return classify(found.Err())
	})
}

// Column returns the rows of a query that selects one column.
func Column[T any](ctx context.Context, q Querier, query string, args ...any) ([]T, error) {
	return Select(ctx, q, func(value *T) []any { return []any{value} }, query, args...)
}
