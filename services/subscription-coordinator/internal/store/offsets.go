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

// pass notes that the origin has its step. Offsets come again in a topic that was
// created again, which has another id, and in a log that has lost its tail, whose
// new records are told from old ones by their time.
func (s *Store) pass(ctx context.Context, tx *sqldb.Tx) error {
	record := s.origin
	if record == nil || record.Time.UnixMilli() <= 0 {
		return nil
	}
	changed, err := tx.Exec(ctx, `
		INSERT INTO subscription_offsets AS handled (topic, topic_partition, last_offset, latest_time, topic_id) VALUES ($1, $2, $3, $5, $6)
		ON CONFLICT (topic, topic_partition) DO UPDATE SET last_offset = $3, topic_id = $6,
			latest_time = CASE WHEN handled.latest_time > $5 THEN handled.latest_time ELSE $5 END
		WHERE handled.last_offset < $3 OR handled.latest_time < $4 OR handled.topic_id NOT IN ('', $6)`,
		record.Topic, record.Partition, record.Offset, record.Time.UnixMilli(), min(record.Time.UnixMilli(), time.Now().UnixMilli()), record.TopicID)
	if err == nil && changed == 0 {
		return ErrHandled
	}
	return err
}
