package kafka

import (
	"context"
	"errors"

	"github.com/IBM/sarama"
)

// Backlog is how far a group has come through each partition of a topic.
type Backlog struct {
	// Ends follow the last readable records, and Handled those that the group has committed.
	Ends, Handled map[int32]int64
}

// Passed tells whether the group has handled all that the topic held at an earlier time.
func (b Backlog) Passed(earlier Backlog) bool {
	for partition, end := range earlier.Ends {
		if b.Handled[partition] < end {
			return false
		}
	}
	return true
}

// Backlog asks the broker about the group that Consume runs for a purpose.
func (c *Catalog) Backlog(ctx context.Context, purpose, topic string) (Backlog, error) {
	info, err := c.Describe(ctx, topic)
	if err != nil {
		return Backlog{}, err
	}
	partitions := make([]int32, info.Partitions)
	for i := range partitions {
		partitions[i] = int32(i)
	}
	var b Backlog
	err = c.admin.call(ctx, func(admin sarama.ClusterAdmin) (err error) {
		if b.Ends, err = listOffsets(admin, topic, partitions, sarama.OffsetNewest); err != nil {
			return err
		}
		// Records that retention has removed wait for nobody.
		if b.Handled, err = listOffsets(admin, topic, partitions, sarama.OffsetOldest); err != nil {
			return err
		}
		committed, err := admin.ListConsumerGroupOffsets(c.cluster.settings.GroupPrefix+"-"+purpose, map[string][]int32{topic: partitions})
		if err != nil {
			return err
		}
		for partition, block := range committed.Blocks[topic] {
			b.Handled[partition] = max(b.Handled[partition], block.Offset)
		}
		return nil
	})
	if err != nil {
		return Backlog{}, err
	}
	return b, nil
}

func listOffsets(admin sarama.ClusterAdmin, topic string, partitions []int32, at int64) (map[int32]int64, error) {
	offsets := map[int32]int64{}
	for _, partition := range partitions {
		offsets[partition] = at
	}
	found, err := admin.ListOffsets(map[string]map[int32]int64{topic: offsets}, &sarama.ListOffsetsOptions{IsolationLevel: sarama.ReadCommitted})
	if err != nil {
		return nil, err
	}
	for partition, result := range found[topic] {
		if !errors.Is(result.Err, sarama.ErrNoError) {
			return nil, result.Err
		}
		offsets[partition] = result.Offset
	}
	return offsets, nil
}
