package sqldb

import (
	"context"
	"errors"
	"fmt"
)

// ErrTooOld means that a later release has changed the tables in a way that this one would misread.
var ErrTooOld = errors.New("this release is too old for its tables")

// A release's version of the tables is the number of its last migration. It
// opens tables of a later version too, which lets old and new replicas run side
// by side, unless a later migration has shut it out:
//
//	UPDATE forwarder_oldest_version SET version = 3;
func (db *DB) oldestTable() string {
	return db.owner + "_oldest_version"
}

func (db *DB) createOldestTable(ctx context.Context) error {
	tx, err := db.pool.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	// IF NOT EXISTS does not keep two replicas from colliding.
	if db.postgres {
		if _, err := tx.ExecContext(ctx, lockQuery, lockID(db.oldestTable())); err != nil {
			return err
		}
	}
	if _, err := tx.ExecContext(ctx, fmt.Sprintf(`
		CREATE TABLE IF NOT EXISTS %[1]s (version BIGINT PRIMARY KEY);
		INSERT INTO %[1]s (version) SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM %[1]s)`, db.oldestTable())); err != nil {
		return err
	}
	return tx.Commit()
}

func (db *DB) checkOldest(ctx context.Context, ours int64) error {
	var oldest int64
	if err := db.pool.QueryRowContext(ctx, `SELECT version FROM `+db.oldestTable()).Scan(&oldest); err != nil {
		return err
	}
	if ours < oldest {
		err := fmt.Errorf("%w: the %s tables need version %d or later, and it has %d; upgrade it, or restore a backup", ErrTooOld, db.owner, oldest, ours)
		db.tooOld.Store(&err)
		return err
	}
	return nil
}
