package kafka

import (
	"context"
	"time"

	"github.com/IBM/sarama"
)

// handoverGrace lets a batch finish when its partition moves, so that a
// rebalance or a shutdown repeats nothing.
const handoverGrace = 5 * time.Second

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
