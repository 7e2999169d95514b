package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/google/uuid"

	"example.com/ncmp/pkg/sqldb"
)

const (
	// maxBacklogBytes bounds the stored events, at about a million small ones.
	maxBacklogBytes = 256 << 20
	// One turn of the publisher takes at most so many, and little over so many bytes.
	eventsPerTurn, bytesPerTurn = 500, 4 << 20
	// publishLease outlasts a turn. The changes of a replica that dies in one wait so long.
	publishLease = publishTurn + 5*time.Second
)

var (
	errBacklogFull = errors.New("too many changes are waiting for Kafka")
	errLeaseHeld   = errors.New("another replica is publishing")
)

// changeStore holds events from their report to their publication.
type changeStore struct {
	db       *sqldb.DB
	maxBytes int64
	process  string
}

type storedEvent struct {
	key int64
	changeEvent
}

func newChangeStore(db *sqldb.DB) changeStore {
	return changeStore{db, maxBacklogBytes, uuid.NewString()}
}

func (s changeStore) append(ctx context.Context, encoded [][]byte) error {
	var size int64
	for _, event := range encoded {
		size += int64(len(event))
	}
	return s.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		// This row's lock makes replicas commit in the order of their keys.
		ends, err := sqldb.Column[int64](ctx, tx, `UPDATE dmi_changes_end SET next_byte = next_byte + $1 RETURNING next_byte`, size)
		if err != nil {
			return err
		}
		key := ends[0] - size
		oldest, err := sqldb.Column[int64](ctx, tx, `SELECT first_byte FROM dmi_changes ORDER BY first_byte LIMIT 1`)
		if err != nil {
			return err
		}
		if len(oldest) > 0 && key-oldest[0] >= s.maxBytes {
			return errBacklogFull
		}
		rows := make([][]any, len(encoded))
		for i, event := range encoded {
			rows[i], key = []any{key, event}, key+int64(len(event))
		}
		return tx.Insert(ctx, "dmi_changes", "first_byte, event", rows)
	})
}

// claim returns the oldest events. If there are any, no other replica gets them before remove.
func (s changeStore) claim(ctx context.Context) (claimed []storedEvent, err error) {
	oldest, err := sqldb.Column[int64](ctx, s.db, `SELECT first_byte FROM dmi_changes ORDER BY first_byte LIMIT 1`)
	if err != nil || len(oldest) == 0 {
		return nil, err
	}
	if err := s.lease(ctx); err != nil {
		return nil, err
	}
	type row struct {
		key   int64
		event []byte
	}
	rows, err := sqldb.Select(ctx, s.db, func(r *row) []any { return []any{&r.key, &r.event} },
		`SELECT first_byte, event FROM dmi_changes WHERE first_byte < $1 ORDER BY first_byte LIMIT $2`, oldest[0]+bytesPerTurn, eventsPerTurn)
	if err == nil && len(rows) == 0 { // another replica has just published them
		return nil, errors.Join(s.remove(ctx, nil), errLeaseHeld)
	}
	claimed = make([]storedEvent, len(rows))
	for i, r := range rows {
		claimed[i].key, err = r.key, errors.Join(err, json.Unmarshal(r.event, &claimed[i].changeEvent))
	}
	return claimed, err
}

func (s changeStore) lease(ctx context.Context) error {
	if !s.db.Shared() {
		return nil
	}
	return s.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		now := time.Now()
		changed, err := tx.Exec(ctx, `UPDATE dmi_changes_lease SET holder = $1, expires_at = $2 WHERE holder = $1 OR expires_at < $3`,
			s.process, now.Add(publishLease).UnixMilli(), now.UnixMilli())
		if err == nil && changed == 0 {
			return errLeaseHeld
		}
		return err
	})
}

// remove deletes the events that were published, and ends the claim.
func (s changeStore) remove(ctx context.Context, keys []int64) error {
	rows := make([][]any, len(keys))
	for i, key := range keys {
		rows[i] = []any{key}
	}
	return s.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		if err := tx.ExecEach(ctx, `DELETE FROM dmi_changes WHERE first_byte = $1`, rows); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, `UPDATE dmi_changes_lease SET expires_at = 0 WHERE holder = $1`, s.process)
		return err
	})
}
