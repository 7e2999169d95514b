package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/IBM/sarama"
)

// ErrGroupActive means that a handover has changed nothing, since a group still has members.
var ErrGroupActive = errors.New("a consumer group is still active")

// Handover has some groups go on in a topic where others have stopped.
type Handover struct {
	Topic    string
	From, To []string
	// FromNewest starts a partition at its end if none of From has an offset in it. Otherwise it is left alone.
	FromNewest bool
}

// Move is what a handover does to one group in one partition. Before is negative if the group had no offset.
type Move struct {
	Topic, Group  string
	Partition     int32
	Before, After int64
}

// Group is the name of the consumer group for a purpose.
func (c *Cluster) Group(purpose string) string {
	return c.settings.GroupPrefix + "-" + purpose
}

// HandOver gives each of To the lowest offset of From. It never moves a group back, so it
// can be repeated. It checks every group before it commits anything, and with dryRun commits nothing.
func (c *Cluster) HandOver(ctx context.Context, handovers []Handover, dryRun bool) ([]Move, error) {
	config := c.dialWithin(ctx, c.baseConfig())
	config.Metadata.Retry.Max = 10 // a new broker has no group coordinator yet
	client, err := sarama.NewClient(c.brokers, config)
	if err != nil {
		return nil, c.unreachable(err)
	}
	defer client.Close()
	var moves []Move
	for _, h := range handovers {
		planned, err := h.plan(client)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", h.Topic, err)
		}
		moves = append(moves, planned...)
	}
	for i := 0; i < len(moves) && !dryRun; i++ {
		if m := moves[i]; m.After != m.Before {
			if err := (groupOffsets{client, m.Group, m.Topic}).commit(nil, map[int32]position{m.Partition: {offset: m.After}}); err != nil {
				return moves[:i], fmt.Errorf("moving %s in %s: %w", m.Group, m.Topic, err)
			}
		}
	}
	return moves, nil
}

func (h Handover) plan(client sarama.Client) (moves []Move, err error) {
	if err := h.requireStopped(client); err != nil {
		return nil, err
	}
	partitions, err := client.Partitions(h.Topic)
	if err != nil {
		return nil, err
	}
	starts, err := h.starts(client, partitions)
	if err != nil {
		return nil, err
	}
	for _, group := range h.To {
		committed, err := groupOffsets{client, group, h.Topic}.fetch(partitions)
		if err != nil {
			return nil, err
		}
		for _, partition := range partitions {
			before := committed[partition].offset
			start, known := starts[partition]
			if !known && before < 0 && h.FromNewest {
				if start, err = client.GetOffset(h.Topic, partition, sarama.OffsetNewest); err != nil {
					return nil, err
				}
			} else if !known {
				start = before
			}
			moves = append(moves, Move{h.Topic, group, partition, before, max(before, start)})
		}
	}
	return moves, nil
}

func (h Handover) starts(client sarama.Client, partitions []int32) (map[int32]int64, error) {
	starts := map[int32]int64{}
	for _, group := range h.From {
		committed, err := groupOffsets{client, group, h.Topic}.fetch(partitions)
		if err != nil {
			return nil, err
		}
		for partition, p := range committed {
			if lowest, known := starts[partition]; p.offset >= 0 && (!known || p.offset < lowest) {
				starts[partition] = p.offset
			}
		}
	}
	return starts, nil
}

// requireStopped lets a group of From have members that read other topics. Kafka takes no outsider's commit for a group that has any.
func (h Handover) requireStopped(client sarama.Client) error {
	for _, group := range slices.Concat(h.From, h.To) {
		members, err := membersOf(client, group)
		if err != nil {
			return err
		}
		for _, member := range members {
			// While a group rebalances, the broker does not say what its members read.
			subscription, err := member.GetMemberMetadata()
			if err != nil || subscription == nil || slices.Contains(subscription.Topics, h.Topic) || slices.Contains(h.To, group) {
				return fmt.Errorf("%w: %s has the member %s at %s", ErrGroupActive, group, member.ClientId, member.ClientHost)
			}
		}
	}
	return nil
}

func membersOf(client sarama.Client, group string) ([]*sarama.GroupMemberDescription, error) {
	coordinator, err := client.Coordinator(group)
	if err != nil {
		return nil, err
	}
	response, err := coordinator.DescribeGroups(&sarama.DescribeGroupsRequest{Groups: []string{group}})
	if err != nil || len(response.Groups) != 1 {
		return nil, cmp.Or(err, sarama.ErrIncompleteResponse)
	}
	if code := response.Groups[0].Err; code != sarama.ErrNoError && code != sarama.ErrGroupIDNotFound {
		return nil, code
	}
	return slices.Collect(maps.Values(response.Groups[0].Members)), nil
}
