package service

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/backoff"
)

// StallAfter is how long one turn of a loop may take before it is logged.
const StallAfter = 30 * time.Second

// Watchdog logs a warning unless the returned function is called within limit.
func Watchdog(ctx context.Context, activity string, limit time.Duration) (done func()) {
	timer := time.AfterFunc(limit, func() {
		zerolog.Ctx(ctx).Warn().Str("activity", activity).Stringer("for", limit).Msg("stalled")
	})
	return func() { timer.Stop() }
}

// Signal wakes a Loop. Wakes that come while it works collapse into one more turn.
type Signal chan struct{}

// NewSignal returns a Signal with no wake pending.
func NewSignal() Signal {
	return make(Signal, 1)
}

// Wake never blocks.
func (s Signal) Wake() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Loop calls turn at once, and then after each interval or wake, until ctx
// ends. wake may be nil. A failed turn is logged and retried with back-off.
func Loop(ctx context.Context, interval time.Duration, wake Signal, turn func(context.Context) error) {
	timer := time.NewTimer(interval)
	defer timer.Stop()
	for failures := 0; ctx.Err() == nil; {
		done := Watchdog(ctx, "loop", StallAfter)
		err := turn(ctx)
		done()
		if err != nil && ctx.Err() == nil {
			failures++
			zerolog.Ctx(ctx).Warn().Err(err).Int("failures", failures).Msg("will try again")
			backoff.Outage().Wait(ctx, failures)
			continue
		}
		failures = 0
		timer.Reset(interval)
		select {
		case <-timer.C:
		case <-wake:
		case <-ctx.Done():
		}
	}
}

// WithGrace returns a context that ends a grace period after parent does, for
// work that is better finished than cut short at shutdown.
func WithGrace(parent context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() {
		backoff.Sleep(ctx, grace)
		cancel()
	})
	return ctx, func() {
		stop()
		cancel()
	}
}
