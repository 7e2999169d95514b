package store

import (
	"context"
	"errors"
	"time"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/sqldb"
)

// ErrHandled means that a request's record has had its step already.
var ErrHandled = errors.New("the record has been handled")

// Handling returns a Store that takes one step for a record, and none once a
// later record of its partition has had one. A replica that wakes with an old
// create in hand must not bring back a subscription that was deleted since.
func (s *Store) Handling(record kafka.Record) *Store {
	return &Store{db: s.db, origin: &record}
}

// pass notes that the origin has its step. A topic that was made anew counts
// from zero again, and its records are told from old ones by their time.
func (s *Store) pass(ctx context.Context, tx *sqldb.Tx) error {
	record := s.origin
	if record == nil || record.Time.UnixMilli() <= 0 {
		return nil
	}
	changed, err := tx.Exec(ctx, `
		INSERT INTO subscription_offsets AS handled (topic, topic_partition, last_offset, latest_time) VALUES ($1, $2, $3, $5)
		ON CONFLICT (topic, topic_partition) DO UPDATE SET last_offset = $3,
			latest_time = CASE WHEN handled.latest_time > $5 THEN handled.latest_time ELSE $5 END
		WHERE handled.last_offset < $3 OR handled.latest_time < $4`,
		record.Topic, record.Partition, record.Offset, record.Time.UnixMilli(), min(record.Time.UnixMilli(), time.Now().UnixMilli()))
	if err == nil && changed == 0 {
		return ErrHandled
	}
	return err
}

// NextTurn returns a lane's fence, for letters that are read after it. create starts a series where there is none.
func (s *Store) NextTurn(ctx context.Context, lane string, create func() (kafka.Fence, error)) (kafka.Fence, error) {
	next := func(query string, args ...any) (fences []kafka.Fence, err error) {
		err = s.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) (err error) {
			fences, err = sqldb.Select(ctx, tx, func(f *kafka.Fence) []any { return []any{&f.ProducerID, &f.Turn} }, query+` RETURNING producer_id, turn`, args...)
			return err
		})
		return fences, err
	}
	for {
		fences, err := next(`UPDATE subscription_fences SET turn = turn + 1 WHERE lane = $1 AND turn < $2`, lane, kafka.LastTurn)
		if err == nil && len(fences) == 0 {
			var first kafka.Fence
			if first, err = create(); err == nil {
				fences, err = next(`
					INSERT INTO subscription_fences AS spent (lane, producer_id, turn) VALUES ($1, $2, $3)
					ON CONFLICT (lane) DO UPDATE SET producer_id = $2, turn = $3 WHERE spent.turn >= $4`, lane, first.ProducerID, first.Turn, kafka.LastTurn)
			}
		}
		if err != nil {
			return kafka.Fence{}, err
		}
		if len(fences) > 0 { // or else another replica has just started the series
			return fences[0], nil
		}
	}
}

// DropFence ends a series whose latest turn the broker has refused, as another cluster may.
func (s *Store) DropFence(ctx context.Context, lane string, refused kafka.Fence) error {
	return s.db.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		_, err := tx.Exec(ctx, `DELETE FROM subscription_fences WHERE lane = $1 AND producer_id = $2 AND turn = $3`, lane, refused.ProducerID, refused.Turn)
		return err
	})
}
