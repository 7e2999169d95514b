package chaos

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/IBM/sarama"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/settings"
	"example.com/ncmp/test/chaos/history"
)

const (
	clientTopic = "client"
	routedTopic = "routed"
	// poisonHeader names a record that NCMP cannot use. Its dead letter keeps the header.
	poisonHeader = "poison"
)

// connectKafka creates the topics, and the producer of the run's plugins and clients.
func (r *run) connectKafka() {
	var defaults struct{ Topics kafka.Topics }
	require.NoError(r.t, settings.Load(&defaults))
	r.topics = defaults.Topics
	for _, spec := range append(r.topics.Specs(), kafka.TopicSpec{Name: clientTopic}, kafka.TopicSpec{Name: routedTopic}) {
		require.True(r.t, r.createTopic(spec), "cannot create %s", spec.Name)
	}
	var err error
	r.cluster, err = kafka.NewCluster(kafka.Settings{Brokers: r.bootstrap, GroupPrefix: "plugins", SessionTimeout: 10 * time.Second}, "chaos", zerolog.Nop())
	require.NoError(r.t, err)
	catalog := r.cluster.NewCatalog()
	r.producer = r.cluster.NewProducer(catalog)
	r.t.Cleanup(func() {
		_ = r.producer.Close()
		_ = catalog.Close()
	})
}

// admin makes calls on a new connection, which has no stale view of the cluster.
func (r *run) admin(calls func(sarama.Client, sarama.ClusterAdmin) error) error {
	config := sarama.NewConfig()
	config.Version, config.Metadata.Retry.Max, config.Metadata.AllowAutoTopicCreation = sarama.V3_6_0_0, 0, false
	config.Net.ReadTimeout, config.Admin.Timeout = 10*time.Second, 8*time.Second
	config.Consumer.MaxWaitTime = 50 * time.Millisecond
	client, err := sarama.NewClient(r.bootstrap, config)
	if err != nil {
		return err
	}
	defer client.Close()
	admin, err := sarama.NewClusterAdminFromClient(client)
	if err != nil {
		return err
	}
	return calls(client, admin)
}

// insist repeats an administrator's call until it succeeds, or an earlier try turns out to have.
func (r *run) insist(already error, call func(sarama.ClusterAdmin) error) bool {
	return r.await(func() bool {
		err := r.admin(func(_ sarama.Client, admin sarama.ClusterAdmin) error { return call(admin) })
		return err == nil || errors.Is(err, already)
	})
}

func (r *run) createTopic(spec kafka.TopicSpec) bool {
	detail := &sarama.TopicDetail{NumPartitions: 3, ReplicationFactor: brokerCount}
	if spec.MaxRecordBytes > 0 {
		detail.ConfigEntries = map[string]*string{"max.message.bytes": new(strconv.Itoa(spec.MaxRecordBytes))}
	}
	return r.insist(sarama.ErrTopicAlreadyExists, func(admin sarama.ClusterAdmin) error { return admin.CreateTopic(spec.Name, detail, false) })
}

// inSync tells whether every partition is whole on every broker.
func (r *run) inSync() bool {
	return r.admin(func(client sarama.Client, _ sarama.ClusterAdmin) error {
		topics, err := client.Topics()
		if err != nil || len(client.Brokers()) < brokerCount {
			return sarama.ErrBrokerNotAvailable
		}
		for _, topic := range topics {
			partitions, _ := client.Partitions(topic)
			for _, partition := range partitions {
				if replicas, _ := client.InSyncReplicas(topic, partition); len(replicas) < brokerCount {
					return sarama.ErrNotEnoughReplicas
				}
			}
		}
		return nil
	}) == nil
}

// publish rides out outages.
func (r *run) publish(records ...kafka.Record) bool {
	if len(records) > 0 && (records[0].Topic == r.topics.ChangesIn || records[0].Topic == r.topics.Requests) {
		r.publishing.RLock()
		defer r.publishing.RUnlock()
	}
	return r.producer.Publish(r.ctx, records...) == nil
}

// poison publishes a record that NCMP must put among the dead letters.
func (r *run) poison(record kafka.Record) {
	name := r.newName(record.Topic)
	record.Headers = append(record.Headers, kafka.Header{Key: poisonHeader, Value: name})
	if r.publish(record) {
		r.record(func(h *history.History) { h.Poison = append(h.Poison, name) })
	}
}

// A group is one of NCMP's consumer groups.
type group struct {
	service, name, topic string
}

func (r *run) groups() []group {
	t := r.topics
	return []group{
		{gateway, "ncmp-requests", t.Requests}, {gateway, "ncmp-heartbeats", t.Heartbeats},
		{forwarder, "ncmp-results", t.Results}, {forwarder, "ncmp-changes", t.ChangesIn}, {forwarder, "ncmp-routing", t.ChangesIn},
		{coordinator, "ncmp-subscriptions", t.Subscriptions}, {coordinator, "ncmp-subscription-replies", t.PluginReplies},
	}
}

// lags returns what NCMP's consumer groups have yet to commit.
func (r *run) lags() (lags []history.Lag, err error) {
	err = r.admin(func(client sarama.Client, admin sarama.ClusterAdmin) error {
		for _, g := range r.groups() {
			group, topic := g.name, g.topic
			partitions, err := client.Partitions(topic)
			if err != nil {
				return err
			}
			committed, err := admin.ListConsumerGroupOffsets(group, map[string][]int32{topic: partitions})
			if err != nil {
				return err
			}
			for _, partition := range partitions {
				end, err := client.GetOffset(topic, partition, sarama.OffsetNewest)
				if block := committed.GetBlock(topic, partition); block != nil {
					end -= max(0, block.Offset)
				}
				if err != nil {
					return err
				} else if end > 0 {
					lags = append(lags, history.Lag{Group: group, Topic: topic, Partition: partition, Records: end})
				}
			}
		}
		return nil
	})
	return lags, err
}

// readTopic returns all that a topic holds, a partition at a time. It uses sarama alone, so that NCMP's code hides nothing.
func (r *run) readTopic(topic string) (messages []*sarama.ConsumerMessage) {
	var err error
	read := r.await(func() bool {
		err = r.admin(func(client sarama.Client, _ sarama.ClusterAdmin) error {
			messages = nil
			partitions, err := client.Partitions(topic)
			for i := 0; err == nil && i < len(partitions); i++ {
				messages, err = appendPartition(messages, client, topic, partitions[i])
			}
			return err
		})
		return err == nil
	})
	require.True(r.t, read, "cannot read %s: %v", topic, err)
	return messages
}

func appendPartition(messages []*sarama.ConsumerMessage, client sarama.Client, topic string, partition int32) ([]*sarama.ConsumerMessage, error) {
	end, err := client.GetOffset(topic, partition, sarama.OffsetNewest)
	if err != nil || end == 0 {
		return messages, err
	}
	consumer, err := sarama.NewConsumerFromClient(client)
	if err != nil {
		return nil, err
	}
	reader, err := consumer.ConsumePartition(topic, partition, sarama.OffsetOldest)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	for next := int64(0); next < end; {
		select {
		case message, open := <-reader.Messages():
			if !open {
				return nil, sarama.ErrOffsetOutOfRange
			}
			messages, next = append(messages, message), message.Offset+1
		case <-time.After(15 * time.Second):
			return nil, fmt.Errorf("partition %d gives nothing at offset %d of %d", partition, next, end)
		}
	}
	return messages, nil
}
