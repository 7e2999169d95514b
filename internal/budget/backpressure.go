package budget

import (
	"context"
	"sync"
	"time"
)

// Backpressure pauses bulk work while the stage that it feeds is slow, so that a
// small request finds short queues there, and a free processor. It is safe for concurrent use.
//
// The stage works in steps. Bulk work goes on for Target after each step ends, and then waits for
// the next one to end, for up to MaxPause. So a stage that is always slow slows it, but never stops it.
type Backpressure struct {
	Target, MaxPause time.Duration

	mu       sync.Mutex
	underWay int
	// since is when the stage last ended a step, or began one while idle.
	since time.Time
	ended chan struct{} // nil while nobody waits
}

// Step says that the stage begins one.
func (b *Backpressure) Step() (end func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.underWay++; b.underWay == 1 {
		b.since = time.Now()
	}
	return b.end
}

func (b *Backpressure) end() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.underWay, b.since = b.underWay-1, time.Now()
	if b.ended != nil {
		close(b.ended)
		b.ended = nil
	}
}

// Wait returns when bulk work may go on, or ctx has ended.
func (b *Backpressure) Wait(ctx context.Context) {
	if ended, left := b.pause(); ended != nil {
		select {
		case <-ended:
		case <-time.After(left):
		case <-ctx.Done():
		}
	}
}

func (b *Backpressure) pause() (ended <-chan struct{}, left time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	late := time.Since(b.since) - b.Target
	if b.underWay == 0 || late < 0 || late >= b.MaxPause {
		return nil, 0
	}
	if b.ended == nil {
		b.ended = make(chan struct{})
	}
	return b.ended, b.MaxPause - late
}
