package ledger

import (
	"context"

	"example.com/ncmp/pkg/sqldb"
)

// sharedRoom takes no lock, so replicas can together overshoot by what each stores in one transaction.
func (l *Ledger) sharedRoom(ctx context.Context, q sqldb.Querier) (int64, error) {
	stored, err := sqldb.Column[int64](ctx, q, `SELECT value FROM ledger_counters WHERE name = 'stored bytes'`)
	if err != nil {
		return 0, err
	}
	return int64(l.limits.StoredBytes) - stored[0], nil
}

func addStoredBytes(ctx context.Context, tx *sqldb.Tx, bytes int64) error {
	if bytes == 0 {
		return nil
	}
	_, err := tx.Exec(ctx, `UPDATE ledger_counters SET value = value + $1 WHERE name = 'stored bytes'`, bytes)
	return err
}

func sum(sizes []int64) (total int64) {
	for _, size := range sizes {
		total += size
	}
	return total
}
