package settle

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

const (
	// An interval gathers the receipts of many batches into one transaction. It grows with
	// the time that those take, since they lock the chunks that settling needs.
	minNoteInterval, maxNoteInterval = 100 * time.Millisecond, 500 * time.Millisecond
	// maxUnnoted is the most records of a partition that are delivered and not yet noted, and so the most that
	// a crash can make arrive again. It must be above the length of a batch.
	maxUnnoted = 10_000
	// maxReceipts is more batches than a partition has within an interval.
	maxReceipts = 256
)

// A receipt says how the deliveries of one batch of records went.
type receipt struct {
	targets []delivered
	// mark is the time of the batch's last mark, or zero.
	mark       time.Time
	records    int64
	nextOffset int64
}

type delivered struct {
	request  *request.Request
	position int
	stage    request.Delivery
}

func (b *batch) receipt(refusals []error) receipt {
	r := receipt{targets: make([]delivered, 0, len(b.deliveries)), mark: b.mark, records: int64(len(b.records)), nextOffset: b.records[len(b.records)-1].Offset + 1}
	for i := range b.deliveries {
		delivery := &b.deliveries[i]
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
	return r
}

// unnoted is the receipts of one partition that are due to be noted, as one.
type unnoted struct {
	receipt
	partition int32
	// more has the receipts that follow.
	more <-chan receipt
}

// topUp adds the receipts that have come meanwhile.
func (u *unnoted) topUp() {
	for range len(u.more) {
		next := <-u.more
		u.targets, u.records, u.nextOffset = append(u.targets, next.targets...), u.records+next.records, next.nextOffset
		if !next.mark.IsZero() {
			u.mark = next.mark
		}
	}
	u.more = nil
}

// keepReceipts notes deliveries beside the work on later records, and commits an offset only after them.
func (s *Settler) keepReceipts(ctx context.Context, claim *kafka.Claim, receipts <-chan receipt, window *semaphore.Weighted) {
	for first := range receipts {
		all := &unnoted{first, claim.Partition, receipts}
		if !claim.Persist(ctx, func() error { return s.noting.Do(ctx, all) }) {
			return
		}
		claim.Commit(all.nextOffset, "")
		window.Release(all.records)
	}
}

func (s *Settler) note(ctx context.Context, partitions []*unnoted) error {
	var targets []delivered
	for _, u := range partitions {
		u.topUp()
		targets = append(targets, u.targets...)
	}
	if err := s.noteTargets(ctx, targets); err != nil {
		return err
	}
	for _, u := range partitions {
		if u.mark.IsZero() {
			continue
		}
		if err := s.Ledger.Mark(ctx, u.partition, u.mark); err != nil {
			return err
		}
		s.Marked()
	}
	return nil
}

func (s *Settler) noteTargets(ctx context.Context, targets []delivered) error {
	keys, requests := request.ChunkKeys{}, map[string]*request.Request{}
	for i, target := range targets {
		// Two batches can have read one request twice.
		if requests[target.request.ID] == nil {
			requests[target.request.ID] = target.request
		}
		targets[i].request = requests[target.request.ID]
		keys[targets[i].request.Key(target.position)] = true
	}
	noted := map[request.Delivery]float64{}
	err := s.edit(ctx, keys, time.Now(), func(states *request.ChunkStates) {
		for _, target := range targets {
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
	return nil
}
