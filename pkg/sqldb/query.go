package sqldb

import (
	"context"
	"database/sql"
)

// Querier is a *DB or a *Tx.
type Querier interface {
	query(ctx context.Context, query string, args []any) (*sql.Rows, error)
}

func (db *DB) query(ctx context.Context, query string, args []any) (*sql.Rows, error) {
	if err := db.awaitTables(ctx); err != nil {
		return nil, err
	}
	rows, err := db.pool.QueryContext(ctx, query, args...)
	return rows, unavailable(err)
}

func (tx *Tx) query(ctx context.Context, query string, args []any) (*sql.Rows, error) {
	session, err := tx.session(ctx)
	if err != nil {
		return nil, err
	}
	rows, err := session.QueryContext(ctx, query, args...)
	return rows, unavailable(err)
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
	rows, err := q.query(ctx, query, args)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var row T
		if err := rows.Scan(fields(&row)...); err != nil {
			return err
		}
		visit(&row)
	}
	return unavailable(rows.Err())
}

// Column returns the rows of a query that selects one column.
func Column[T any](ctx context.Context, q Querier, query string, args ...any) ([]T, error) {
	return Select(ctx, q, func(value *T) []any { return []any{value} }, query, args...)
}
