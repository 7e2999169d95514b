package kafka

import (
	"context"
	"time"

	"github.com/IBM/sarama"
	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/service"
)

const (
	maxBatchRecords = 1000
	maxBatchBytes   = 2 << 20
	// handoverGrace lets a batch finish when its partition moves, so that a
	// rebalance or a shutdown repeats nothing.
	handoverGrace = 5 * time.Second
)

// Worker reads one partition until the claim's Batches close. Its context lasts
// a few seconds longer, for finishing. After an error the group starts again
// from its committed offsets.
type Worker func(ctx context.Context, claim *Claim) error

// Claim is one partition, for as long as this process has it.
type Claim struct {
	Topic     string
	Partition int32
	// Siblings counts the partitions of the topic that this process has, this one included.
	Siblings int
	// Batches are consecutive records.
	Batches <-chan []Record
	// Owned ends when the partition is to be handed over.
	Owned context.Context

	group   string
	client  sarama.Client
	session sarama.ConsumerGroupSession
}

// Commit says that all records before next are done with. It reaches the broker
// within a second, and before a handover. The note is stored beside the offset.
func (c *Claim) Commit(next int64, note string) {
	c.session.MarkOffset(c.Topic, c.Partition, next, note)
}

// End returns the offset that the partition's next record will have.
func (c *Claim) End() (int64, error) {
	return c.client.GetOffset(c.Topic, c.Partition, sarama.OffsetNewest)
}

// Note returns what the last commit, by any process, stored beside its offset.
func (c *Claim) Note() (string, error) {
	coordinator, err := c.client.Coordinator(c.group)
	if err != nil {
		return "", err
	}
	committed, err := coordinator.FetchOffset(
		sarama.NewOffsetFetchRequest(c.client.Config().Version, c.group, map[string][]int32{c.Topic: {c.Partition}}))
	if err != nil {
		return "", err
	}
	block := committed.GetBlock(c.Topic, c.Partition)
	if block == nil {
		return "", sarama.ErrIncompleteResponse
	}
	return block.Metadata, errorOf(block.Err)
}

func errorOf(code sarama.KError) error {
	if code == sarama.ErrNoError {
		return nil
	}
	return code
}

// claims fits a Worker to sarama.
type claims struct {
	group  string
	client sarama.Client
	work   Worker
}

func (claims) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (claims) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (c claims) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	owned, release := context.WithCancel(session.Context())
	defer release()
	ctx, cancel := service.WithGrace(owned, handoverGrace)
	defer cancel()
	err := c.work(ctx, &Claim{
		Topic: claim.Topic(), Partition: claim.Partition(), Siblings: len(session.Claims()[claim.Topic()]),
		Batches: batches(owned, claim.Messages()), Owned: owned,
		group: c.group, client: c.client, session: session,
	})
	if err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Int32("partition", claim.Partition()).Msg("will read again from the committed offset")
		backoff.Sleep(owned, time.Second) // returning starts a rebalance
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
