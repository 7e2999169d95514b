package settle

import (
	"context"

	"example.com/ncmp/pkg/kafka"
)

// TopicSink takes results to clients' topics. The other sink is the ledger, which keeps results as it settles them.
type TopicSink struct {
	// Clients writes to clients' topics, and to nothing else.
	Clients     *kafka.Producer
	Patience    *kafka.Patience
	DeadLetters *kafka.DeadLetters
}

// deliver returns, for each delivery, why it has gone to the dead letters, or nil.
func (s TopicSink) deliver(ctx context.Context, deliveries []Delivery) (refusals []error, err error) {
	records := make([]kafka.Record, len(deliveries))
	for i, delivery := range deliveries {
		records[i] = delivery.Record
	}
	if refusals, err = s.Clients.Deliver(ctx, records, s.Patience); err != nil {
		return refusals, err
	}
	var letters []kafka.DeadLetter
	for i, refusal := range refusals {
		if refusal != nil {
			letters = append(letters, kafka.DeadLetter{Origin: deliveries[i].Origin, Outgoing: &records[i], Reason: kafka.Undeliverable, Details: refusal.Error()})
		}
	}
	return refusals, s.DeadLetters.Write(ctx, letters...)
}
