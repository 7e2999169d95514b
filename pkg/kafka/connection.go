package kafka

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/IBM/sarama"
	"golang.org/x/sync/semaphore"
)

// A connection is one sarama producer, which returns each answer to its sender.
type connection struct {
	producer sarama.AsyncProducer
	users    sync.WaitGroup
	readers  sync.WaitGroup
	failed   atomic.Bool
}

// A ticket travels with a record until the broker has answered.
type ticket struct {
	index    int
	window   *semaphore.Weighted
	share    int64
	receipts chan<- receipt // has room for every answer
}

type receipt struct {
	index int
	err   error
}

func (c *Cluster) producerConfig() *sarama.Config {
	config := c.baseConfig()
	config.Net.MaxOpenRequests = 1
	config.Producer.Idempotent = true
	config.Producer.RequiredAcks = sarama.WaitForAll
	config.Producer.Partitioner = newPartitioner
	config.Producer.MaxMessageBytes = largestRecordBytes
	config.Producer.Return.Successes = true
	// These retries mend a lost connection without duplicates. They must not
	// pause: in an outage sarama would sleep once for every waiting record.
	config.Producer.Retry.Max, config.Producer.Retry.Backoff = 5, 0
	return config
}

func dialProducer(cluster *Cluster) (*connection, error) {
	producer, err := sarama.NewAsyncProducer(cluster.brokers, cluster.producerConfig())
	if err != nil {
		return nil, err
	}
	c := &connection{producer: producer}
	c.readers.Go(func() {
		for message := range producer.Successes() {
			message.Metadata.(*ticket).redeem(nil)
		}
	})
	c.readers.Go(func() {
		for failure := range producer.Errors() {
			c.failed.Store(true)
			if t, ours := failure.Msg.Metadata.(*ticket); ours {
				t.redeem(failure.Err)
			}
		}
	})
	return c, nil
}

func (t *ticket) redeem(err error) {
	t.window.Release(t.share)
	t.receipts <- receipt{t.index, err}
}

func (c *connection) submit(ctx context.Context, record Record, t *ticket) error {
	if err := t.window.Acquire(ctx, t.share); err != nil {
		return err
	}
	message := record.message()
	message.Metadata = t
	select {
	case c.producer.Input() <- message:
		return nil
	case <-ctx.Done():
		t.window.Release(t.share)
		return ctx.Err()
	}
}

func (c *connection) close() {
	c.users.Wait()
	c.producer.AsyncClose()
	c.readers.Wait()
}
