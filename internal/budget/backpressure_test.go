package budget

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestBulkWorkPausesOnlyWhileAStepIsLate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &Backpressure{Target: time.Second, MaxPause: time.Minute}
		waited := func(ctx context.Context) time.Duration {
			start := time.Now()
			b.Wait(ctx)
			return time.Since(start)
		}
		time.Sleep(2 * time.Second)
		assert.Zero(t, waited(t.Context()), "the stage is idle")

		endFirst, endSecond := b.Step(), b.Step()
		assert.Zero(t, waited(t.Context()), "the steps are on time")
		time.AfterFunc(5*time.Second, endFirst)
		time.Sleep(2 * time.Second)
		assert.Equal(t, 3*time.Second, waited(t.Context()), "until a step ends")
		assert.Zero(t, waited(t.Context()), "each end lets work go on, although another step is late")

		time.Sleep(time.Second)
		brief, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		assert.Equal(t, 10*time.Second, waited(brief))
		assert.Equal(t, 50*time.Second, waited(t.Context()), "the rest of MaxPause")
		assert.Zero(t, waited(t.Context()), "a stage that is stuck stops nothing")
		endSecond()
	})
}
