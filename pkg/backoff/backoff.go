// Package backoff paces retries. The retry itself stays a plain loop at the call site.
package backoff

import (
	"context"
	"math/rand/v2"
	"time"
)

// Policy doubles a delay from Min up to Max.
type Policy struct {
	Min, Max time.Duration
}

// Outage suits waiting for a broker, a database or another service to come back.
func Outage() Policy {
	return Policy{Min: 50 * time.Millisecond, Max: 2 * time.Second}
}

// Delay is the pause after the given number of failures, counted from 1.
// Up to a quarter is taken off at random, so that replicas drift apart.
func (p Policy) Delay(failures int) time.Duration {
	delay := p.Min
	for ; failures > 1 && delay < p.Max; failures-- {
		delay *= 2
	}
	delay = min(delay, p.Max)
	return delay - rand.N(delay/4+1)
}

// Wait pauses for Delay(failures), and reports false if ctx ended first.
func (p Policy) Wait(ctx context.Context, failures int) bool {
	return Sleep(ctx, p.Delay(failures))
}

// Sleep pauses for d, and reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
