package plugin

import (
	"context"
	"net/http"
	"sync"
	"time"
)

// readPool is the BulkReader of a driver that has none. Each job waits for one
// slot at a time, so they take turns, and a huge batch delays only itself.
type readPool struct {
	driver Driver
	slots  *callSlots
	// maxWait keeps a backlog from spending the slots on reads that NCMP has timed out.
	maxWait, timeout time.Duration
}

func newReadPool(driver Driver, s Settings) *readPool {
	return &readPool{driver, newCallSlots(s.MaxCalls), s.MaxWait, s.Timeout}
}

func (p *readPool) AcceptReads(_ context.Context, reads Reads) (Job, error) {
	return func(ctx context.Context, publish func(...Result)) {
		var running sync.WaitGroup
		defer running.Wait()
		waiting, cancel := context.WithTimeout(ctx, p.maxWait)
		defer cancel()
		for i, target := range reads.Targets {
			if !p.slots.acquire(waiting, target.Device.ID) {
				publish(givenUp(i, len(reads.Targets))...)
				return
			}
			running.Go(func() {
				// Held until the result is published, which bounds the answers in memory.
				defer p.slots.release(target.Device.ID)
				answer, err := p.read(ctx, target)
				publish(Result{i, answer, err})
			})
		}
	}, nil
}

func (p *readPool) read(ctx context.Context, target Target) (_ Answer, err error) {
	defer catchPanic(&err)
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	return p.driver.Read(ctx, target.Device, target.Read)
}

// givenUp spares the client the wait for NCMP's timeout.
func givenUp(first, end int) (results []Result) {
	for i := first; i < end; i++ {
		results = append(results, Result{Target: i, Err: &Error{Status: http.StatusServiceUnavailable, Message: "the plugin was too busy to read the device, or was stopping"}})
	}
	return results
}
