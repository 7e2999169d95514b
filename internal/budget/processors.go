package budget

import (
	"context"
	"runtime"
	"runtime/metrics"
	"time"

	"example.com/ncmp/pkg/backoff"
)

const (
	// maxRunnablePerProcessor is about a millisecond of work.
	maxRunnablePerProcessor = 8
	yieldInterval           = time.Millisecond
	// maxYields keeps bulk work going beside other work that never pauses.
	maxYields = 10
)

// Processors is admission control for bulk work. Go's scheduler has no priorities, so a small
// request would wait behind every call of a large one, again after each of its own round trips.
type Processors struct {
	turn        chan struct{} // held for runnable
	runnable    []metrics.Sample
	maxRunnable uint64
}

// NewProcessors returns the admission to this process's processors.
func NewProcessors() *Processors {
	return &Processors{
		turn: make(chan struct{}, 1), runnable: []metrics.Sample{{Name: "/sched/goroutines/runnable:goroutines"}},
		maxRunnable: uint64(maxRunnablePerProcessor * runtime.GOMAXPROCS(0)),
	}
}

// Yield waits while many goroutines are waiting to run, or until ctx ends. Call it before each step of bulk work.
func (p *Processors) Yield(ctx context.Context) {
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return
	}
	for range maxYields {
		if metrics.Read(p.runnable); p.runnable[0].Value.Uint64() <= p.maxRunnable || !backoff.Sleep(ctx, yieldInterval) {
			return
		}
	}
}
