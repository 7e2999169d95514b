package sqldb

import (
	"context"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
)

// PostgreSQL prepares every index of a table anew for each statement, which costs more than
// writing a row. So rows share statements there. SQLite has no such cost, and takes them one by one.
const (
	// copyThreshold is the number of rows from which COPY repays its extra round trip.
	copyThreshold = 50
	// rowsPerUpdate bounds the list in which each row looks for its values.
	rowsPerUpdate = 64
)

// Insert adds rows to a table. columns is a comma-separated list.
func (tx *Tx) Insert(ctx context.Context, table, columns string, rows [][]any) error {
	switch {
	case !tx.postgres && len(rows) > 0:
		return tx.ExecEach(ctx, insertQuery(table, columns, len(rows[0]), 1), rows)
	case len(rows) >= copyThreshold:
		if _, err := tx.session(ctx); err != nil {
			return err
		}
		return classify(tx.pipeline.withPgx(func(conn *pgx.Conn) error {
			_, err := conn.CopyFrom(ctx, pgx.Identifier{table}, strings.Fields(strings.ReplaceAll(columns, ",", " ")), pgx.CopyFromRows(rows))
			return err
		}))
	}
	for len(rows) > 0 {
		// Powers of two keep the prepared statements few.
		count := 1 << (bits.Len(uint(len(rows))) - 1)
		tx.pipeline.held.Queue(insertQuery(table, columns, len(rows[0]), count), slices.Concat(rows[:count]...)...)
		rows = rows[count:]
	}
	return nil
}

func insertQuery(table, columns string, width, count int) string {
	query := fmt.Appendf(make([]byte, 0, 256+6*width*count), "INSERT INTO %s (%s) VALUES (", table, columns)
	for n := range width * count {
		if n%width > 0 {
			query = append(query, ", "...)
		} else if n > 0 {
			query = append(query, "), ("...)
		}
		query = strconv.AppendInt(append(query, '$'), int64(n+1), 10)
	}
	return string(append(query, ')'))
}

// An Update changes rows, which it finds by their text key, each with values of its own.
type Update struct {
	postgres, sqlite string
}

// NewUpdate sets the columns of a table to expressions, which can use the row's old columns
// and the given values. Each of those is declared as "name type", in PostgreSQL's types.
func NewUpdate(table, key, columns, expressions string, given ...string) Update {
	names, arrays, placeholders := []string{"given_key"}, []string{"$1::text[]"}, []string{"$1"}
	for i, declaration := range given {
		name, kind, _ := strings.Cut(declaration, " ")
		placeholder := "$" + strconv.Itoa(i+2)
		names, arrays, placeholders = append(names, name), append(arrays, placeholder+"::"+kind+"[]"), append(placeholders, placeholder)
	}
	// A join would leave the planner free to read the whole table, if it took that for small.
	query := func(source, condition string) string {
		return fmt.Sprintf(`WITH given (%s) AS MATERIALIZED (%s) UPDATE %s SET (%s) = (SELECT %s FROM given WHERE given_key = %s LIMIT 1) WHERE %s`,
			strings.Join(names, ", "), source, table, columns, expressions, key, condition)
	}
	return Update{
		postgres: query("SELECT * FROM unnest("+strings.Join(arrays, ", ")+")", Dialect{postgres: true}.Keys(key, 1)),
		sqlite:   query("VALUES ("+strings.Join(placeholders, ", ")+")", key+" = $1"),
	}
}

// Update runs as ExecEach does. Each row is a key, which no other has, and its given values.
// Rows that are not locked yet must be in the order of their keys.
func (tx *Tx) Update(ctx context.Context, update Update, rows [][]any) error {
	if !tx.postgres {
		return tx.ExecEach(ctx, update.sqlite, rows)
	}
	for some := range slices.Chunk(rows, rowsPerUpdate) {
		arrays := make([]any, len(some[0]))
		for column := range arrays {
			values := make([]any, len(some))
			for i, row := range some {
				values[i] = row[column]
			}
			arrays[column] = values
		}
		tx.pipeline.held.Queue(update.postgres, arrays...)
	}
	return nil
}
