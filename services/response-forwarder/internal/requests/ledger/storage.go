package ledger

import (
	"context"
	"sync"
	"time"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/pkg/sqldb"
)

// newRequestsPart is the part of the storage that results leave free, for the bodies and handles of new requests.
const newRequestsPart = 8

// storage is how much is stored, as one transaction sees it. It takes no lock,
// so replicas can together overshoot by what each stores in one transaction.
type storage struct {
	ledger          *Ledger
	tx              *sqldb.Tx
	capacity, total int64
}

func (l *Ledger) storageForRequests(ctx context.Context, tx *sqldb.Tx) (*storage, error) {
	stored, err := sqldb.Column[int64](ctx, tx, `SELECT value FROM ledger_counters WHERE name = 'stored bytes'`)
	return &storage{l, tx, int64(l.limits.StoredBytes), sum(stored)}, err
}

func (l *Ledger) storageForResults(ctx context.Context, tx *sqldb.Tx) (*storage, error) {
	s, err := l.storageForRequests(ctx, tx)
	s.capacity -= s.capacity / newRequestsPart
	return s, err
}

func (s *storage) free() int64 {
	return s.capacity - s.total
}

// freeFor is how much of wanted a client may store. By budget.Usage, it must leave some free for the others.
func (s *storage) freeFor(ctx context.Context, client string, wanted int64) (int64, error) {
	if client == "" {
		return min(wanted, s.free()), nil
	}
	// While it could have that even if all were its own, its share need not be added up.
	usage := budget.Usage{Capacity: s.capacity, Total: s.total, Client: s.total}
	var err error
	if usage.Available() < wanted {
		usage.Client, err = s.ledger.stored.of(ctx, s.tx, client, s.total)
	}
	return min(wanted, usage.Available()), err
}

// storedByClient remembers each client's sum for a second, since a sum reads all of its requests.
type storedByClient struct {
	mu    sync.Mutex
	since time.Time
	// others is how much of the total was not the client's.
	others map[string]int64
}

func (s *storedByClient) of(ctx context.Context, tx *sqldb.Tx, client string, total int64) (int64, error) {
	s.mu.Lock()
	if time.Since(s.since) > time.Second {
		s.since, s.others = time.Now(), map[string]int64{}
	}
	others, known := s.others[client]
	s.mu.Unlock()
	if known {
		return max(0, total-others), nil
	}
	own, err := sqldb.Column[int64](ctx, tx, `
		SELECT COALESCE(SUM(result_bytes), 0) FROM requests WHERE owner = $1 AND result_bytes > 0
		UNION ALL SELECT COALESCE(SUM(body_bytes), 0) FROM requests WHERE finished_at IS NULL AND owner = $1`, client)
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.others[client] = total - sum(own)
	}
	return sum(own), err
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
