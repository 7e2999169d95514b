package chaos

import (
	"slices"
	"syscall"

	"github.com/IBM/sarama"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/chaos/history"
)

// addPartition leaves out the subscription requests' topics, whose order depends on their number of partitions.
func (c *client) addPartition() string {
	t := c.topics
	topic := pick(c.dice, []string{t.Results, t.Results, clientTopic, routedTopic, t.Requests, t.ChangesIn, t.ChangesOut, t.PluginReplies, t.DeadLetters})
	var count int32
	added := c.insist(sarama.ErrInvalidPartitions, func(admin sarama.ClusterAdmin) error {
		if count == 0 {
			found, err := admin.DescribeTopics([]string{topic})
			if err != nil || len(found[0].Partitions) == 0 {
				return sarama.ErrLeaderNotAvailable
			}
			count = int32(len(found[0].Partitions)) + 1
		}
		return admin.CreatePartitions(topic, count, nil, false)
	})
	if !added {
		c.breakdown("cannot add a partition to %s", topic)
	}
	return topic
}

// recreateTopics deletes the topics of changes and of requests, and creates them again. A deletion takes
// unread records along, so it waits until there are none. A burst of changes then passes the old offsets.
func (c *client) recreateTopics() string {
	topics := []string{c.topics.ChangesIn, c.topics.Requests}
	c.publishing.Lock()
	c.await(func() bool {
		lags, err := c.lags()
		return err == nil && !slices.ContainsFunc(lags, func(lag history.Lag) bool { return slices.Contains(topics, lag.Topic) })
	})
	changes := c.readChanges(c.topics.ChangesIn)
	c.record(func(h *history.History) { h.ChangesIn = append(h.ChangesIn, changes...) })
	for _, topic := range topics {
		deleted := c.insist(sarama.ErrUnknownTopicOrPartition, func(admin sarama.ClusterAdmin) error { return admin.DeleteTopic(topic) })
		if !deleted || !c.createTopic(kafka.TopicSpec{Name: topic}) {
			c.breakdown("cannot create %s again", topic)
		}
	}
	c.publishing.Unlock()
	c.publishChanges(min(2*len(changes), 10_000))
	return "changes and requests"
}

// loseOffsets deletes a service's consumer groups. Kafka allows that only while they have no members.
func loseOffsets(service string) func(*client) string {
	return func(c *client) string {
		replicas := processesOf(c.services[service])
		for _, p := range replicas {
			p.stop(syscall.SIGTERM)
		}
		for _, g := range c.groups() {
			if g.service == service && !c.insist(sarama.ErrGroupIDNotFound, func(admin sarama.ClusterAdmin) error { return admin.DeleteConsumerGroup(g.name) }) {
				c.breakdown("cannot delete the group %s", g.name)
			}
		}
		c.startAll(replicas...)
		return "all"
	}
}
