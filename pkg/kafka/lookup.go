package kafka

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/IBM/sarama"
)

const (
	// descriptionsKept is how long the Catalog remembers a topic that nobody asks about.
	descriptionsKept = 24 * time.Hour
	// loweredLimitKept is how long a refusal lowers an assumed limit. The real one may have been raised since.
	loweredLimitKept = time.Hour
)

// A lookup asks the broker about all the topics that callers wait for, in one
// request. So nobody waits for more than two, however many name missing topics.
type lookup struct {
	topics map[string]description
	done   chan struct{}
}

type description struct {
	info TopicInfo
	err  error
}

func (c *Catalog) lookUp(ctx context.Context, topic string) (TopicInfo, error) {
	c.mu.Lock()
	if c.queued == nil {
		c.queued = &lookup{topics: map[string]description{}, done: make(chan struct{})}
		go c.run(c.queued)
	}
	l := c.queued
	l.topics[topic] = description{}
	c.mu.Unlock()
	select {
	case <-l.done:
		return l.topics[topic].info, l.topics[topic].err
	case <-ctx.Done():
		return TopicInfo{}, gaveUp(ctx)
	}
}

func (c *Catalog) run(l *lookup) {
	defer close(l.done)
	c.admin.busy <- struct{}{}
	defer func() { <-c.admin.busy }()
	c.mu.Lock()
	c.queued = nil
	c.mu.Unlock()

	var found map[string]description
	failure := c.admin.run(func(admin sarama.ClusterAdmin) (err error) {
		found, err = describe(admin, slices.Collect(maps.Keys(l.topics)))
		return err
	})
	if failure != nil {
		for topic := range l.topics {
			l.topics[topic] = description{err: failure}
		}
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	for topic, d := range found {
		l.topics[topic] = c.remember(topic, d, now)
	}
	if now.Sub(c.swept) > time.Minute {
		c.swept = now
		maps.DeleteFunc(c.known, func(_ string, info TopicInfo) bool { return now.Sub(info.seen) > descriptionsKept })
	}
}

func (c *Catalog) remember(topic string, d description, now time.Time) description {
	switch {
	case errors.Is(d.err, ErrUnknownTopic):
		delete(c.known, topic)
		return description{err: d.err}
	case d.err != nil:
		return description{err: c.cluster.unreachable(d.err)}
	}
	if before := c.known[topic]; d.info.limitAssumed && now.Sub(before.limitLowered) < loweredLimitKept {
		d.info.MaxRecordBytes, d.info.limitLowered = before.MaxRecordBytes, before.limitLowered
	}
	d.info.seen = now
	c.known[topic] = d.info
	return d
}

func describe(admin sarama.ClusterAdmin, topics []string) (map[string]description, error) {
	metadata, err := admin.DescribeTopics(topics)
	if err != nil {
		return nil, err
	}
	found, partitions := map[string]description{}, map[string][]*sarama.PartitionMetadata{}
	var existing []*sarama.ConfigResource
	for _, topic := range metadata {
		if topic.Err != sarama.ErrNoError {
			found[topic.Name] = description{err: topicError(topic.Name, topic.Err)}
			continue
		}
		partitions[topic.Name] = topic.Partitions
		existing = append(existing, &sarama.ConfigResource{
			Type: sarama.TopicResource, Name: topic.Name, ConfigNames: []string{maxBytesSetting, minInSyncSetting},
		})
	}
	configs, err := admin.DescribeConfigs(existing, sarama.DescribeConfigsOptions{})
	if err != nil {
		return nil, err
	}
	for _, config := range configs {
		found[config.Name] = describeTopic(partitions[config.Name], config)
	}
	if len(found) != len(topics) {
		return nil, sarama.ErrIncompleteResponse
	}
	return found, nil
}

func describeTopic(partitions []*sarama.PartitionMetadata, config *sarama.ConfigResourceResult) description {
	if code := config.ErrorCode; code != sarama.ErrNoError && code != sarama.ErrTopicAuthorizationFailed {
		return description{err: topicError(config.Name, code)}
	}
	info, minInSync := TopicInfo{Partitions: len(partitions), MaxRecordBytes: defaultMaxRecordBytes, limitAssumed: true}, 1
	for _, entry := range config.Configs {
		switch number, err := strconv.Atoi(entry.Value); {
		case err != nil:
		case entry.Name == maxBytesSetting:
			info.MaxRecordBytes, info.limitAssumed = min(number, largestRecordBytes), false
		case entry.Name == minInSyncSetting:
			minInSync = number
		}
	}
	info.impaired = slices.ContainsFunc(partitions, func(p *sarama.PartitionMetadata) bool {
		return p.Leader < 0 || len(p.Isr) < min(minInSync, len(p.Replicas))
	})
	return description{info: info}
}
