package backoff

import (
	"context"
	"math"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestDelayDoublesUpToMaxWithJitter(t *testing.T) {
	policy := Policy{Min: time.Second, Max: 5 * time.Second}
	for failures, seconds := range map[int]time.Duration{0: 1, 1: 1, 2: 2, 3: 4, 4: 5, math.MaxInt: 5} {
		delays := make([]time.Duration, 100)
		for i := range delays {
			delays[i] = policy.Delay(failures)
		}
		assert.LessOrEqual(t, slices.Max(delays), seconds*time.Second, failures)
		assert.GreaterOrEqual(t, slices.Min(delays), seconds*750*time.Millisecond, failures)
		assert.Less(t, slices.Min(delays), slices.Max(delays), failures)
	}
}

func TestSleepEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()
		start := time.Now()
		assert.True(t, Sleep(ctx, 2*time.Second))
		assert.Equal(t, 2*time.Second, time.Since(start))
		assert.False(t, Sleep(ctx, time.Hour))
		assert.Equal(t, 3*time.Second, time.Since(start))
		assert.False(t, Sleep(ctx, 0))
	})
}
