package load

import (
	"context"
	"fmt"
	"time"

	"github.com/IBM/sarama"
)

// KafkaConfig is that of a careful client: acknowledged by all, idempotent, and partitioned as Java does.
func KafkaConfig() *sarama.Config {
	config := sarama.NewConfig()
	config.Version = sarama.V3_6_0_0
	config.Metadata.Full = false
	config.Net.MaxOpenRequests = 1
	config.Producer.Idempotent, config.Producer.RequiredAcks = true, sarama.WaitForAll
	config.Producer.Partitioner = sarama.NewMurmur2Partitioner
	config.Producer.MaxMessageBytes = 1_000_000
	config.Consumer.IsolationLevel = sarama.ReadCommitted
	return config
}

// follow shows visit each record that a topic gets from now on, from a goroutine per partition, until ctx ends.
func follow(ctx context.Context, brokers []string, topic string, visit func(*sarama.ConsumerMessage)) error {
	config := KafkaConfig()
	config.Consumer.MaxProcessingTime = time.Second
	consumer, err := sarama.NewConsumer(brokers, config)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = consumer.Close() })
	partitions, err := consumer.Partitions(topic)
	if err != nil {
		return fmt.Errorf("%s: %w", topic, err)
	}
	for _, partition := range partitions {
		reader, err := consumer.ConsumePartition(topic, partition, sarama.OffsetNewest)
		if err != nil {
			return fmt.Errorf("%s: %w", topic, err)
		}
		context.AfterFunc(ctx, reader.AsyncClose)
		go func() {
			for message := range reader.Messages() {
				visit(message)
			}
		}()
	}
	return nil
}

// Header returns the value of a record's header, or "".
func Header(message *sarama.ConsumerMessage, key string) string {
	for _, h := range message.Headers {
		if string(h.Key) == key {
			return string(h.Value)
		}
	}
	return ""
}
