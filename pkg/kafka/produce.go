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

// A shipment is one request to one leader.
type shipment struct {
	lanes    []*lane
	size     int
	response *sarama.ProduceResponse
	err      error
}

// drain sends batches until each lane is empty or has failed.
func (w *Writer) drain(lanes []*lane) error {
	if w.txn != nil {
		if err := w.enlist(lanes); err != nil {
			return err
		}
	}
	for slices.ContainsFunc(lanes, (*lane).active) {
		shipments := w.load(lanes)
		var leaders sync.WaitGroup
		for leader, s := range shipments {
			leaders.Go(func() { w.ship(leader, s) })
		}
		leaders.Wait()
		for _, s := range shipments {
			for _, l := range s.lanes {
				if err := w.settle(l, s); err != nil {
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

func (w *Writer) load(lanes []*lane) map[*sarama.Broker]*shipment {
	shipments := map[*sarama.Broker]*shipment{}
	for _, l := range lanes {
		if !l.active() {
			continue
		}
		leader, err := w.client.Leader(l.topic, l.partition)
		if err != nil {
			l.failure = err
			continue
		}
		s := cmp.Or(shipments[leader], &shipment{})
		if s.size >= maxRequestBytes {
			continue
		}
		if l.cut(w.batchLimit(l.topic)); l.batchSize > largestRecordBytes {
			l.refuseTooLarge()
		} else {
			l.sent, s.lanes, s.size, shipments[leader] = true, append(s.lanes, l), s.size+l.batchSize, s
		}
	}
	return shipments
}

func (w *Writer) ship(leader *sarama.Broker, s *shipment) {
	request := &sarama.ProduceRequest{Version: 8, RequiredAcks: sarama.WaitForAll, Timeout: produceTimeoutMillis}
	if w.txn != nil {
		request.TransactionalID = &w.txn.id
	}
	for _, l := range s.lanes {
		request.AddBatch(l.topic, l.partition, l.encode(w.identity, w.txn != nil))
	}
	if s.response, s.err = leader.Produce(request); s.err != nil {
		_ = leader.Close()
	}
}

// settle applies the leader's answer to a lane. Its error ends a transaction, or a turn.
func (w *Writer) settle(l *lane, s *shipment) error {
	var block *sarama.ProduceResponseBlock
	if s.response != nil {
		block = s.response.GetBlock(l.topic, l.partition)
	}
	if block == nil {
		l.failure = cmp.Or(s.err, sarama.ErrIncompleteResponse)
		return nil
	}
	switch block.Err {
	case sarama.ErrNoError, sarama.ErrDuplicateSequenceNumber:
		// Sequence numbers wrap around to zero.
		w.identity.sequences[l.place] = (w.identity.sequences[l.place] + int32(l.batch)) & math.MaxInt32
		l.advance(l.batch)
	case sarama.ErrMessageSizeTooLarge, sarama.ErrMessageSetSizeTooLarge:
		if l.batch > 1 {
			w.batchBytes[l.topic] = min(w.batchLimit(l.topic), l.batchSize/2)
		} else {
			l.refuseTooLarge()
		}
	case sarama.ErrInvalidRecord:
		l.suspect(block.Err)
	case sarama.ErrOutOfOrderSequenceNumber, sarama.ErrUnknownProducerID, sarama.ErrInvalidProducerEpoch,
		sarama.ErrProducerFenced, sarama.ErrInvalidProducerIDMapping, sarama.ErrInvalidTxnState:
		if w.txn != nil {
			return fmt.Errorf("writing to %s: %w", l.topic, block.Err)
		}
		if w.identity.fenced {
			return fmt.Errorf("%w: %w", ErrFenced, block.Err)
		}
		w.identity.spent, l.failure = true, block.Err
	default:
		l.failure = block.Err
	}
	return nil
}
