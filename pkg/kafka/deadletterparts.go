package kafka

import (
	"context"

	"github.com/rs/zerolog"
)

// Records returns letters as records, for a caller that writes them itself, as
// in a transaction. It calls Written once they are stored.
func (d *DeadLetters) Records(ctx context.Context, letters []DeadLetter) ([]Record, error) {
	info, err := d.producer.catalog.Describe(ctx, d.topic)
	if err != nil {
		return nil, err
	}
	records := make([]Record, len(letters))
	for i, letter := range letters {
		records[i] = letter.record(d.topic, info.MaxRecordBytes)
	}
	return records, nil
}

// Written counts and logs letters that are stored.
func (d *DeadLetters) Written(ctx context.Context, letters []DeadLetter) {
	if len(letters) == 0 {
		return
	}
	for _, letter := range letters {
		d.written.WithLabelValues(string(letter.Reason)).Inc()
	}
	first := letters[0]
	zerolog.Ctx(ctx).Warn().Int("records", len(letters)).Str("reason", string(first.Reason)).Str("details", first.Details).
		Str("topic", first.Origin.Topic).Int32("partition", first.Origin.Partition).Int64("offset", first.Origin.Offset).
		Msg("dead-lettered")
}
