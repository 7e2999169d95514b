package budget

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// yieldTime is on a simulated clock, which only Yield's own sleeps move.
func yieldTime(t *testing.T) (took time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		NewProcessors().Yield(t.Context())
		took = time.Since(start)
	})
	return took
}

func TestBulkWorkYieldsOnlyToALongRunQueue(t *testing.T) {
	assert.Zero(t, yieldTime(t))

	var done atomic.Bool
	var busy sync.WaitGroup
	for range 4 * maxRunnablePerProcessor * runtime.GOMAXPROCS(0) {
		busy.Go(func() {
			for !done.Load() {
				runtime.Gosched()
			}
		})
	}
	took := yieldTime(t)
	done.Store(true)
	busy.Wait()
	assert.Positive(t, took)
	assert.LessOrEqual(t, took, maxYields*yieldInterval, "and not for ever")
}
