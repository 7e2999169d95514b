package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/IBM/sarama"
	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/backoff"
)

// Writer writes records strictly in order, acknowledged by all in-sync
// replicas. sarama's producers cannot: once one gives up on a record, it sends
// those behind it. A Writer has one batch in flight for each partition, and
// sends the next only when that one is stored. It is for one goroutine.
type Writer struct {
	ctx     context.Context
	cluster *Cluster
	client  sarama.Client
	txn     *transaction // nil without transactions

	// identity lets the broker recognise a batch that is sent again.
	identity *identity
	// batchBytes holds the topics that have refused a batch of the usual size.
	batchBytes map[string]int
}

type identity struct {
	id        int64
	epoch     int16
	sequences map[topicPartition]int32
	// abandoned is set once a batch is given up. If it was stored after all, the
	// broker would take the next one for a copy of it.
	abandoned bool
	// fenced is set for that of a Fence, which no other may replace.
	fenced bool
}

type topicPartition struct {
	topic     string
	partition int32
}

// Refusal is a record that was not written, and will not be.
type Refusal struct {
	Index int
	Cause error
}

// NewWriter returns a Writer that connects on first use, and works until ctx ends.
func (c *Cluster) NewWriter(ctx context.Context) *Writer {
	return &Writer{ctx: ctx, cluster: c, batchBytes: map[string]int{}}
}

// Write rides out outages, and returns once each record is stored or refused.
// A record goes where the Java client would put its key. One without a key goes
// to its Partition, modulo the topic's count. Without patience it waits for a
// failing topic for ever. After an error the Writer can only be closed.
func (w *Writer) Write(records []Record, patience *Patience) ([]Refusal, error) {
	pending := make([]int, len(records))
	for i := range pending {
		pending[i] = i
	}
	var refusals []Refusal
	for failures := 1; len(pending) > 0; failures++ {
		if err := w.retry("connecting", w.prepare); err != nil {
			return nil, err
		}
		queues := w.plan(records, pending)
		if err := w.drain(queues); err != nil {
			return nil, err
		}
		pending = nil
		var failed *partitionQueue
		for _, q := range queues {
			switch {
			case q.failure == nil:
				patience.succeeded(q.topicPartition)
			case patience.exhausted(w.ctx, q.topicPartition, w.diagnose(q)):
				w.identity.abandoned = w.identity.abandoned || q.sent
				q.refuse(len(q.pending), q.failure)
			default:
				pending, failed = append(pending, q.pending...), q
			}
			refusals = append(refusals, q.refusals...)
		}
		if failed != nil && !w.pause("writing to "+failed.topic, failed.failure, failures) {
			return nil, errors.Join(w.ctx.Err(), failed.failure)
		}
		slices.Sort(pending)
	}
	return refusals, nil
}

// diagnose learns where a failed queue's leader is now, and returns the failure's cause.
func (w *Writer) diagnose(q *partitionQueue) error {
	if q.partition != unknownPartition {
		err := w.client.RefreshMetadata(q.topic)
		// A broker that has just started may not know a partition. Only the metadata says that a topic is gone.
		if err == nil && !errors.Is(q.failure, sarama.ErrTopicAuthorizationFailed) {
			return q.failure
		}
		q.failure = cmp.Or(err, q.failure)
	}
	if code, answered := errors.AsType[sarama.KError](q.failure); answered {
		q.failure = topicError(q.topic, code)
	}
	return q.failure
}

// prepare makes sure of a connection and an identity.
func (w *Writer) prepare() error {
	if w.client == nil {
		client, err := sarama.NewClient(w.cluster.brokers, w.cluster.dialWithin(w.ctx, w.cluster.baseConfig()))
		if err != nil {
			return w.cluster.unreachable(err)
		}
		w.client = client
	}
	if w.identity != nil && (!w.identity.abandoned || w.txn != nil && w.txn.open) {
		return nil
	}
	if w.txn != nil {
		return call(w.txnCoordinator, w.identify)
	}
	err := sarama.ErrOutOfBrokers
	if broker := w.client.LeastLoadedBroker(); broker != nil {
		err = w.identify(broker)
	}
	if err != nil {
		// A new client starts from another of the bootstrap addresses.
		_ = w.client.Close()
		w.client = nil
	}
	return err
}

func (w *Writer) identify(broker *sarama.Broker) error {
	request := &sarama.InitProducerIDRequest{Version: 4, ProducerID: -1, ProducerEpoch: -1}
	if w.txn != nil {
		request.TransactionalID, request.TransactionTimeout = &w.txn.id, transactionTimeout
	}
	response, err := broker.InitProducerID(request)
	if err != nil {
		return err
	}
	if response.Err == sarama.ErrNoError {
		w.identity = &identity{id: response.ProducerID, epoch: response.ProducerEpoch, sequences: map[topicPartition]int32{}}
	}
	return errorOf(response.Err)
}

// call makes one request, and after a failure has the broker found anew.
func call(find func(refresh bool) (*sarama.Broker, error), request func(*sarama.Broker) error) error {
	broker, err := find(false)
	if err != nil {
		return err
	}
	if err = request(broker); err == nil || errors.Is(err, sarama.ErrConcurrentTransactions) {
		return err
	}
	if _, answered := errors.AsType[sarama.KError](err); !answered {
		_ = broker.Close()
	}
	_, _ = find(true)
	return err
}

// retry repeats a step for as long as its failure may pass.
func (w *Writer) retry(activity string, step func() error) error {
	for failures := 1; ; failures++ {
		err := step()
		if err == nil {
			return nil
		}
		if !retriable(err) || !w.pause(activity, err, failures) {
			return fmt.Errorf("%s: %w", activity, err)
		}
	}
}

// retriable tells an outage, or a coordinator that is moving or busy, from a verdict.
func retriable(err error) bool {
	switch code, answered := errors.AsType[sarama.KError](err); code {
	case sarama.ErrConcurrentTransactions, sarama.ErrOffsetsLoadInProgress, sarama.ErrRequestTimedOut,
		sarama.ErrConsumerCoordinatorNotAvailable, sarama.ErrNotCoordinatorForConsumer:
		return true
	default:
		return !answered
	}
}

// pause starts short, because a transaction has to wait a moment for the one before it.
func (w *Writer) pause(activity string, cause error, failures int) bool {
	const quietAtFirst, thenEvery = 9, 15
	if failures%thenEvery == quietAtFirst {
		zerolog.Ctx(w.ctx).Warn().Err(cause).Str("activity", activity).Msg("failing; will keep trying")
	}
	return backoff.Policy{Min: 2 * time.Millisecond, Max: time.Second}.Wait(w.ctx, failures)
}

// Close aborts a transaction that is open, and disconnects.
func (w *Writer) Close() error {
	if w.client == nil {
		return nil
	}
	if w.txn != nil && w.txn.open {
		_ = w.endTransaction(false) // or else its timeout does, or the partition's next owner
	}
	return w.client.Close()
}
