package kafka

import (
	"context"
	"sync"
	"time"

	"github.com/IBM/sarama"
	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/service"
)

const (
	maxBatchRecords = 2000
	maxBatchBytes   = 4 << 20
	// handoverGrace lets a batch finish when its partition moves, so that a
	// rebalance or a shutdown repeats nothing.
	handoverGrace = 5 * time.Second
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
	consumer.Group.Rebalance.Timeout = 20 * time.Second        // below Net.ReadTimeout, which a join must fit in
	consumer.Group.Rebalance.Retry.Backoff = 250 * time.Millisecond
	return config
}

// Consume hands a topic's records to handle, at least once, until ctx ends. An
// offset is committed only after its record was handled. Each purpose has a
// group and a connection of its own, so that one backlog delays no other topic.
func (c *Cluster) Consume(ctx context.Context, purpose, topic string, handle Handler) {
	group := c.settings.GroupPrefix + "-" + purpose
	log := zerolog.Ctx(ctx).With().Str("group", group).Logger()
	ctx = log.WithContext(ctx)
	for failures := 1; ; failures++ {
		sessions, err := c.join(ctx, group, topic, handle)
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
func (c *Cluster) join(ctx context.Context, name, topic string, handle Handler) (sessions int, err error) {
	client, err := sarama.NewClient(c.brokers, c.consumerConfig())
	if err != nil {
		return 0, err
	}
	defer client.Close()
	if c.settings.StartFrom == "newest" {
		if err := startAtNewest(client, name, topic); err != nil {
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
		if err := group.Consume(ctx, []string{topic}, claims{handle}); err != nil {
			return sessions, err
		}
	}
	return sessions, nil
}

type claims struct {
	handle Handler
}

func (claims) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (claims) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (c claims) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	owned, release := context.WithCancel(session.Context())
	defer release()
	ctx, cancel := service.WithGrace(owned, handoverGrace)
	defer cancel()
	for batch := range batches(owned, claim.Messages()) {
		for failures := 1; ; failures++ {
			done := service.Watchdog(ctx, "handling "+claim.Topic(), service.StallAfter)
			err := c.handle(ctx, batch)
			done()
			if err == nil {
				break
			}
			zerolog.Ctx(ctx).Warn().Err(err).Int32("partition", claim.Partition()).Msg("will handle the records again")
			if !backoff.Outage().Wait(owned, failures) {
				return nil
			}
		}
		session.MarkOffset(claim.Topic(), claim.Partition(), batch[len(batch)-1].Offset+1, "")
	}
	return nil
}

// batches gathers the next batch while the last is being handled, and never
// waits for a batch to fill.
func batches(ctx context.Context, messages <-chan *sarama.ConsumerMessage) <-chan []Record {
	out := make(chan []Record)
	go func() {
		defer close(out)
		var batch []Record
		for size := 0; ; {
			in, offer := messages, out
			if len(batch) >= maxBatchRecords || size >= maxBatchBytes {
				in = nil
			}
			if len(batch) == 0 || len(in) > 0 {
				offer = nil
			}
			select {
			case message, open := <-in:
				if !open {
					return
				}
				record := recordOf(message)
				batch, size = append(batch, record), size+record.Size()
			case offer <- batch:
				batch, size = nil, 0
			case <-ctx.Done():
				return
			}
		}
	}()
	return out
}
