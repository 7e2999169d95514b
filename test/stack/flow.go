package stack

import (
	"context"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/kafka"
)

// Feed returns a function that writes records in order, and is quick with many.
func (k *Kafka) Feed(t testing.TB) func(...kafka.Record) {
	ctx, cancel := context.WithTimeout(context.Background(), 4*Patience)
	writer := k.cluster.NewWriter(ctx)
	t.Cleanup(func() {
		cancel()
		_ = writer.Close()
	})
	return func(records ...kafka.Record) {
		refusals, err := writer.Write(records, nil)
		require.NoError(t, err)
		require.Empty(t, refusals)
	}
}

// Watch shows visit a topic's records, one at a time, from its start until the test ends.
func (k *Kafka) Watch(t testing.TB, topic string, visit func(kafka.Record)) {
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(cancel)
	var records <-chan kafka.Record
	Await(t, "the partitions of "+topic, func() bool {
		var err error
		records, err = k.cluster.Tail(ctx, topic, kafka.Oldest)
		return err == nil
	})
	go func() {
		for record := range records {
			visit(record)
		}
	}()
}

// AwaitMembers waits until the group with a purpose has shared its partitions among so many processes.
func (k *Kafka) AwaitMembers(t testing.TB, purpose string, members int) {
	t.Helper()
	k.Admin(t, func(_ sarama.Client, admin sarama.ClusterAdmin) {
		Await(t, "the members of the "+purpose+" group", func() bool {
			groups, err := admin.DescribeConsumerGroups([]string{k.prefix + "-" + purpose})
			return err == nil && len(groups) == 1 && groups[0].State == "Stable" && len(groups[0].Members) == members
		})
	})
}

// Delete removes topics, and waits until the broker has forgotten them.
func (k *Kafka) Delete(t testing.TB, topics ...string) {
	k.Admin(t, func(_ sarama.Client, admin sarama.ClusterAdmin) {
		for _, topic := range topics {
			require.NoError(t, admin.DeleteTopic(topic))
			Await(t, "the end of "+topic, func() bool {
				found, err := admin.DescribeTopics([]string{topic})
				return err == nil && found[0].Err == sarama.ErrUnknownTopicOrPartition
			})
		}
	})
}

// Create makes a topic of a given name.
func (k *Kafka) Create(t testing.TB, spec kafka.TopicSpec) {
	k.ensure(t, spec)
}

// First waits until a topic has n records, and returns those.
func (topic *Topic) First(t testing.TB, n int) []kafka.Record {
	t.Helper()
	awaitCount(t, n, "records on "+topic.Name, func() int { return len(topic.Records()) })
	return topic.Records()[:n]
}
