package calls

import (
	"context"
	"net/http"
	"sync"
	"time"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/pkg/dmi"
)

// Kind is a kind of call. Each has its own Limiter for a plugin.
type Kind struct {
	name string
	// doublings is how often silence doubles the window within one timeout.
	doublings time.Duration
}

// SingleReads is the plain calls of single reads. Their window opens quickly in
// silence, since each read is somebody's whole request and its timeout does no lasting harm.
func SingleReads() Kind { return Kind{"single_read", 60} }

// BatchReads is the plain calls of batches.
func BatchReads() Kind { return Kind{"batch_read", 4} }

// Writes is all writes.
func Writes() Kind { return Kind{"write", 4} }

// Limiter shares the calls to one plugin between clients and requests, up to
// what its Window allows. It is given the time, and is safe for concurrent use.
type Limiter struct {
	pool     *budget.Pool
	maxCalls int

	mu     sync.Mutex
	window *Window
	begun  int // slots whose call has begun
}

// Slot is the right to make one call. Its methods are for one goroutine at a time.
type Slot struct {
	limiter      *Limiter
	grant        *budget.Grant
	call         Call
	begun, ended bool
}

// NewLimiter returns the Limiter for a plugin of which nothing is known.
func NewLimiter(kind Kind, s dmi.Settings) *Limiter {
	window := NewWindow(s.MaxCalls, s.Timeout, s.Timeout/kind.doublings)
	return &Limiter{pool: budget.NewPool(int64(window.Size(time.Time{}))), maxCalls: s.MaxCalls, window: window}
}

// Acquire waits for a Slot.
func (l *Limiter) Acquire(ctx context.Context, owner budget.Owner) (*Slot, error) {
	grant, err := l.pool.Acquire(ctx, owner, 1)
	if err != nil {
		return nil, err
	}
	return &Slot{limiter: l, grant: grant}, nil
}

// TryAcquire returns nil if the owner may have no Slot now.
func (l *Limiter) TryAcquire(owner budget.Owner) *Slot {
	grant, ok := l.pool.TryAcquire(owner, 1)
	if !ok {
		return nil
	}
	return &Slot{limiter: l, grant: grant}
}

// Advance lets the window see that time has passed without an answer.
func (l *Limiter) Advance(now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.resize(now)
}

// Stats gives the present limit as the capacity.
func (l *Limiter) Stats() budget.Stats {
	return l.pool.Stats()
}

// resize puts confirmed calls on top of the window. Each counts twice, as its request must leave as much free as it holds.
func (l *Limiter) resize(now time.Time) {
	confirmed := l.begun - l.window.Unconfirmed()
	l.pool.SetCapacity(int64(min(l.maxCalls, l.window.Size(now)+2*confirmed)))
}

// Begin says that the call is sent.
func (s *Slot) Begin(now time.Time) {
	l := s.limiter
	l.mu.Lock()
	defer l.mu.Unlock()
	s.call, s.begun = l.window.Begin(now), true
	l.begun++
}

// End says how the call went; failure is nil for a success. Only the first End counts.
func (s *Slot) End(failure *dmi.Error, now time.Time) {
	if s.ended {
		return
	}
	s.ended = true
	l := s.limiter
	l.mu.Lock()
	defer l.mu.Unlock()
	l.window.End(s.call, outcomeOf(failure, now.Sub(s.call.sent) >= l.window.timeout*9/10), now)
	l.resize(now)
}

// Release gives the Slot back. Call it once, when the result has been passed on.
func (s *Slot) Release(now time.Time) {
	if s.begun {
		s.End(dmi.NotSent(), now)
		l := s.limiter
		l.mu.Lock()
		l.begun--
		l.resize(now)
		l.mu.Unlock()
	}
	s.grant.Release()
}

func outcomeOf(failure *dmi.Error, tookTheTimeout bool) Outcome {
	switch {
	case failure == nil, failure.Kind == dmi.TooLarge, failure.Kind == dmi.Malformed, failure.Kind == dmi.NotHeld:
		return Served
	case failure.Kind == dmi.TimedOut && tookTheTimeout:
		return TimedOut
	case failure.Kind == dmi.Refused && failure.Status != http.StatusTooManyRequests && failure.Status != http.StatusServiceUnavailable:
		return Refused
	default:
		return Inconclusive
	}
}
