package budget

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// leastGarbageBytes keeps a small heap from being collected a hundred times a second, at a fixed cost each time.
	leastGarbageBytes = 24 << 20
	// leastGCPercent is for a large heap, which Go's default of 100 would let double.
	leastGCPercent = 50
)

// TuneCollector fits the garbage that may gather between two collections to the live heap, from now on. It leaves a GOGC alone.
func TuneCollector() {
	if os.Getenv("GOGC") == "" {
		retune(100)
	}
}

func retune(percent int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	// Each change stops the world for a moment.
	if wanted := gcPercent(live[0].Value.Uint64()); wanted < percent*4/5 || wanted > percent*5/4 {
		debug.SetGCPercent(wanted)
		percent = wanted
	}
	// The next collection finds this unreachable. Holding a pointer, it shares its allocation with nothing.
	runtime.AddCleanup(new(*byte), retune, percent)
}

func gcPercent(liveBytes uint64) int {
	const leastLiveBytes = 4 << 20 // the runtime counts no less
	return max(leastGCPercent, int(100*leastGarbageBytes/max(liveBytes, leastLiveBytes)))
}
