package stream

import (
	"context"
	"fmt"
	"strconv"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/kafka"
)

// A sink stores the Outputs of one partition, and only then commits their offsets.
type sink struct {
	claim       *kafka.Claim
	writer      *kafka.Writer
	deadLetters *kafka.DeadLetters
	patience    *kafka.Patience
	exactlyOnce bool
	counters    counters
}

func (s *sink) deliver(ctx context.Context, out Output) error {
	refusals, err := s.writer.Write(out.Records, s.patience)
	if err != nil {
		return err
	}
	letters := out.Letters
	for _, refusal := range refusals {
		record := &out.Records[refusal.Index]
		letters = append(letters, kafka.DeadLetter{
			Origin:   kafka.Record{Topic: s.claim.Topic, Partition: record.Partition, Offset: record.Offset},
			Outgoing: record, Reason: kafka.Undeliverable, Details: refusal.Cause.Error(),
		})
	}
	if err := s.writeDeadLetters(ctx, letters); err != nil {
		return err
	}
	if !s.exactlyOnce {
		s.claim.Commit(out.Next, strconv.FormatInt(out.Watermark.UnixNano(), 10))
	} else if err := s.writer.Commit(out.Next); err != nil {
		return err
	}
	s.deadLetters.Written(ctx, letters)
	s.counters.add(out, len(out.Records)-len(refusals))
	return nil
}

// writeDeadLetters writes dead letters with the sink's own writer, so that they are part of its transaction.
func (s *sink) writeDeadLetters(ctx context.Context, letters []kafka.DeadLetter) error {
	if len(letters) == 0 {
		return nil
	}
	records, err := s.deadLetters.Records(ctx, letters)
	for failures := 1; err != nil; failures++ {
		if !backoff.Outage().Wait(ctx, failures) {
			return err
		}
		records, err = s.deadLetters.Records(ctx, letters)
	}
	refusals, err := s.writer.Write(records, nil)
	if len(refusals) > 0 {
		return fmt.Errorf("writing a dead letter: %w", refusals[0].Cause)
	}
	return err
}
