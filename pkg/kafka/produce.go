package kafka

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/IBM/sarama"
)

const (
	// maxRequestBytes is where a request takes no further partition's batch.
	maxRequestBytes = 8 << 20
	// produceTimeoutMillis is how long a leader may wait for its replicas.
	produceTimeoutMillis = 10_000
)

// A produceCall is one request to one leader.
type produceCall struct {
	queues   []*partitionQueue
	size     int
	response *sarama.ProduceResponse
	err      error
}

// drain sends batches until each queue is empty or has failed.
func (w *Writer) drain(queues []*partitionQueue) error {
	if w.txn != nil {
		if err := w.addPartitions(queues); err != nil {
			return err
		}
	}
	for slices.ContainsFunc(queues, (*partitionQueue).active) {
		calls := w.groupByLeader(queues)
		var leaders sync.WaitGroup
		for leader, c := range calls {
			if len(calls) == 1 {
				w.produce(leader, c) // a new goroutine would first have to grow its stack
			} else {
				leaders.Go(func() { w.produce(leader, c) })
			}
		}
		leaders.Wait()
		for _, c := range calls {
			for _, q := range c.queues {
				if err := w.settle(q, c); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (w *Writer) batchLimit(topic string) int {
	return cmp.Or(w.batchBytes[topic], defaultMaxRecordBytes)
}

func (w *Writer) groupByLeader(queues []*partitionQueue) map[*sarama.Broker]*produceCall {
	calls := map[*sarama.Broker]*produceCall{}
	for _, q := range queues {
		if !q.active() {
			continue
		}
		leader, err := w.client.Leader(q.topic, q.partition)
		if err != nil {
			q.failure = err
			continue
		}
		c := cmp.Or(calls[leader], &produceCall{})
		if c.size >= maxRequestBytes {
			continue
		}
		if q.cut(w.batchLimit(q.topic)); q.batchSize > largestRecordBytes {
			q.refuseTooLarge()
		} else {
			q.sent, c.queues, c.size, calls[leader] = true, append(c.queues, q), c.size+q.batchSize, c
		}
	}
	return calls
}

func (w *Writer) produce(leader *sarama.Broker, c *produceCall) {
	request := &sarama.ProduceRequest{Version: 8, RequiredAcks: sarama.WaitForAll, Timeout: produceTimeoutMillis}
	if w.txn != nil {
		request.TransactionalID = &w.txn.id
	}
	for _, q := range c.queues {
		memory := batchMemories.Get().(*batchMemory)
		defer memory.release()
		request.AddBatch(q.topic, q.partition, q.encode(memory, w.identity, w.txn != nil))
	}
	if c.response, c.err = leader.Produce(request); c.err != nil {
		_ = leader.Close()
	}
}

// settle applies the leader's answer to a queue. Its error ends a transaction, or a turn.
func (w *Writer) settle(q *partitionQueue, c *produceCall) error {
	var block *sarama.ProduceResponseBlock
	if c.response != nil {
		block = c.response.GetBlock(q.topic, q.partition)
	}
	if block == nil {
		q.failure = cmp.Or(c.err, sarama.ErrIncompleteResponse)
		return nil
	}
	switch block.Err {
	case sarama.ErrNoError, sarama.ErrDuplicateSequenceNumber:
		// Sequence numbers wrap around to zero.
		w.identity.sequences[q.topicPartition] = (w.identity.sequences[q.topicPartition] + int32(q.batch)) & math.MaxInt32
		q.advance(q.batch)
	case sarama.ErrMessageSizeTooLarge, sarama.ErrMessageSetSizeTooLarge:
		if q.batch > 1 {
			w.batchBytes[q.topic] = min(w.batchLimit(q.topic), q.batchSize/2)
		} else {
			q.refuseTooLarge()
		}
	case sarama.ErrInvalidRecord:
		q.suspect(block.Err)
	case sarama.ErrOutOfOrderSequenceNumber, sarama.ErrUnknownProducerID, sarama.ErrInvalidProducerEpoch,
		sarama.ErrProducerFenced, sarama.ErrInvalidProducerIDMapping, sarama.ErrInvalidTxnState:
		if w.txn != nil {
			return fmt.Errorf("writing to %s: %w", q.topic, block.Err)
		}
		if w.identity.fenced {
			return fmt.Errorf("%w: %w", ErrFenced, block.Err)
		}
		w.identity.abandoned, q.failure = true, block.Err
	default:
		q.failure = block.Err
	}
	return nil
}
