package intake

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"example.com/ncmp/pkg/groupcommit"
	"example.com/ncmp/services/response-forwarder/internal/requests/ledger"
)

const (
	maxGroup   = 256
	maxWaiting = 16 * maxGroup
)

var errCrowded = errors.New("too many requests are waiting for the ledger")

// gate records requests in groups, while the ledger has room.
//
// Counting the open targets reads every running request, so the gate goes by an
// earlier count. Replicas can together overshoot by what they accept in a second.
type gate struct {
	ledger  *ledger.Ledger
	group   *groupcommit.Group[*ledger.Entry]
	waiting atomic.Int64

	maxOpen, room int
	counted       time.Time
}

func newGate(l *ledger.Ledger, maxOpen int) *gate {
	g := &gate{ledger: l, maxOpen: maxOpen}
	g.group = groupcommit.New(maxGroup, g.commit)
	return g
}

// Run records requests until ctx ends.
func (g *gate) Run(ctx context.Context) {
	g.group.Run(ctx)
}

func (g *gate) pass(ctx context.Context, entry *ledger.Entry) error {
	defer g.waiting.Add(-1)
	if g.waiting.Add(1) > maxWaiting {
		return errCrowded
	}
	if err := g.group.Do(ctx, entry); err != nil {
		return err
	}
	return entry.Refusal
}

func (g *gate) commit(ctx context.Context, entries []*ledger.Entry) (err error) {
	wanted := 0
	for _, entry := range entries {
		wanted += entry.Request.Expected
	}
	if err := g.recount(ctx, wanted); err != nil {
		return err
	}
	g.room, err = g.ledger.Accept(ctx, entries, g.room)
	return err
}

// recount comes sooner when the old count would refuse somebody.
func (g *gate) recount(ctx context.Context, wanted int) error {
	age := time.Since(g.counted)
	if age < 50*time.Millisecond || age < time.Second && wanted <= g.room {
		return nil
	}
	open, err := g.ledger.OpenTargets(ctx)
	if err != nil {
		return err
	}
	g.room, g.counted = g.maxOpen-open, time.Now()
	return nil
}
