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
	id       string
	claim    *Claim
	open     bool
	enlisted map[place]bool
}

// NewTransactionalWriter returns a Writer whose records show only with the next
// Commit. Its id belongs to the partition, so the first use aborts what an
// earlier owner left open, and shuts that owner out.
func (c *Cluster) NewTransactionalWriter(ctx context.Context, claim *Claim) *Writer {
	w := c.NewWriter(ctx)
	w.txn = &transaction{id: fmt.Sprintf("%s-%d", claim.group, claim.Partition), claim: claim, enlisted: map[place]bool{}}
	return w
}

// Commit stores the claim's next offset and all that was written since the last
// Commit, both or neither. After an error only the group's offset tells which.
func (w *Writer) Commit(next int64) error {
	for _, step := range []func() error{
		w.prepare,
		w.enlistGroup,
		func() error { return w.commitOffset(next) },
		func() error { return w.endTransaction(true) },
	} {
		if err := w.retry("committing a transaction", step); err != nil {
			return err
		}
	}
	w.txn.open = false
	clear(w.txn.enlisted)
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
		return nil, w.client.RefreshCoordinator(w.txn.claim.group)
	}
	return w.client.Coordinator(w.txn.claim.group)
}

// errEnlistAgain means that one partition was refused, and took the others with it.
var errEnlistAgain = errors.New("a partition cannot join the transaction")

// enlist adds the lanes' partitions to the transaction, and fails the lanes whose topic cannot join.
func (w *Writer) enlist(lanes []*lane) error {
	return w.retry("opening a transaction", func() error {
		wanted, partitions := map[place]*lane{}, map[string][]int32{}
		for _, l := range lanes {
			if l.active() && !w.txn.enlisted[l.place] {
				wanted[l.place], partitions[l.topic] = l, append(partitions[l.topic], l.partition)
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
					switch at := (place{topic, answer.Partition}); answer.Err {
					case sarama.ErrNoError:
						w.txn.open, w.txn.enlisted[at] = true, true
					case sarama.ErrUnknownTopicOrPartition, sarama.ErrTopicAuthorizationFailed:
						wanted[at].failure = answer.Err
					case sarama.ErrOperationNotAttempted:
						err = errEnlistAgain
					default:
						return answer.Err
					}
				}
			}
			return err
		})
	})
}

func (w *Writer) enlistGroup() error {
	return call(w.txnCoordinator, func(coordinator *sarama.Broker) error {
		response, err := coordinator.AddOffsetsToTxn(&sarama.AddOffsetsToTxnRequest{
			Version: 2, TransactionalID: w.txn.id, ProducerID: w.identity.id, ProducerEpoch: w.identity.epoch, GroupID: w.txn.claim.group,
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
			GroupID: claim.group, GenerationID: claim.session.GenerationID(), MemberID: claim.session.MemberID(),
			Topics: map[string][]*sarama.PartitionOffsetMetadata{claim.Topic: {{Partition: claim.Partition, Offset: next, LeaderEpoch: -1}}},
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
