package kafka

import (
	"context"
	"time"

	"example.com/ncmp/pkg/backoff"
)

// Deliver writes to clients' topics. It waits out an outage, and returns for
// each record nil, or why it is undeliverable.
func (p *Producer) Deliver(ctx context.Context, records []Record, patience *Patience) ([]error, error) {
	refusals, pending := make([]error, len(records)), make([]int, len(records))
	for i := range pending {
		pending[i] = i
	}
	for failures := 1; ; failures++ {
		if pending = p.tryDelivery(ctx, records, pending, refusals, patience); len(pending) == 0 {
			return refusals, nil
		}
		if !(backoff.Policy{Min: 50 * time.Millisecond, Max: time.Second}).Wait(ctx, failures) {
			return nil, ctx.Err()
		}
	}
}

func (p *Producer) tryDelivery(ctx context.Context, records []Record, pending []int, refusals []error, patience *Patience) (again []int) {
	sent := make([]Record, len(pending))
	for i, index := range pending {
		sent[i] = records[index]
	}
	givenUp := map[topicPartition]bool{} // asked once for each, since that probes the broker
	for i, err := range p.Send(ctx, sent...) {
		at := p.destination(sent[i])
		if err == nil {
			patience.succeeded(at)
			continue
		}
		if _, asked := givenUp[at]; !asked && !Permanent(err) {
			givenUp[at] = patience.exhausted(ctx, at, err)
		}
		if Permanent(err) || givenUp[at] {
			refusals[pending[i]] = err
		} else {
			again = append(again, pending[i])
		}
	}
	return again
}

// destination tells partitions apart, so that successes on the others do not hide one that keeps failing.
func (p *Producer) destination(record Record) topicPartition {
	info, _ := p.catalog.LastKnown(record.Topic)
	switch {
	case info.Partitions == 0, record.Key == nil && !record.Pinned:
		return topicPartition{record.Topic, unknownPartition}
	case record.Pinned:
		return topicPartition{record.Topic, record.Partition}
	}
	return topicPartition{record.Topic, new(placer).partitionOf(record.Key, int32(info.Partitions))}
}
