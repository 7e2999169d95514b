package sqldb

import (
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// An error from the database holds either ErrUnavailable or ErrRejected.
var (
	// ErrUnavailable means that the same call may succeed later, if only once an operator has acted.
	ErrUnavailable = errors.New("the database is unavailable")
	// ErrRejected means that the data is at fault, as with a NUL in a text or a
	// broken constraint. Nothing was committed, and a retry would fail in the same way.
	ErrRejected = errors.New("the database rejected the data")
	// ErrCommitUnknown comes with ErrUnavailable, from a transaction that may have committed all the same.
	ErrCommitUnknown = errors.New("the commit was not confirmed")

	errNotMigrated = fmt.Errorf("%w: its tables are not prepared yet", ErrUnavailable)
)

// SQLSTATE codes.
const (
	readOnlyTransaction  = "25006"
	diskFull             = "53100"
	programLimitExceeded = "54000"
)

// classify adds ErrRejected or ErrUnavailable to a driver's error.
func classify(err error) error {
	switch {
	case err == nil:
		return nil
	case blamesData(err):
		return fmt.Errorf("%w: %w", ErrRejected, err)
	default:
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
}

// blamesData errs toward an outage, since callers give up on rejected data.
// So a missing table or privilege, which an operator can restore, is an outage.
func blamesData(err error) bool {
	if _, connecting := errors.AsType[*pgconn.ConnectError](err); connecting {
		return false
	}
	if answer, ok := errors.AsType[*pgconn.PgError](err); ok {
		// A cardinality violation, a data exception, a broken constraint, or a limit such as
		// the size of an index entry. The last code also stands for a server that awaits VACUUM.
		class, overLimit := answer.Code[:min(2, len(answer.Code))], answer.Code == programLimitExceeded && !strings.Contains(answer.Message, "wraparound")
		if class == "21" || class == "22" || class == "23" || overLimit {
			return true
		}
	}
	switch sqliteCode(err) {
	case sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_TOOBIG, sqlite3.SQLITE_MISMATCH:
		return true
	}
	if _, unreadable := errors.AsType[pgx.ScanArgError](err); unreadable {
		return true
	}
	// Neither pgx nor database/sql has a type for an argument that does not fit its column.
	return strings.Contains(err.Error(), "unable to encode") || strings.Contains(err.Error(), "sql: converting argument")
}

func isDiskFull(err error) bool {
	return sqlState(err) == diskFull || sqliteCode(err) == sqlite3.SQLITE_FULL
}

// sqlState is the code of an error from PostgreSQL, and empty for any other error.
func sqlState(err error) string {
	if answer, ok := errors.AsType[*pgconn.PgError](err); ok {
		return answer.Code
	}
	return ""
}

// sqliteCode is the primary result code of an error from SQLite, and 0 for any other error.
func sqliteCode(err error) int {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return failure.Code() & 0xff
	}
	return 0
}
