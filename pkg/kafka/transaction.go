package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/IBM/sarama"
)

// transactionTimeout bounds how long a dead writer's transaction holds up its readers.
const transactionTimeout = 15 * time.Second

// A transaction is the one that a Writer has open, or will open next.
type transaction struct {
	id    string
	claim *Claim
	open  bool
	added map[topicPartition]bool
}

// NewTransactionalWriter returns a Writer whose records show only with the next
// Commit. Its id belongs to the partition, so the first use aborts what an
// earlier owner left open, and shuts that owner out.
func (c *Cluster) NewTransactionalWriter(ctx context.Context, claim *Claim) *Writer {
	w := c.NewWriter(ctx)
	w.txn = &transaction{id: fmt.Sprintf("%s-%d", claim.offsets.group, claim.Partition), claim: claim, added: map[topicPartition]bool{}}
	return w
}

// Commit stores the claim's next offset and all that was written since the last
// Commit, both or neither. After an error only the group's offset tells which.
func (w *Writer) Commit(next int64) error {
	for _, step := range []func() error{
		w.prepare,
		w.addOffsets,
		func() error { return w.commitOffset(next) },
		func() error { return w.endTransaction(true) },
	} {
		if err := w.retry("committing a transaction", step); err != nil {
			return err
		}
	}
	w.txn.open = false
	clear(w.txn.added)
	return nil
}

func (w *Writer) txnCoordinator(refresh bool) (*sarama.Broker, error) {
	if refresh {
		return nil, w.client.RefreshTransactionCoordinator(w.txn.id)
	}
	return w.client.TransactionCoordinator(w.txn.id)
}

func (w *Writer) groupCoordinator(refresh bool) (*sarama.Broker, error) {
	if refresh {
		return nil, w.client.RefreshCoordinator(w.txn.claim.offsets.group)
	}
	return w.client.Coordinator(w.txn.claim.offsets.group)
}

// errAddAgain means that one partition was refused, and took the others with it.
var errAddAgain = errors.New("a partition cannot join the transaction")

// addPartitions adds the queues' partitions to the transaction, and fails the queues whose topic cannot join.
func (w *Writer) addPartitions(queues []*partitionQueue) error {
	return w.retry("opening a transaction", func() error {
		wanted, partitions := map[topicPartition]*partitionQueue{}, map[string][]int32{}
		for _, q := range queues {
			if q.active() && !w.txn.added[q.topicPartition] {
				wanted[q.topicPartition], partitions[q.topic] = q, append(partitions[q.topic], q.partition)
			}
		}
		if len(wanted) == 0 {
			return nil
		}
		return call(w.txnCoordinator, func(coordinator *sarama.Broker) error {
			response, err := coordinator.AddPartitionsToTxn(&sarama.AddPartitionsToTxnRequest{
				Version: 2, TransactionalID: w.txn.id, ProducerID: w.identity.id, ProducerEpoch: w.identity.epoch, TopicPartitions: partitions,
			})
			if err != nil {
				return err
			}
			for topic, answers := range response.Errors {
				for _, answer := range answers {
					switch at := (topicPartition{topic, answer.Partition}); answer.Err {
					case sarama.ErrNoError:
						w.txn.open, w.txn.added[at] = true, true
					case sarama.ErrUnknownTopicOrPartition, sarama.ErrTopicAuthorizationFailed:
						wanted[at].failure = answer.Err
					case sarama.ErrOperationNotAttempted:
						err = errAddAgain
					default:
						return answer.Err
					}
				}
			}
			return err
		})
	})
}

func (w *Writer) addOffsets() error {
	return call(w.txnCoordinator, func(coordinator *sarama.Broker) error {
		response, err := coordinator.AddOffsetsToTxn(&sarama.AddOffsetsToTxnRequest{
			Version: 2, TransactionalID: w.txn.id, ProducerID: w.identity.id, ProducerEpoch: w.identity.epoch, GroupID: w.txn.claim.offsets.group,
		})
		if err != nil {
			return err
		}
		w.txn.open = w.txn.open || response.Err == sarama.ErrNoError
		return errorOf(response.Err)
	})
}

// commitOffset names the group's generation, so that a writer whose partition has moved is refused.
func (w *Writer) commitOffset(next int64) error {
	claim := w.txn.claim
	return call(w.groupCoordinator, func(coordinator *sarama.Broker) error {
		response, err := coordinator.TxnOffsetCommit(&sarama.TxnOffsetCommitRequest{
			Version: 3, TransactionalID: w.txn.id, ProducerID: w.identity.id, ProducerEpoch: w.identity.epoch,
			GroupID: claim.offsets.group, GenerationID: claim.session.GenerationID(), MemberID: claim.session.MemberID(),
			Topics: map[string][]*sarama.PartitionOffsetMetadata{
				claim.Topic: {{Partition: claim.Partition, Offset: next, LeaderEpoch: -1, Metadata: new(claim.metadata(""))}},
			},
		})
		if err != nil {
			return err
		}
		if answers := response.Topics[claim.Topic]; len(answers) == 1 {
			return errorOf(answers[0].Err)
		}
		return sarama.ErrIncompleteResponse
	})
}

func (w *Writer) endTransaction(commit bool) error {
	return call(w.txnCoordinator, func(coordinator *sarama.Broker) error {
		response, err := coordinator.EndTxn(&sarama.EndTxnRequest{
			Version: 2, TransactionalID: w.txn.id, ProducerID: w.identity.id, ProducerEpoch: w.identity.epoch, TransactionResult: commit,
		})
		if err != nil {
			return err
		}
		return errorOf(response.Err)
	})
}
