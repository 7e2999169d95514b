package bench

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/ncmp/test/bench/load"
	"example.com/ncmp/test/stack"
)

func requireRealServers(b *testing.B) {
	if !stack.Real() {
		b.Skip("it needs Apache Kafka and PostgreSQL: run make bench")
	}
}

// BenchmarkStart restarts each service on a full inventory.
func BenchmarkStart(b *testing.B) {
	requireRealServers(b)
	s := product(b, handles)
	b.ReportMetric(0, "ns/op")
	for i, name := range []string{"gateway", "forwarder", "coordinator"} {
		var seconds []float64
		for range 3 {
			s.services[i].Stop()
			start := time.Now()
			s.services[i].Start().AwaitReady()
			seconds = append(seconds, time.Since(start).Seconds())
		}
		b.ReportMetric(slices.Max(seconds), name+"-s")
	}
}

// BenchmarkTenfold does some work, and then ten times as much.
func BenchmarkTenfold(b *testing.B) {
	requireRealServers(b)
	measure := func(b *testing.B, s side, size int, work func(size int)) {
		var seconds, megabytes []float64
		for _, size := range []int{size, size, 10 * size} { // the first warms up
			s.services.ResetPeaks()
			start := time.Now()
			work(size)
			seconds, megabytes = append(seconds, time.Since(start).Seconds()), append(megabytes, s.services.PeakMB())
		}
		b.Logf("%d: %.2f s, peak %.0f MB; %d: %.2f s, peak %.0f MB", size, seconds[1], megabytes[1], 10*size, seconds[2], megabytes[2])
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(seconds[2]/seconds[1], "x-time")
		b.ReportMetric(megabytes[2]/megabytes[1], "x-memory")
	}
	b.Run("targets", func(b *testing.B) {
		s := product(b, handles)
		reader := s.reader(b)
		measure(b, s, 10_000, func(size int) {
			_, err := load.Saturate(b.Context(), reader.Batch(size), 1, 0)
			require.NoError(b, err)
		})
	})
	b.Run("subscriptions", func(b *testing.B) {
		s, made := product(b, handles), 0
		topic := s.newTopic(b)
		measure(b, s, 200, func(size int) {
			s.subscribe(b, topic, made, made+size)
			made += size
		})
	})
}

// BenchmarkOverload offers three times what a stub with a delay of one second can serve.
func BenchmarkOverload(b *testing.B) {
	requireRealServers(b)
	s := product(b, handles, "NCMP_STUB_DELAY=1s", "NCMP_PLUGIN_MAX_UNANSWERED=1000", "NCMP_MAX_OPEN_TARGETS=4000")
	overload := func(b *testing.B, work load.Work, itemsEach, atOnce int) {
		const spell = 8 * time.Second
		full, err := load.Saturate(b.Context(), work, atOnce, spell/2)
		require.NoError(b, err)
		var megabytes []float64
		var over load.Sample
		for range 2 {
			s.services.ResetPeaks()
			over, err = load.Pace(b.Context(), work, 3*full.PerSecond()/float64(itemsEach), spell)
			require.NoError(b, err)
			require.Positive(b, over.Shed)
			megabytes = append(megabytes, s.services.PeakMB())
		}
		b.Logf("at most %.0f/s; overloaded %.0f/s, with %d of %d requests shed; peak %.0f MB in the first spell, %.0f MB in the second",
			full.PerSecond(), over.PerSecond(), over.Shed, over.Shed+len(over.Latencies), megabytes[0], megabytes[1])
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(over.PerSecond()/full.PerSecond(), "x-items/s")
	}
	b.Run("batch", func(b *testing.B) { overload(b, s.reader(b).Batch(100), 100, 30) })
	b.Run("sync", func(b *testing.B) { overload(b, s.restReader(b).Sync, 1, 256) })
}
