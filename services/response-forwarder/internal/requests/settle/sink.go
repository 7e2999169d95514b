package settle

import (
	"context"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/service"
)

// TopicSink takes results to clients' topics. The other sink is the ledger, which keeps results as it settles them.
type TopicSink struct {
	Cluster     *kafka.Cluster
	Patience    *kafka.Patience
	DeadLetters *kafka.DeadLetters
}

// deliver returns, for each delivery, why its topic does not take it, or nil, and the letters to write for that.
func (s TopicSink) deliver(ctx context.Context, writer *kafka.Writer, deliveries []Delivery) (refusals []error, letters []kafka.DeadLetter, err error) {
	defer service.Watchdog(ctx, "delivering results", service.StallAfter)()
	records := make([]kafka.Record, len(deliveries))
	for i := range deliveries {
		records[i] = deliveries[i].Record
	}
	refused, err := writer.Write(records, s.Patience)
	if err != nil {
		return nil, nil, err
	}
	refusals = make([]error, len(deliveries))
	for _, refusal := range refused {
		i := refusal.Index
		refusals[i] = refusal.Cause
		letters = append(letters, kafka.DeadLetter{Origin: deliveries[i].Origin, Outgoing: &records[i], Reason: kafka.Undeliverable, Details: refusal.Cause.Error()})
	}
	return refusals, letters, nil
}
