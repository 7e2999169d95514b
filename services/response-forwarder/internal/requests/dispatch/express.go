package dispatch

import (
	"context"
	"time"

	"example.com/ncmp/services/response-forwarder/internal/requests/ledger"
)

const (
	// expressShare is the part of a plugin's room that one replica may fill without looking again.
	expressShare = 8
	// An allowance is renewed when it is this old, and void when it is that old.
	allowanceRenewal, allowanceLife = 500 * time.Millisecond, 2 * time.Second
)

// An allowance is how many targets may pass a plugin's line, which was empty when it was last seen.
type allowance struct {
	granted, left int
	seen          time.Time
}

// Express returns a lease for a new chunk that need not queue. The ledger can
// then record it as sent at once, which spares a small read a transaction.
func (d *Dispatcher) Express(plugin string, targets int) *ledger.Lease {
	d.mu.Lock()
	defer d.mu.Unlock()
	a := d.allowances[plugin]
	if a == nil || targets > a.left || time.Since(a.seen) > allowanceLife {
		return nil
	}
	if a.left -= targets; a.left < a.granted/2 || time.Since(a.seen) > allowanceRenewal {
		d.woken[plugin] = true
		d.wake.Wake()
	}
	return new(d.leases.next())
}

// Send starts a chunk that was recorded under a lease from Express.
func (d *Dispatcher) Send(ctx context.Context, work ledger.Work) {
	select {
	case d.express <- work:
	case <-ctx.Done(): // the lease runs out, and the chunk is taken over
	}
}
