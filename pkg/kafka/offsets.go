package kafka

import (
	"strings"

	"github.com/IBM/sarama"
)

// A position is what a group has committed for a partition.
type position struct {
	// offset is negative if nothing is committed.
	offset int64
	note   string
	// topicID names the topic that the offset counts in. Tools and older releases commit none.
	topicID topicID
}

const topicIDPrefix = ";topic-id="

// metadata is the text that Kafka stores beside the offset.
func (p position) metadata() string {
	if p.topicID == "" {
		return p.note
	}
	return p.note + topicIDPrefix + string(p.topicID)
}

func positionOf(offset int64, metadata string) position {
	at := strings.LastIndex(metadata, topicIDPrefix)
	if at < 0 {
		return position{offset: offset, note: metadata}
	}
	return position{offset, metadata[:at], topicID(metadata[at+len(topicIDPrefix):])}
}

// groupOffsets reads and writes one group's offsets in one topic, and returns once the broker has answered.
type groupOffsets struct {
	client       sarama.Client
	group, topic string
}

func (g groupOffsets) fetch(partitions []int32) (map[int32]position, error) {
	positions := map[int32]position{}
	if len(partitions) == 0 {
		return positions, nil
	}
	coordinator, err := g.client.Coordinator(g.group)
	if err != nil {
		return nil, err
	}
	response, err := coordinator.FetchOffset(
		sarama.NewOffsetFetchRequest(g.client.Config().Version, g.group, map[string][]int32{g.topic: partitions}))
	if err != nil {
		return nil, err
	}
	// Apache Kafka gives a new group offsets of -1; the embedded broker says that it has no such group.
	isNew := response.GroupError() == sarama.ErrGroupIDNotFound
	if code := response.GroupError(); code != sarama.ErrNoError && !isNew {
		return nil, code
	}
	for _, partition := range partitions {
		switch block := response.GetBlock(g.topic, partition); {
		case isNew:
			positions[partition] = position{offset: -1}
		case block == nil:
			return nil, sarama.ErrIncompleteResponse
		case block.Err != sarama.ErrNoError:
			return nil, block.Err
		default:
			positions[partition] = positionOf(block.Offset, block.Metadata)
		}
	}
	return positions, nil
}

// commit stores positions as the member of a session, or without one from outside the group.
func (g groupOffsets) commit(session sarama.ConsumerGroupSession, positions map[int32]position) error {
	request := sarama.NewOffsetCommitRequest(g.client.Config(), g.group)
	if session != nil {
		request.ConsumerID, request.ConsumerGroupGeneration = session.MemberID(), session.GenerationID()
	}
	for partition, p := range positions {
		const noLeaderEpoch = -1
		request.AddBlockWithLeaderEpoch(g.topic, partition, p.offset, noLeaderEpoch, 0, p.metadata())
	}
	coordinator, err := g.client.Coordinator(g.group)
	if err != nil {
		return err
	}
	response, err := coordinator.CommitOffset(request)
	if err != nil {
		return err
	}
	for _, code := range response.Errors[g.topic] {
		if code != sarama.ErrNoError {
			return code
		}
	}
	return nil
}
