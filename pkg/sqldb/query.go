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
	rows, err := tx.tx.QueryContext(ctx, query, args...)
	return rows, unavailable(err)
}

// Select returns a query's rows. fields gives the places in a T that the columns go to.
func Select[T any](ctx context.Context, q Querier, fields func(*T) []any, query string, args ...any) ([]T, error) {
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	rows, err := q.query(ctx, query, args)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var found []T
	for rows.Next() {
		var row T
		if err := rows.Scan(fields(&row)...); err != nil {
			return nil, err
		}
		found = append(found, row)
	}
	return found, unavailable(rows.Err())
}

// Column returns the rows of a query that selects one column.
func Column[T any](ctx context.Context, q Querier, query string, args ...any) ([]T, error) {
	return Select(ctx, q, func(value *T) []any { return []any{value} }, query, args...)
}
