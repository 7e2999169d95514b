package stack

import (
	"context"
	"crypto/rand"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/kafka"
)

// Kafka is a test's own connection to a stack's broker.
type Kafka struct {
	Address string

	prefix   string
	cluster  *kafka.Cluster
	catalog  *kafka.Catalog
	producer *kafka.Producer
}

func (s *Stack) startKafka(own bool) {
	address := os.Getenv("NCMP_TEST_KAFKA")
	if own || address == "" {
		address = FreeAddress()
		_, port, _ := net.SplitHostPort(address)
		s.Broker = NewProcess(s.t, "ncmpctl", nil, "broker", "--dir", s.t.TempDir(), "--port", port).Start()
	}
	s.Kafka = ConnectKafka(s.t, address, s.prefix)
	var creating sync.WaitGroup
	for _, spec := range s.Topics.Specs() {
		creating.Go(func() { s.Kafka.ensure(s.t, spec) })
	}
	creating.Wait()
}

// ConnectKafka connects lazily. Topics that it makes, and the groups that it asks about, start with prefix.
func ConnectKafka(t testing.TB, address, prefix string) *Kafka {
	cluster, err := kafka.NewCluster(kafka.Settings{Brokers: []string{address}, Protocol: "PLAINTEXT", SessionTimeout: 10 * time.Second}, "test", zerolog.Nop())
	require.NoError(t, err)
	k := &Kafka{Address: address, prefix: prefix, cluster: cluster, catalog: cluster.NewCatalog()}
	k.producer = cluster.NewProducer(k.catalog)
	t.Cleanup(func() {
		_ = k.producer.Close()
		_ = k.catalog.Close()
	})
	return k
}

func (k *Kafka) ensure(t testing.TB, spec kafka.TopicSpec) {
	catalog := k.cluster.NewCatalog()
	defer catalog.Close()
	var err error
	for deadline := time.Now().Add(Patience); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if _, err = catalog.Ensure(context.Background(), spec); err == nil {
			return
		}
	}
	t.Errorf("cannot create %s: %v", spec.Name, err)
}

// NewTopic creates a client's topic, and follows it.
func (k *Kafka) NewTopic(t testing.TB) *Topic {
	return k.NewTopicLike(t, kafka.TopicSpec{})
}

// NewTopicLike is NewTopic with a size limit or a number of partitions.
func (k *Kafka) NewTopicLike(t testing.TB, spec kafka.TopicSpec) *Topic {
	spec.Name = k.prefix + ".client-" + strings.ToLower(rand.Text()[:8])
	k.ensure(t, spec)
	return k.Follow(t, spec.Name)
}

// NewUnreadTopic is NewTopic for results that are too large for a test to hold. It goes when the test ends.
func (k *Kafka) NewUnreadTopic(t testing.TB) *Topic {
	name := k.prefix + ".unread-" + strings.ToLower(rand.Text()[:8])
	k.ensure(t, kafka.TopicSpec{Name: name})
	t.Cleanup(func() { k.Delete(t, name) })
	return &Topic{Name: name}
}

// Publish writes records, and waits for the broker to take them.
func (k *Kafka) Publish(t testing.TB, records ...kafka.Record) {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	require.NoError(t, k.producer.Publish(ctx, records...))
}

// Admin runs calls on a connection of their own.
func (k *Kafka) Admin(t testing.TB, calls func(sarama.Client, sarama.ClusterAdmin)) {
	config := sarama.NewConfig()
	config.Metadata.Full = false
	client, err := sarama.NewClient([]string{k.Address}, config)
	require.NoError(t, err)
	admin, err := sarama.NewClusterAdminFromClient(client)
	require.NoError(t, err)
	defer admin.Close()
	calls(client, admin)
}

// endOffsets leaves out the partitions that are empty.
func endOffsets(t testing.TB, client sarama.Client, topic string) map[int32]int64 {
	partitions, err := client.Partitions(topic)
	require.NoError(t, err)
	ends := map[int32]int64{}
	for _, partition := range partitions {
		end, err := client.GetOffset(topic, partition, sarama.OffsetNewest)
		require.NoError(t, err)
		if end > 0 {
			ends[partition] = end
		}
	}
	return ends
}

// AwaitCommitted waits until the group with a purpose has handled all that a topic holds now.
func (k *Kafka) AwaitCommitted(t testing.TB, purpose, topic string) {
	t.Helper()
	k.Admin(t, func(client sarama.Client, admin sarama.ClusterAdmin) {
		for partition, end := range endOffsets(t, client, topic) {
			Await(t, "the "+purpose+" group to catch up", func() bool {
				offsets, err := admin.ListConsumerGroupOffsets(k.prefix+"-"+purpose, map[string][]int32{topic: {partition}})
				return err == nil && offsets.GetBlock(topic, partition) != nil && offsets.GetBlock(topic, partition).Offset >= end
			})
		}
	})
}

// Topic holds every record of a topic, as a client has read them so far.
type Topic struct {
	Name string

	kafka   *Kafka
	mu      sync.Mutex
	records []kafka.Record
}

// Follow reads a topic from its start until the test ends.
func (k *Kafka) Follow(t testing.TB, name string) *Topic {
	topic := &Topic{Name: name, kafka: k}
	k.Watch(t, name, func(record kafka.Record) {
		topic.mu.Lock()
		defer topic.mu.Unlock()
		topic.records = append(topic.records, record)
	})
	return topic
}

// Records returns those that have arrived.
func (topic *Topic) Records() []kafka.Record {
	topic.mu.Lock()
	defer topic.mu.Unlock()
	return slices.Clip(topic.records)
}

// Await returns the first record that matches.
func (topic *Topic) Await(t testing.TB, matches func(kafka.Record) bool) kafka.Record {
	t.Helper()
	next := 0
	Await(t, "a record on "+topic.Name, func() bool {
		records := topic.Records()
		for next < len(records) && !matches(records[next]) {
			next++
		}
		return next < len(records)
	})
	return topic.Records()[next]
}

// All returns every record that the broker holds now, in a topic without transactions.
func (topic *Topic) All(t testing.TB) []kafka.Record {
	t.Helper()
	topic.kafka.Admin(t, func(client sarama.Client, _ sarama.ClusterAdmin) {
		for partition, end := range endOffsets(t, client, topic.Name) {
			topic.Await(t, func(r kafka.Record) bool { return r.Partition == partition && r.Offset >= end-1 })
		}
	})
	return topic.Records()
}
