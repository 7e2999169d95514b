package kafka

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/IBM/sarama"
)

// A connection is one sarama producer, which returns each answer to its sender.
type connection struct {
	producer sarama.AsyncProducer
	users    sync.WaitGroup
	readers  sync.WaitGroup
	failed   atomic.Bool
}

// An inFlight travels with a record until the broker has answered.
type inFlight struct {
	index  int
	window *window
	share  int64
	acks   chan<- ack // has room for every answer
}

type ack struct {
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
			message.Metadata.(*inFlight).acknowledge(nil)
		}
	})
	c.readers.Go(func() {
		for failure := range producer.Errors() {
			c.failed.Store(true)
			if f, ours := failure.Msg.Metadata.(*inFlight); ours {
				f.acknowledge(failure.Err)
			}
		}
	})
	return c, nil
}

func (f *inFlight) acknowledge(err error) {
	f.window.release(f.share)
	f.acks <- ack{f.index, err}
}

func (c *connection) submit(ctx context.Context, record Record, f *inFlight) error {
	if err := f.window.acquire(ctx, f.share); err != nil {
		return err
	}
	message := record.message()
	message.Metadata = f
	select {
	case c.producer.Input() <- message:
		return nil
	case <-ctx.Done():
		f.window.release(f.share)
		return ctx.Err()
	}
}

func (c *connection) close() {
	c.users.Wait()
	c.producer.AsyncClose()
	c.readers.Wait()
}
