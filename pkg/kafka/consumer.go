package kafka

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/IBM/sarama"
	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/service"
)

// Handler takes consecutive records of one partition. Partitions are handled
// in parallel. After an error it gets the same records again, so an error is
// for an outage; a record that can never be handled goes to the dead letters.
type Handler func(ctx context.Context, records []Record) error

func (c *Cluster) consumerConfig() *sarama.Config {
	config := c.baseConfig()
	// Buffers are counted in records, of any size. Ours, capped by bytes, come after.
	config.ChannelBufferSize = 16
	consumer := &config.Consumer
	consumer.Return.Errors = true
	consumer.IsolationLevel = sarama.ReadCommitted
	consumer.MaxWaitTime = 100 * time.Millisecond
	consumer.Retry.Backoff = 250 * time.Millisecond
	consumer.Offsets.AutoCommit.Interval = 500 * time.Millisecond
	consumer.Offsets.Initial = sarama.OffsetOldest // see startAtNewest
	consumer.Group.Session.Timeout = c.settings.SessionTimeout
	consumer.Group.Heartbeat.Interval = 500 * time.Millisecond // also how soon a rebalance is noticed
	consumer.Group.Rebalance.Timeout = 10 * time.Second        // above handoverGrace
	// A join must fit in this. The embedded broker never answers one whose session ends while it waits for a dead member.
	config.Net.ReadTimeout = 15 * time.Second
	consumer.Group.Rebalance.Retry.Backoff = 250 * time.Millisecond
	return config
}

// Consume hands a topic's records to handle, at least once, until ctx ends. An
// offset is committed only after its record was handled.
func (c *Cluster) Consume(ctx context.Context, purpose, topic string, handle Handler) {
	c.Share(ctx, purpose, topic, func(ctx context.Context, claim *Claim) error {
		for batch := range claim.Batches {
			if !claim.Persist(ctx, func() error { return handle(ctx, batch) }) {
				break
			}
			claim.Commit(batch[len(batch)-1].Offset+1, "")
		}
		return nil
	})
}

// Persist repeats a step until it succeeds, and reports false if it fails while the partition is being handed over.
func (c *Claim) Persist(ctx context.Context, step func() error) bool {
	for failures := 1; ; failures++ {
		done := service.Watchdog(ctx, "handling "+c.Topic, service.StallAfter)
		err := step()
		done()
		if err == nil {
			return true
		}
		zerolog.Ctx(ctx).Warn().Err(err).Int32("partition", c.Partition).Msg("will handle the records again")
		if !backoff.Outage().Wait(c.Owned, failures) {
			return false
		}
	}
}

// Share runs work on each partition of a topic that falls to this process,
// until ctx ends. Each purpose has a group and a connection of its own, so that
// one backlog delays no other topic.
func (c *Cluster) Share(ctx context.Context, purpose, topic string, work Worker) {
	group := c.Group(purpose)
	c.topicsByPurpose.Store(purpose, topic)
	c.exposeResets(group, topic)
	log := zerolog.Ctx(ctx).With().Str("group", group).Logger()
	ctx = log.WithContext(ctx)
	for failures := 1; ; failures++ {
		sessions, err := c.join(ctx, group, topic, work)
		if ctx.Err() != nil {
			return
		}
		if sessions > 0 {
			failures = 1
		}
		log.Warn().Err(err).Str("topic", topic).Msg("cannot consume; will try again")
		backoff.Outage().Wait(ctx, failures)
	}
}

// join is one membership of a group, through any number of rebalances.
func (c *Cluster) join(ctx context.Context, name, topic string, work Worker) (sessions int, err error) {
	// sarama waits for the answer to a join even once ctx has ended.
	connected, disconnect := service.WithGrace(ctx, handoverGrace+2*time.Second)
	defer disconnect()
	config := c.dialWithin(connected, c.consumerConfig())
	// This count also governs the fetch of offsets, and heartbeats. A group has
	// one topic, so its retries are in nobody's way.
	config.Metadata.Retry.Max = 3
	client, err := sarama.NewClient(c.brokers, config)
	if err != nil {
		return 0, err
	}
	defer client.Close()
	offsets := groupOffsets{client, name, topic}
	if c.settings.StartFrom == "newest" {
		if err := c.startAtNewest(ctx, offsets); err != nil {
			return 0, err
		}
	}
	group, err := sarama.NewConsumerGroupFromClient(name, client)
	if err != nil {
		return 0, err
	}
	var reporter sync.WaitGroup
	defer reporter.Wait()
	defer group.Close()
	reporter.Go(func() {
		log := zerolog.Ctx(ctx).Sample(&zerolog.BurstSampler{Burst: 1, Period: 5 * time.Second})
		for err := range group.Errors() {
			log.Warn().Err(err).Msg("consumer error")
		}
	})
	for ; ctx.Err() == nil; sessions++ {
		session, end := context.WithCancel(ctx)
		err := group.Consume(session, []string{topic}, &groupSession{cluster: c, offsets: offsets, work: work, end: end})
		end()
		// A dead member's transaction holds its offset back until it times out. Leaving would move every partition.
		if err != nil && !errors.Is(err, sarama.ErrUnstableOffsetCommit) {
			return sessions, err
		}
	}
	return sessions, nil
}
