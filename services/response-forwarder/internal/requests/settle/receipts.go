package settle

import (
	"context"
	"time"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

const (
	// noteAfter gathers the receipts of many small batches into one transaction.
	noteAfter = 100 * time.Millisecond
	// maxUnnoted bounds the batches that a crash can make arrive again.
	maxUnnoted = 32
)

// A receipt says how the deliveries of one batch of records went.
type receipt struct {
	targets []delivered
	// mark is the time of the batch's last mark, or zero.
	mark       time.Time
	nextOffset int64
}

type delivered struct {
	request  *request.Request
	position int
	stage    request.Delivery
}

func (r *receipt) add(deliveries []Delivery, refusals []error) {
	for i, delivery := range deliveries {
		stage := request.Delivered
		if refusals[i] != nil {
			stage = request.Undeliverable
		}
		for _, result := range delivery.Results {
			for _, position := range result.Positions {
				r.targets = append(r.targets, delivered{delivery.Request, position, stage})
			}
		}
	}
}

// keepReceipts notes deliveries beside the work on later records, and commits an offset only after them.
func (s *Settler) keepReceipts(ctx context.Context, claim *kafka.Claim, receipts <-chan receipt) {
	for all := range receipts {
		backoff.Sleep(claim.Owned, noteAfter)
		for range len(receipts) {
			next := <-receipts
			if all.targets, all.nextOffset = append(all.targets, next.targets...), next.nextOffset; !next.mark.IsZero() {
				all.mark = next.mark
			}
		}
		if !claim.Persist(ctx, func() error { return s.note(ctx, claim.Partition, all) }) {
			return
		}
		claim.Commit(all.nextOffset, "")
	}
}

func (s *Settler) note(ctx context.Context, partition int32, r receipt) error {
	keys, requests := request.ChunkKeys{}, map[string]*request.Request{}
	for i, target := range r.targets {
		// Two batches can have read one request twice.
		if requests[target.request.ID] == nil {
			requests[target.request.ID] = target.request
		}
		r.targets[i].request = requests[target.request.ID]
		keys[r.targets[i].request.Key(target.position)] = true
	}
	noted := map[request.Delivery]float64{}
	err := s.edit(ctx, keys, time.Now(), func(states *request.ChunkStates) {
		for _, target := range r.targets {
			if outcome := states.Outcome(target.request, target.position); outcome != nil && outcome.Delivery == request.Settled {
				outcome.Delivery = target.stage
				noted[target.stage]++
			}
		}
	})
	if err != nil {
		return err
	}
	s.delivered.Add(noted[request.Delivered])
	s.undeliverable.Add(noted[request.Undeliverable])
	if r.mark.IsZero() {
		return nil
	}
	defer s.Marked()
	return s.Ledger.Mark(ctx, partition, r.mark)
}
