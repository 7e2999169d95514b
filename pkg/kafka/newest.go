package kafka

import (
	"errors"

	"github.com/IBM/sarama"
)

// startAtNewest commits the topic's end for a group that has no offsets yet.
// sarama's own OffsetNewest commits nothing until a record arrives, and so
// skips what comes during a restart, and the start of every added partition.
func startAtNewest(client sarama.Client, group, topic string) error {
	partitions, err := client.Partitions(topic)
	if err != nil {
		return err
	}
	if err := client.RefreshCoordinator(group); err != nil {
		return err
	}
	coordinator, err := client.Coordinator(group)
	if err != nil {
		return err
	}
	committed, err := coordinator.FetchOffset(
		sarama.NewOffsetFetchRequest(client.Config().Version, group, map[string][]int32{topic: partitions}))
	if err != nil {
		return err
	}
	// Apache Kafka gives a new group offsets of -1; the embedded broker says that it has no such group.
	isNew := committed.GroupError() == sarama.ErrGroupIDNotFound
	if code := committed.GroupError(); code != sarama.ErrNoError && !isNew {
		return code
	}
	commit := &sarama.OffsetCommitRequest{Version: 5, ConsumerGroup: group, ConsumerGroupGeneration: sarama.GroupGenerationUndefined}
	for _, partition := range partitions {
		switch block := committed.GetBlock(topic, partition); {
		case isNew:
		case block == nil:
			return sarama.ErrIncompleteResponse
		case block.Err != sarama.ErrNoError:
			return block.Err
		case block.Offset >= 0:
			return nil
		}
		end, err := client.GetOffset(topic, partition, sarama.OffsetNewest)
		if err != nil {
			return err
		}
		commit.AddBlock(topic, partition, end, 0, "")
	}
	response, err := coordinator.CommitOffset(commit)
	if err != nil {
		return err
	}
	for _, code := range response.Errors[topic] {
		// A group with members refuses outsiders' commits; the members have made this one.
		if code != sarama.ErrNoError && !errors.Is(code, sarama.ErrUnknownMemberId) {
			return code
		}
	}
	return nil
}
