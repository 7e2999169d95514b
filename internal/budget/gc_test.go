package budget

import (
	"crypto/sha256"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func tune(t *testing.T) {
	t.Setenv("GOGC", "")
	debug.SetGCPercent(100)
	var tuner sync.WaitGroup
	t.Cleanup(tuner.Wait)
	tuner.Go(func() { TuneCollector(t.Context()) })
}

func metric(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func awaitPercent(t *testing.T, fits func(uint64) bool) {
	t.Helper()
	require.Eventually(t, func() bool {
		runtime.GC()
		return fits(metric("/gc/gogc:percent"))
	}, time.Minute, time.Millisecond)
}

func TestTheCollectorFollowsTheLiveHeap(t *testing.T) {
	tune(t)
	large := make([]byte, 100<<20)
	awaitPercent(t, func(percent uint64) bool { return percent < 70 })
	undo := AllowGarbage(200 << 20)
	awaitPercent(t, func(percent uint64) bool { return percent > 150 })
	undo()
	awaitPercent(t, func(percent uint64) bool { return percent < 70 })
	runtime.KeepAlive(large)
	awaitPercent(t, func(percent uint64) bool { return percent > 100 })
}

// peakOfBurst keeps every processor busy making garbage, with 32 MiB live.
func peakOfBurst() uint64 {
	var workers sync.WaitGroup
	peaks := make([]uint64, 32)
	for i := range peaks {
		workers.Go(func() {
			live := make([]byte, 1<<20)
			for n := range 300 {
				garbage := slices.Clone(live[:64<<10])
				garbage[0] = sha256.Sum256(garbage)[0] // some work for each allocation, as in a service
				peaks[i] = max(peaks[i], metric("/memory/classes/heap/objects:bytes"))
				if n%20 == 0 {
					runtime.Gosched()
				}
			}
			runtime.KeepAlive(live)
		})
	}
	workers.Wait()
	return slices.Max(peaks)
}

func TestABurstIsNotCollectedAtThePercentageOfAnIdleHeap(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2)) // more would outrun tuneInterval
	tune(t)
	var peaks []uint64
	for range 5 {
		awaitPercent(t, func(percent uint64) bool { return percent > 300 })
		peaks = append(peaks, peakOfBurst())
	}
	assert.Less(t, slices.Min(peaks), uint64(90<<20), peaks)
}
