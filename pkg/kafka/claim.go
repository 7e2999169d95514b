package kafka

import (
	"context"
	"time"

	"github.com/IBM/sarama"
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

	offsets groupOffsets
	topicID topicID
	session sarama.ConsumerGroupSession
}

// Commit says that all records before next are done with. It reaches the broker
// within a second, and before a handover. The note is stored beside the offset.
func (c *Claim) Commit(next int64, note string) {
	c.session.MarkOffset(c.Topic, c.Partition, next, c.metadata(note))
}

func (c *Claim) metadata(note string) string {
	return position{note: note, topicID: c.topicID}.metadata()
}

// End returns the offset that the partition's next record will have.
func (c *Claim) End() (int64, error) {
	return c.offsets.client.GetOffset(c.Topic, c.Partition, sarama.OffsetNewest)
}

// Note returns what the last commit, by any process, stored beside its offset.
func (c *Claim) Note() (string, error) {
	positions, err := c.offsets.fetch([]int32{c.Partition})
	return positions[c.Partition].note, err
}

func errorOf(code sarama.KError) error {
	if code == sarama.ErrNoError {
		return nil
	}
	return code
}

// batches gathers the next batch while the last is being handled, and never
// waits for a batch to fill. It calls release if sarama gives the partition up,
// as it does at an offset out of range.
func batches(ctx context.Context, release func(), messages <-chan *sarama.ConsumerMessage, watch *topicWatch) <-chan []Record {
	out := make(chan []Record)
	go func() {
		defer close(out)
		var batch []Record
		for size, lastLength := 0, 0; ; {
			in, offer := messages, out
			if len(batch) >= maxBatchRecords || size >= maxBatchBytes {
				in = nil
			}
			if len(batch) == 0 || len(in) > 0 {
				offer = nil
			} else if watch.check(ctx); ctx.Err() != nil {
				return // these may be records from the middle of a new topic
			}
			select {
			case message, open := <-in:
				if !open {
					release()
					return
				}
				record := recordOf(message)
				record.TopicID = string(watch.id)
				if batch == nil {
					batch = make([]Record, 0, lastLength)
				}
				batch, size = append(batch, record), size+record.Size()
			case offer <- batch:
				batch, size, lastLength = nil, 0, len(batch)
			case <-ctx.Done():
				return
			}
		}
	}()
	return out
}
