package coordinator

import (
	"context"
	"hash/fnv"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"example.com/ncmp/internal/lease"
	"example.com/ncmp/internal/outbox"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/services/subscription-coordinator/internal/store"
)

const (
	outboxPoll = 500 * time.Millisecond
	// defaultRecordBytes is Kafka's default limit, assumed for a topic that has not been seen yet.
	defaultRecordBytes = 1 << 20
)

// newRelays gives each topic a queue of its own, so that a missing topic delays no other.
func (c *Coordinator) newRelays() map[string]*outbox.Relay {
	relays, holder := map[string]*outbox.Relay{}, c.Leases.Short()
	for _, name := range slices.AppendSeq([]string{store.OutcomeQueue, c.Topics.PluginSubscriptions}, maps.Values(c.Topics.OfPlugins)) {
		relays[name] = &outbox.Relay{
			Pending: func(ctx context.Context) (bool, error) { return c.hasMessages(ctx, name) },
			Next: func(ctx context.Context) ([]kafka.Record, func(context.Context) error, error) {
				return c.nextRecords(ctx, name)
			},
			Fence: c.Store.Fence(name), Cluster: c.Cluster, Wake: service.NewSignal(), Poll: outboxPoll, Holder: holder,
			Acquire: func(ctx context.Context, term lease.Term) (bool, error) { return c.Store.Lease(ctx, name, term) },
		}
	}
	// Requests to plugins hold private properties, so they stay out of the dead letters. A timer sends them again.
	relays[store.OutcomeQueue].DeadLetters = c.DeadLetters
	return relays
}

// RunOutbox publishes the stored messages until ctx ends.
func (c *Coordinator) RunOutbox(ctx context.Context) {
	var running sync.WaitGroup
	for name, relay := range c.relays {
		running.Go(func() { relay.Run(zerolog.Ctx(ctx).With().Str("topic", c.topicOf(name)).Logger().WithContext(ctx)) })
	}
	running.Wait()
}

func (c *Coordinator) topicOf(queue string) string {
	if queue == store.OutcomeQueue {
		return c.Topics.SubscriptionOutcomes
	}
	return queue
}

// maxRecordBytes is the limit of a queue's topic when it was last seen. It does not wait.
func (c *Coordinator) maxRecordBytes(queue string) int {
	if info, seen := c.Catalog.LastKnown(c.topicOf(queue)); seen {
		return info.MaxRecordBytes
	}
	return defaultRecordBytes
}

func (c *Coordinator) hasMessages(ctx context.Context, queue string) (bool, error) {
	// Asking even while idle keeps maxRecordBytes current.
	_, unusable := c.Catalog.Describe(ctx, c.topicOf(queue))
	if pending, err := c.Store.HasMessages(ctx, queue); err != nil || !pending {
		return false, err
	}
	return true, unusable
}

func (c *Coordinator) nextRecords(ctx context.Context, queue string) ([]kafka.Record, func(context.Context) error, error) {
	topic, err := c.Catalog.Describe(ctx, c.topicOf(queue))
	if err != nil {
		return nil, nil, err
	}
	messages, err := c.Store.Messages(ctx, queue)
	records := make([]kafka.Record, len(messages))
	for i, message := range messages {
		records[i] = message.Record
		records[i].Topic = c.topicOf(queue)
		if queue != store.OutcomeQueue {
			records[i].Pinned, records[i].Partition = true, partitionOf(message.Plugin, topic.Partitions)
		}
	}
	return records, func(ctx context.Context) error { return c.Store.Delete(ctx, messages) }, err
}

// partitionOf keeps a plugin's records together, although their keys are subscription ids.
func partitionOf(plugin string, partitions int) int32 {
	hash := fnv.New32a()
	hash.Write([]byte(plugin))
	return int32(hash.Sum32() % uint32(max(1, partitions)))
}
