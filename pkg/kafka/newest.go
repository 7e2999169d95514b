package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/IBM/sarama"
)

// startAtNewest commits the topic's end for a group that has never read it.
// sarama's own OffsetNewest commits nothing until a record arrives, and so
// skips what comes during a restart, and the start of every added partition.
func (c *Cluster) startAtNewest(ctx context.Context, offsets groupOffsets) error {
	partitions, err := offsets.client.Partitions(offsets.topic)
	if err != nil {
		return err
	}
	positions, err := offsets.fetch(partitions)
	if err != nil {
		return err
	}
	for _, p := range positions {
		if p.offset >= 0 {
			return nil
		}
	}
	switch read, err := c.history.Load(ctx, offsets.group, offsets.topic); {
	case err != nil:
		return fmt.Errorf("telling a new group from one that has lost its offsets: %w", err)
	case len(read) > 0:
		return nil
	}
	for partition := range positions {
		end, err := offsets.client.GetOffset(offsets.topic, partition, sarama.OffsetNewest)
		if err != nil {
			return err
		}
		positions[partition] = position{offset: end}
	}
	// A group with members refuses outsiders' commits; the members have made this one.
	if err := offsets.commit(nil, positions); !errors.Is(err, sarama.ErrUnknownMemberId) {
		return err
	}
	return nil
}
