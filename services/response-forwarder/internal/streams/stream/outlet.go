package stream

import (
	"context"
	"fmt"
	"strconv"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/kafka"
)

// An outlet stores the Outputs of one partition, and only then commits their offsets.
type outlet struct {
	claim       *kafka.Claim
	writer      *kafka.Writer
	deadLetters *kafka.DeadLetters
	patience    *kafka.Patience
	exactlyOnce bool
	counters    counters
}

func (o *outlet) deliver(ctx context.Context, out Output) error {
	refusals, err := o.writer.Write(out.Records, o.patience)
	if err != nil {
		return err
	}
	letters := out.Letters
	for _, refusal := range refusals {
		record := &out.Records[refusal.Index]
		letters = append(letters, kafka.DeadLetter{
			Origin:   kafka.Record{Topic: o.claim.Topic, Partition: record.Partition, Offset: record.Offset},
			Outgoing: record, Reason: kafka.Undeliverable, Details: refusal.Cause.Error(),
		})
	}
	if err := o.bury(ctx, letters); err != nil {
		return err
	}
	if !o.exactlyOnce {
		o.claim.Commit(out.Next, strconv.FormatInt(out.Watermark.UnixNano(), 10))
	} else if err := o.writer.Commit(out.Next); err != nil {
		return err
	}
	o.deadLetters.Written(ctx, letters)
	o.counters.add(out, len(out.Records)-len(refusals))
	return nil
}

// bury writes dead letters with the outlet's own writer, so that they are part of its transaction.
func (o *outlet) bury(ctx context.Context, letters []kafka.DeadLetter) error {
	if len(letters) == 0 {
		return nil
	}
	records, err := o.deadLetters.Records(ctx, letters)
	for failures := 1; err != nil; failures++ {
		if !backoff.Outage().Wait(ctx, failures) {
			return err
		}
		records, err = o.deadLetters.Records(ctx, letters)
	}
	refusals, err := o.writer.Write(records, nil)
	if len(refusals) > 0 {
		return fmt.Errorf("writing a dead letter: %w", refusals[0].Cause)
	}
	return err
}
