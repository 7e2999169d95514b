package sqldb

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"example.com/ncmp/pkg/service"
)

// trialBytes must fit on a disk that was full before it counts as having space again.
const trialBytes = 1 << 20

var (
	errDiskFull = fmt.Errorf("%w: its disk is full", ErrUnavailable)
	errReadOnly = fmt.Errorf("%w: the server is read-only, as a standby is", ErrUnavailable)
)

// observe notes what the error of a call says about the database, and returns it.
func (db *DB) observe(err error) error {
	if errors.Is(err, ErrUnavailable) && !errors.Is(err, context.Canceled) {
		db.lastOutage.Store(time.Now().UnixNano())
		if isDiskFull(err) {
			db.diskFull.Store(true)
		}
	}
	return err
}

// LastOutage is when a call last failed with ErrUnavailable. Leases could not be
// renewed then, so one that has expired does not yet show that its owner is dead.
func (db *DB) LastOutage() time.Time {
	return time.Unix(0, db.lastOutage.Load())
}

// check fails unless the tables can be written. Its errors are fit for the health routes.
func (db *DB) check(ctx context.Context) error {
	if db.awaitTables(ctx) != nil {
		if tooOld := db.tooOld.Load(); tooOld != nil {
			return *tooOld
		}
		return errNotMigrated
	}
	// On SQLite this would only queue for the one connection.
	if db.postgres {
		// A read-only server refuses even an update of no rows.
		_, err := db.pool.ExecContext(ctx, `UPDATE `+db.oldestTable()+` SET version = version WHERE false`)
		if errors.Is(err, pgconn.ErrReadOnlyConnection) || sqlState(err) == readOnlyTransaction {
			return errReadOnly
		} else if err != nil {
			return ErrUnavailable
		}
	}
	if db.diskFull.Load() {
		if db.tryLargeWrite(ctx) != nil {
			return errDiskFull
		}
		db.diskFull.Store(false)
	}
	return nil
}

// checkUntilMigrated is check for a service that stays ready in an outage.
func (db *DB) checkUntilMigrated(ctx context.Context) error {
	err := db.check(ctx)
	if err == nil || errors.Is(err, errNotMigrated) || errors.Is(err, ErrTooOld) {
		return err
	}
	return service.Degraded(err)
}

// tryLargeWrite tests for space. A small write may succeed on a full disk, in a page that exists.
func (db *DB) tryLargeWrite(ctx context.Context) error {
	table := db.owner + "_space_trial"
	filler := make([]byte, trialBytes)
	rand.Read(filler) // so that it cannot be compressed
	exec := func(statement string, args ...any) error {
		_, err := db.pool.ExecContext(ctx, statement, args...)
		return err
	}
	if err := exec(`CREATE TABLE IF NOT EXISTS ` + table + ` (filler BYTEA)`); err != nil {
		return err
	}
	return errors.Join(exec(`INSERT INTO `+table+` VALUES ($1)`, filler), exec(`DROP TABLE IF EXISTS `+table))
}
