package expiry

import (
	"context"
	"maps"
	"slices"
	"time"

	"example.com/ncmp/services/response-forwarder/internal/requests/ledger"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

// Verdicts are far quicker to publish than to settle. So that other results do not queue
// behind a million of them, they go in rounds, and a full round is settled before the next.
const (
	roundTargets = 5000
	// roundPatience keeps a partition that is stuck from stopping the verdicts that would go to the others.
	roundPatience = time.Second
	roundInterval = 10 * time.Millisecond
)

// A round is the verdicts that were published together.
type round struct {
	order ledger.Order
	// chunkIDs is empty unless the round was full.
	chunkIDs  []string
	published time.Time
}

func (s *Sweeper) publishVerdicts(ctx context.Context) error {
	if last := s.lastRound; len(last.chunkIDs) > 0 && time.Since(last.published) < roundPatience {
		if unsettled, err := s.ledger.Awaiting(ctx, last.chunkIDs); err != nil || unsettled > 0 {
			time.AfterFunc(roundInterval, s.Wake)
			return err
		}
	}
	// Both ends of the queue take turns: a new request waits for no backlog, and an old one for no newer ones.
	order := ledger.OldestFirst
	if s.lastRound.order == order {
		order = ledger.NewestFirst
	}
	s.lastRound = round{order: order}
	closing, err := s.ledger.TakeClosing(ctx, order, roundTargets, s.leases.Next())
	if err != nil || len(closing) == 0 {
		return err
	}
	defer s.Wake() // there may be more
	published, targets := map[string]ledger.Called{}, 0
	for _, work := range closing {
		if work, err = s.ledger.Complete(ctx, work); err != nil {
			return err
		}
		if err := s.publisher.Fail(ctx, work.Request, work.Open, request.Verdict(work.Verdict)); err != nil {
			return err
		}
		published[work.ChunkID], targets = ledger.Called{Due: s.leases.Next().Until, Refetch: work.Refetch}, targets+len(work.Open)
	}
	if targets >= roundTargets/2 {
		s.lastRound.chunkIDs, s.lastRound.published = slices.Collect(maps.Keys(published)), time.Now()
	}
	return s.ledger.Await(ctx, s.leases.Owner, published)
}
