package sqldb

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
)

// Dialect writes the fragments of SQL that differ between the two databases.
type Dialect struct {
	postgres bool
}

// Shared tells whether other replicas can use the database too.
func (d Dialect) Shared() bool {
	return d.postgres
}

// In is the condition that a text column is among the List bound to $placeholder.
func (d Dialect) In(column string, placeholder int) string {
	if d.postgres {
		return fmt.Sprintf("%s = ANY($%d)", column, placeholder)
	}
	return fmt.Sprintf("%s IN (SELECT value FROM json_each($%d))", column, placeholder)
}

// Keys is In for a table's key, as a statement's only condition. PostgreSQL
// plans In anew for each short list, which costs more than running it; this hides the list's length.
func (d Dialect) Keys(column string, placeholder int) string {
	if d.postgres {
		return fmt.Sprintf("%s = ANY((SELECT $%d::text[])::text[])", column, placeholder)
	}
	return d.In(column, placeholder)
}

// List is the argument for In and Keys.
func (d Dialect) List(values []string) any {
	if d.postgres {
		return values
	}
	list, _ := json.Marshal(values) // strings always encode
	return string(list)
}

// Contains is the condition that a BYTEA column holds the bytes bound to $placeholder.
func (d Dialect) Contains(column string, placeholder int) string {
	if d.postgres {
		return fmt.Sprintf("POSITION($%d::bytea IN %s) > 0", placeholder, column)
	}
	return fmt.Sprintf("INSTR(%s, $%d) > 0", column, placeholder)
}

// ForUpdate ends a SELECT that locks its rows. Order them by key, or two such
// queries can deadlock. SQLite has one writer, and needs no row locks.
func (d Dialect) ForUpdate() string {
	if d.postgres {
		return " FOR UPDATE"
	}
	return ""
}

// SkipLocked is ForUpdate, passing over the rows that others hold.
func (d Dialect) SkipLocked() string {
	if d.postgres {
		return " FOR UPDATE SKIP LOCKED"
	}
	return ""
}

// DistinctQuery selects the values of a text column in the rows that meet
// condition. Given an index on the column, it costs one probe per value where
// SELECT DISTINCT would read every row. So can MIN, on stale statistics.
func DistinctQuery(table, column, condition string) string {
	return fmt.Sprintf(`
		WITH RECURSIVE found (value) AS (
			SELECT (SELECT %[2]s FROM %[1]s WHERE %[3]s ORDER BY %[2]s LIMIT 1)
			UNION ALL
			SELECT (SELECT %[2]s FROM %[1]s WHERE %[3]s AND %[2]s > found.value ORDER BY %[2]s LIMIT 1) FROM found WHERE value IS NOT NULL
		)
		SELECT value FROM found WHERE value IS NOT NULL`, table, column, condition)
}

func lockID(name string) int64 {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	return int64(hash.Sum64())
}
