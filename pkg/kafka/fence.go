package kafka

import (
	"errors"
	"math"
)

// ErrFenced means that the broker does not take a Fence: a later one has been used, or it knows no such producer.
var ErrFenced = errors.New("the broker refuses the fence")

// Fence is one turn of writers that take turns. Once a partition has a record of
// one turn, the broker refuses it any of an earlier turn, such as those of a
// process that was frozen. Unlike a transactional id, it needs no permission.
type Fence struct {
	ProducerID int64
	Turn       int
}

// LastTurn is the highest that Kafka's producer epoch can count.
const LastTurn = math.MaxInt16 - 1

// NewFence returns the first turn of a new series. It rides out outages.
func (w *Writer) NewFence() (Fence, error) {
	w.identity = nil
	if err := w.retry("connecting", w.prepare); err != nil {
		return Fence{}, err
	}
	return Fence{w.identity.id, int(w.identity.epoch)}, nil
}

// WriteInTurn is Write. Each turn can be used once.
func (w *Writer) WriteInTurn(fence Fence, records []Record) ([]Refusal, error) {
	w.identity = &identity{id: fence.ProducerID, epoch: int16(fence.Turn), sequences: map[topicPartition]int32{}, fenced: true}
	return w.Write(records, nil)
}
