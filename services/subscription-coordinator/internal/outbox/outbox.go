// Package outbox publishes the records that were stored with a decision.
//
// Each topic is a lane with a loop of its own, so a missing one delays no other.
// One replica at a time publishes a lane, which keeps its records in order, and the
// broker refuses one that wakes after its turn. After a fault a record may be
// published again, with the same ce_id.
package outbox

import (
	"context"
	"errors"
	"hash/fnv"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"example.com/ncmp/internal/lease"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/services/subscription-coordinator/internal/store"
)

const (
	// pollInterval finds what another replica has left behind.
	pollInterval = 500 * time.Millisecond
	// usualRoom is Kafka's default limit, assumed for a topic that has not been seen yet.
	usualRoom = 1 << 20
)

// Config holds an Outbox's collaborators.
type Config struct {
	Topics      kafka.Topics
	Leases      lease.Settings
	Store       *store.Store
	Catalog     *kafka.Catalog
	Cluster     *kafka.Cluster
	DeadLetters *kafka.DeadLetters
}

// Outbox is one replica's publisher. Run must be running.
type Outbox struct {
	Config
	holder lease.Holder
	lanes  map[string]service.Signal
}

// New returns an Outbox.
func New(config Config) *Outbox {
	o := &Outbox{Config: config, holder: config.Leases.Short(), lanes: map[string]service.Signal{}}
	for _, lane := range slices.AppendSeq([]string{store.OutcomeLane, config.Topics.PluginSubscriptions}, maps.Values(config.Topics.OfPlugins)) {
		o.lanes[lane] = service.NewSignal()
	}
	return o
}

func (o *Outbox) topicOf(lane string) string {
	if lane == store.OutcomeLane {
		return o.Topics.SubscriptionOutcomes
	}
	return lane
}

// Room is the size of the largest record that a lane took when its topic was last seen. It does not wait.
func (o *Outbox) Room(lane string) int {
	if info, seen := o.Catalog.LastKnown(o.topicOf(lane)); seen {
		return info.MaxRecordBytes
	}
	return usualRoom
}

// Wake says that letters have been stored.
func (o *Outbox) Wake(letters []store.Letter) {
	for _, letter := range letters {
		o.lanes[letter.Lane].Wake()
	}
}

// Run publishes until ctx ends.
func (o *Outbox) Run(ctx context.Context) {
	var loops sync.WaitGroup
	defer loops.Wait()
	for lane, wake := range o.lanes {
		ctx := zerolog.Ctx(ctx).With().Str("topic", o.topicOf(lane)).Logger().WithContext(ctx)
		loops.Go(func() {
			writer := &laneWriter{cluster: o.Cluster}
			defer writer.close()
			service.Loop(ctx, pollInterval, wake, func(ctx context.Context) error { return o.turn(ctx, lane, writer) })
		})
	}
}

func (o *Outbox) turn(ctx context.Context, lane string, writer *laneWriter) error {
	// Asking even while idle keeps Room current.
	info, unusable := o.Catalog.Describe(ctx, o.topicOf(lane))
	if waiting, err := o.Store.HasLetters(ctx, lane); err != nil || !waiting {
		return err
	}
	if unusable != nil {
		return unusable
	}
	// A batch that is cut short would be published twice.
	ctx, stop := service.WithGrace(ctx, 3*time.Second)
	defer stop()
	acquire := func(ctx context.Context, term lease.Term) (bool, error) { return o.Store.Lease(ctx, lane, term) }
	return o.holder.Hold(ctx, acquire, func(ctx context.Context) error {
		defer o.lanes[lane].Wake()
		return writer.use(ctx, func(w *kafka.Writer) error {
			published, err := o.publish(ctx, lane, info, w)
			if err != nil {
				return err
			}
			return o.Store.Delete(ctx, published)
		})
	})
}

// publish returns the letters that are done with. After a failure all go again, so that the last word is in order.
func (o *Outbox) publish(ctx context.Context, lane string, info kafka.TopicInfo, writer *kafka.Writer) ([]store.Letter, error) {
	fence, err := o.Store.NextTurn(ctx, lane, writer.NewFence)
	if err != nil {
		return nil, err
	}
	letters, err := o.Store.Letters(ctx, lane)
	if err != nil {
		return nil, err
	}
	records := make([]kafka.Record, len(letters))
	for i, letter := range letters {
		records[i] = letter.Record
		records[i].Topic = o.topicOf(lane)
		if lane != store.OutcomeLane {
			records[i].Pinned, records[i].Partition = true, partitionOf(letter.Plugin, info.Partitions)
		}
	}
	refusals, err := writer.WriteInTurn(fence, records)
	if errors.Is(err, kafka.ErrFenced) {
		err = errors.Join(err, o.Store.DropFence(ctx, lane, fence))
	}
	if err != nil {
		return nil, err
	}
	for _, refusal := range refusals {
		if err := o.giveUp(ctx, letters[refusal.Index], records[refusal.Index], refusal.Cause); err != nil {
			return nil, err
		}
	}
	return letters, nil
}

// partitionOf keeps a plugin's records together, although their keys are subscription ids.
func partitionOf(plugin string, partitions int) int32 {
	hash := fnv.New32a()
	hash.Write([]byte(plugin))
	return int32(hash.Sum32() % uint32(max(1, partitions)))
}

// giveUp keeps private properties out of the dead letters. A request to a plugin is made anew when it is due.
func (o *Outbox) giveUp(ctx context.Context, letter store.Letter, record kafka.Record, cause error) error {
	if letter.Lane != store.OutcomeLane {
		zerolog.Ctx(ctx).Warn().Err(cause).Str("plugin", letter.Plugin).Msg("cannot publish a request; it will be sent again")
		return nil
	}
	return o.DeadLetters.Write(ctx, kafka.DeadLetter{Outgoing: &record, Reason: kafka.Undeliverable, Details: cause.Error()})
}
