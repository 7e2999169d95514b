package stack

import (
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"
)

// Group is the name of the stack's consumer group for a purpose.
func (k *Kafka) Group(purpose string) string {
	return k.prefix + "-" + purpose
}

// AwaitStarted waits until the group with a purpose has an offset in each partition of a topic.
func (k *Kafka) AwaitStarted(t testing.TB, purpose, topic string) {
	t.Helper()
	k.Admin(t, func(client sarama.Client, admin sarama.ClusterAdmin) {
		partitions, err := client.Partitions(topic)
		require.NoError(t, err)
		for _, partition := range partitions {
			Await(t, "the "+purpose+" group to start", func() bool {
				offsets, err := admin.ListConsumerGroupOffsets(k.Group(purpose), map[string][]int32{topic: {partition}})
				return err == nil && offsets.GetBlock(topic, partition) != nil && offsets.GetBlock(topic, partition).Offset >= 0
			})
		}
	})
}

// DeleteGroup loses the offsets of the group with a purpose, once its members have left.
func (k *Kafka) DeleteGroup(t testing.TB, purpose string) {
	t.Helper()
	k.Admin(t, func(_ sarama.Client, admin sarama.ClusterAdmin) {
		Await(t, "the "+purpose+" group to be deleted", func() bool { return admin.DeleteConsumerGroup(k.Group(purpose)) == nil })
	})
}
