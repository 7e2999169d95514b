package kafka

import (
	"context"
	"errors"
	"sync"

	"github.com/IBM/sarama"
)

// Start is where a Tail begins.
type Start int64

// The two ends of a topic.
const (
	Oldest = Start(sarama.OffsetOldest)
	Newest = Start(sarama.OffsetNewest)
)

// Tail follows every partition of a topic, outside any group, for tools that
// watch. Once it has returned, no later record is missed. The channel closes
// when ctx ends.
func (c *Cluster) Tail(ctx context.Context, topic string, start Start) (<-chan Record, error) {
	config := c.consumerConfig()
	config.Consumer.Return.Errors = false
	consumer, err := sarama.NewConsumer(c.brokers, config)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	records := make(chan Record, 256)
	var readers sync.WaitGroup
	defer func() {
		go func() {
			defer cancel()
			readers.Wait()
			_ = consumer.Close()
			close(records)
		}()
	}()

	partitions, err := consumer.Partitions(topic)
	if errors.Is(err, sarama.ErrUnknownTopicOrPartition) {
		return nil, topicError(topic, sarama.ErrUnknownTopicOrPartition)
	} else if err != nil {
		return nil, c.unreachable(err)
	}
	for _, partition := range partitions {
		reader, err := consumer.ConsumePartition(topic, partition, int64(start))
		if err != nil {
			cancel()
			return nil, c.unreachable(err)
		}
		context.AfterFunc(ctx, reader.AsyncClose)
		readers.Go(func() {
			for message := range reader.Messages() {
				select {
				case records <- recordOf(message):
				case <-ctx.Done():
				}
			}
		})
	}
	return records, nil
}
