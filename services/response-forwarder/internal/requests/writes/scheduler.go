package writes

import (
	"maps"
	"time"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/internal/calls"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

const (
	// A write is in memory as it was stored, as text, and encoded for the plugin.
	writeCopies = 3
	// uncountedWriteBytes is a write too small to count: its connection costs as much.
	uncountedWriteBytes = 8 << 10
	// claimLife is how long a claim on memory is kept for a request that no longer asks.
	claimLife = 2 * time.Second
)

// Scheduler decides which of one plugin's ready writes may go: each needs a
// call, the memory for its body and handle, and a call to any policy executor. It does no I/O, never waits and is given
// the time, so previews run it on their simulated clock. It is for one goroutine.
type Scheduler struct {
	limiter *calls.Limiter
	memory  *budget.Pool
	// policyCalls is nil without a policy executor.
	policyCalls *budget.Pool
	// claims keep the place, in the queue for memory, of the requests that found none free.
	claims map[string]memoryClaim
}

type memoryClaim struct {
	grant    *budget.Grant
	lastSeen time.Time
}

// Permit lets one write go.
type Permit struct {
	*calls.Slot
	memory, policyCall *budget.Grant
}

// Release gives all of it back.
func (p Permit) Release(now time.Time) {
	p.Slot.Release(now)
	p.memory.Release()
	p.policyCall.Release()
}

// NewScheduler returns the Scheduler for a plugin of which nothing is known.
func NewScheduler(s dmi.Settings, memory, policyCalls *budget.Pool) *Scheduler {
	return &Scheduler{limiter: calls.NewLimiter(calls.Writes(), s), memory: memory, policyCalls: policyCalls, claims: map[string]memoryClaim{}}
}

// Advance lets time pass, and returns the plugin's limit on writes and how much of it is in use.
func (s *Scheduler) Advance(now time.Time) budget.Stats {
	maps.DeleteFunc(s.claims, func(_ string, claim memoryClaim) bool {
		stale := now.Sub(claim.lastSeen) > claimLife
		if stale {
			claim.grant.Release()
		}
		return stale
	})
	s.limiter.Advance(now)
	return s.limiter.Stats()
}

// Deal gives out permits round-robin, one at a time, and returns those of each request.
func (s *Scheduler) Deal(queue []request.ReadyWrites, now time.Time) [][]Permit {
	permits, blocked := make([][]Permit, len(queue)), make([]bool, len(queue))
	for dealt := true; dealt; {
		dealt = false
		for i, ready := range queue {
			if blocked[i] || len(permits[i]) >= ready.Count {
				continue
			}
			permit, ok := s.permit(ready, now)
			if ok {
				permits[i], dealt = append(permits[i], permit), true
			}
			blocked[i] = !ok
		}
	}
	return permits
}

// permit leaves a write unclaimed until it can be checked at once, so that until then it can expire or be cancelled.
func (s *Scheduler) permit(ready request.ReadyWrites, now time.Time) (Permit, bool) {
	permit, ok := s.permitCall(ready, now)
	if ok && s.policyCalls != nil {
		if permit.policyCall, ok = s.policyCalls.TryAcquire(ready.Owner, 1); !ok {
			permit.Release(now)
		}
	}
	return permit, ok
}

func (s *Scheduler) permitCall(ready request.ReadyWrites, now time.Time) (Permit, bool) {
	slot := s.limiter.TryAcquire(ready.Owner)
	if slot == nil || ready.Bytes <= uncountedWriteBytes {
		return Permit{Slot: slot}, slot != nil
	}
	id := ready.Owner.Request
	memory := s.claims[id].grant
	if memory == nil {
		memory = s.memory.Enqueue(ready.Owner, writeCopies*int64(ready.Bytes))
	}
	if !memory.Admitted() {
		s.claims[id] = memoryClaim{memory, now}
		slot.Release(now)
		return Permit{}, false
	}
	delete(s.claims, id)
	return Permit{Slot: slot, memory: memory}, true
}
