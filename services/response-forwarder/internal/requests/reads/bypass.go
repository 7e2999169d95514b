package reads

import (
	"context"
	"time"

	"example.com/ncmp/internal/lease"
	"example.com/ncmp/services/response-forwarder/internal/requests/ledger"
)

const (
	// bypassDivisor limits what one replica may send past the queue, before it looks again, to a part of the plugin's free capacity.
	bypassDivisor = 8
	// A bypassQuota is renewed at the first age, and void at the second.
	bypassRenewal, bypassLife = 500 * time.Millisecond, 2 * time.Second
)

// A bypassQuota is how many targets may skip a plugin's queue, which was empty when it was last seen.
type bypassQuota struct {
	granted, left int
	seen          time.Time
}

// Bypass returns a lease for a new chunk that need not queue, or nil. The ledger
// can then record the chunk as sent at once, which spares a small read a transaction.
func (d *Dispatcher) Bypass(plugin string, targets int) *lease.Term {
	d.mu.Lock()
	defer d.mu.Unlock()
	quota := d.quotas[plugin]
	if quota == nil || targets > quota.left || time.Since(quota.seen) > bypassLife {
		return nil
	}
	quota.left -= targets
	if quota.left < quota.granted/2 || time.Since(quota.seen) > bypassRenewal {
		d.small.add(plugin)
	}
	return new(d.leases.Next())
}

// Send starts a chunk that was recorded under a lease from Bypass.
func (d *Dispatcher) Send(ctx context.Context, work ledger.Work) {
	select {
	case d.bypassed <- work:
	case <-ctx.Done(): // the lease expires, and the chunk is taken over
	}
}
