// Package groupcommit lets concurrent callers share one database transaction.
// A lone caller commits at once; a group forms only while a commit is under way.
package groupcommit

import (
	"context"
	"time"

	"example.com/ncmp/pkg/backoff"
)

// Group commits items in batches. Run must be running for Do to make progress.
type Group[T any] struct {
	// Pause, if set, says how long to wait after a commit, so that the next has more items.
	// It is asked before the items are given back, and not for a commit that was full.
	Pause func(items []T, took time.Duration) time.Duration

	maxItems int
	commit   func(context.Context, []T) error
	calls    chan call[T]
}

type call[T any] struct {
	item T
	done chan error
}

// New returns a Group that passes up to maxItems at a time to commit.
func New[T any](maxItems int, commit func(context.Context, []T) error) *Group[T] {
	return &Group[T]{maxItems: maxItems, commit: commit, calls: make(chan call[T])}
}

// Do returns the error of the commit that held item. If ctx ends first, the
// item may still be committed, and the caller must not touch it again.
func (g *Group[T]) Do(ctx context.Context, item T) error {
	done := make(chan error, 1)
	select {
	case g.calls <- call[T]{item, done}:
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Run commits until ctx ends.
func (g *Group[T]) Run(ctx context.Context) {
	for {
		select {
		case first := <-g.calls:
			if pause := g.commitWaiting(ctx, first); pause > 0 {
				backoff.Sleep(ctx, pause)
			}
		case <-ctx.Done():
			return
		}
	}
}

func (g *Group[T]) commitWaiting(ctx context.Context, first call[T]) (pause time.Duration) {
	items, waiters := []T{first.item}, []chan error{first.done}
	for more := true; more && len(items) < g.maxItems; {
		select {
		case next := <-g.calls:
			items, waiters = append(items, next.item), append(waiters, next.done)
		default:
			more = false
		}
	}
	start := time.Now()
	err := g.commit(ctx, items)
	if g.Pause != nil && len(items) < g.maxItems {
		pause = g.Pause(items, time.Since(start))
	}
	for _, done := range waiters {
		done <- err
	}
	return pause
}
