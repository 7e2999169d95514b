package outbox

import (
	"context"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/sqldb"
)

// Fence is the row with the Kafka producer id that all publishers of a queue share, and its latest
// epoch. Each batch takes the next epoch, and a partition that has seen one refuses all earlier ones.
type Fence struct {
	DB *sqldb.DB
	// Table has the columns lane (the key, which holds Queue), producer_id and turn (the epoch).
	Table, Queue string
}

// next raises the epoch. It calls newProducer where there is no producer id, or its epochs are used up.
func (f Fence) next(ctx context.Context, newProducer func() (kafka.Fence, error)) (kafka.Fence, error) {
	for {
		taken, err := f.change(ctx, `UPDATE `+f.Table+` SET turn = turn + 1 WHERE lane = $1 AND turn < $2`, kafka.LastTurn)
		if err == nil && len(taken) == 0 {
			var first kafka.Fence
			if first, err = newProducer(); err == nil {
				taken, err = f.change(ctx, `
					INSERT INTO `+f.Table+` AS spent (lane, producer_id, turn) VALUES ($1, $2, $3)
					ON CONFLICT (lane) DO UPDATE SET producer_id = $2, turn = $3 WHERE spent.turn >= $4`, first.ProducerID, first.Turn, kafka.LastTurn)
			}
		}
		if err != nil {
			return kafka.Fence{}, err
		}
		if len(taken) > 0 { // or else another replica has just stored a new producer id
			return taken[0], nil
		}
	}
}

// drop forgets a producer id whose latest epoch was refused, as it may be after a move to another cluster.
func (f Fence) drop(ctx context.Context, refused kafka.Fence) error {
	_, err := f.change(ctx, `DELETE FROM `+f.Table+` WHERE lane = $1 AND producer_id = $2 AND turn = $3`, refused.ProducerID, refused.Turn)
	return err
}

func (f Fence) change(ctx context.Context, statement string, args ...any) ([]kafka.Fence, error) {
	return sqldb.Select(ctx, f.DB, func(row *kafka.Fence) []any { return []any{&row.ProducerID, &row.Turn} },
		statement+` RETURNING producer_id, turn`, append([]any{f.Queue}, args...)...)
}
