package intake

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"example.com/ncmp/pkg/groupcommit"
	"example.com/ncmp/services/response-forwarder/internal/ledger"
)

const (
	maxGroup   = 256
	maxWaiting = 16 * maxGroup
)

var (
	errFull    = errors.New("the ledger is full")
	errCrowded = errors.New("too many requests are waiting for the ledger")
)

// gate records requests in groups, while the ledger has room.
//
// Counting the open targets reads every open chunk, so the gate adds to an
// earlier count. Replicas can together overshoot by what they accept in a second.
type gate struct {
	ledger  *ledger.Ledger
	group   *groupcommit.Group[*applicant]
	waiting atomic.Int64

	maxOpen, open int
	counted       time.Time
}

type applicant struct {
	entry   *ledger.Entry
	refused bool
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
	a := &applicant{entry: entry}
	if err := g.group.Do(ctx, a); err != nil {
		return err
	}
	if a.refused {
		return errFull
	}
	return nil
}

func (g *gate) commit(ctx context.Context, applicants []*applicant) error {
	entries, wanted := make([]*ledger.Entry, len(applicants)), 0
	for i, a := range applicants {
		entries[i] = a.entry
		wanted += len(a.entry.Request.Targets)
	}
	if err := g.recount(ctx, wanted); err != nil {
		return err
	}
	return g.ledger.Accept(ctx, entries, func(i int) bool {
		targets := len(entries[i].Request.Targets)
		if applicants[i].refused = g.open+targets > g.maxOpen; applicants[i].refused {
			return false
		}
		g.open += targets
		return true
	})
}

// recount comes sooner when the old count would refuse somebody.
func (g *gate) recount(ctx context.Context, wanted int) error {
	age := time.Since(g.counted)
	if age < 50*time.Millisecond || age < time.Second && g.open+wanted <= g.maxOpen {
		return nil
	}
	open, err := g.ledger.OpenTargets(ctx)
	if err != nil {
		return err
	}
	g.open, g.counted = open, time.Now()
	return nil
}
