package budget

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestTheCollectorFollowsTheLiveHeap(t *testing.T) {
	t.Setenv("GOGC", "")
	TuneCollector()
	awaitPercent := func(fits func(uint64) bool) {
		t.Helper()
		assert.Eventually(t, func() bool {
			runtime.GC()
			percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
			metrics.Read(percent)
			return fits(percent[0].Value.Uint64())
		}, time.Minute, time.Millisecond)
	}
	large := make([]byte, 100<<20)
	awaitPercent(func(percent uint64) bool { return percent < 70 })
	runtime.KeepAlive(large)
	awaitPercent(func(percent uint64) bool { return percent > 100 })
}
