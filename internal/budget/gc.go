package budget

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"

	"example.com/ncmp/pkg/backoff"
)

const (
	// leastGarbageBytes keeps a small heap from being collected a hundred times a second, at a fixed cost each time.
	leastGarbageBytes = 24 << 20
	// leastGCPercent is for a large heap, which Go's default of 100 would let double.
	leastGCPercent = 50
	// tuneInterval is about the time in which a busy process allocates leastGarbageBytes.
	tuneInterval = 20 * time.Millisecond
)

// extraGarbageBytes is the process's, as the collector is.
var extraGarbageBytes atomic.Int64

// AllowGarbage lets that much more gather between two collections, until undo is called.
func AllowGarbage(bytes int64) (undo func()) {
	extraGarbageBytes.Add(bytes)
	return func() { extraGarbageBytes.Add(-bytes) }
}

// TuneCollector fits the garbage that may gather between two collections to the live heap, until ctx ends. It leaves a GOGC alone.
//
// It polls. A cleanup or finalizer would run only once its object is swept, which a busy process puts
// off until the next collection: the percentage for a small heap would then multiply a large one.
func TuneCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		<-ctx.Done()
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for percent := 100; backoff.Sleep(ctx, tuneInterval); {
		metrics.Read(live)
		// Each change stops the world for a moment.
		if wanted := gcPercent(live[0].Value.Uint64()); wanted < percent*4/5 || wanted > percent*5/4 {
			debug.SetGCPercent(wanted)
			percent = wanted
		}
	}
}

func gcPercent(liveBytes uint64) int {
	const leastLiveBytes = 4 << 20 // the runtime counts no less
	return max(leastGCPercent, int(100*uint64(leastGarbageBytes+extraGarbageBytes.Load())/max(liveBytes, leastLiveBytes)))
}
