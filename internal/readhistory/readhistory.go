// Package readhistory keeps a service's kafka.ReadHistory in its database, so
// that it notices a topic that was created again while it was down.
package readhistory

import (
	"context"

	"example.com/ncmp/pkg/sqldb"
)

// Table is a kafka.ReadHistory. A migration of the service creates it, with the
// primary key (consumer_group, topic, topic_partition) and the column topic_id.
type Table struct {
	DB   *sqldb.DB
	Name string
}

// Load implements kafka.ReadHistory.
func (t Table) Load(ctx context.Context, group, topic string) (map[int32]string, error) {
	type row struct {
		partition int32
		topicID   string
	}
	ids := map[int32]string{}
	err := sqldb.Each(ctx, t.DB, func(r *row) []any { return []any{&r.partition, &r.topicID} }, func(r *row) { ids[r.partition] = r.topicID },
		`SELECT topic_partition, topic_id FROM `+t.Name+` WHERE consumer_group = $1 AND topic = $2`, group, topic)
	return ids, err
}

// Save implements kafka.ReadHistory.
func (t Table) Save(ctx context.Context, group, topic string, partition int32, topicID string) error {
	return t.DB.Tx(ctx, func(ctx context.Context, tx *sqldb.Tx) error {
		_, err := tx.Exec(ctx, `
			INSERT INTO `+t.Name+` AS saved (consumer_group, topic, topic_partition, topic_id) VALUES ($1, $2, $3, $4)
			ON CONFLICT (consumer_group, topic, topic_partition) DO UPDATE SET topic_id = $4 WHERE saved.topic_id <> $4`,
			group, topic, partition, topicID)
		return err
	})
}
