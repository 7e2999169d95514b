package bench

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/ncmp/test/bench/load"
)

const handles = 50_000

var (
	rounds = flag.Int("rounds", 7, "how often each side is measured")
	length = flag.Duration("length", 3*time.Second, "how long each round starts work")
)

// A contender is work on one side, and how it is driven.
type contender struct {
	side
	name  string
	drive func(time.Duration) (load.Sample, error)

	samples []load.Sample
	cpu     time.Duration
}

func (s side) saturated(b *testing.B, work load.Work, atOnce int) *contender {
	return &contender{side: s, drive: func(length time.Duration) (load.Sample, error) {
		return load.Saturate(b.Context(), work, atOnce, length)
	}}
}

func (s side) paced(b *testing.B, work load.Work, perSecond float64) *contender {
	return &contender{side: s, drive: func(length time.Duration) (load.Sample, error) {
		return load.Pace(b.Context(), work, perSecond, length)
	}}
}

type figure struct {
	unit string
	of   func(load.Sample) float64
}

func percentile(percent int) figure {
	return figure{fmt.Sprintf("p%d-ms", percent), func(s load.Sample) float64 { return s.Percentile(percent).Seconds() * 1000 }}
}

var (
	throughput = []figure{{"items/s", load.Sample.PerSecond}}
	latency    = []figure{percentile(50), percentile(99)}
)

// compare warms both sides up, alternates them, and prints medians with their least and greatest.
func compare(b *testing.B, figures []figure, ours, theirs *contender) {
	ours.name, theirs.name = "product", "baseline"
	both := []*contender{ours, theirs}
	for round := range 1 + *rounds {
		for _, c := range both {
			if round == 0 {
				c.services.ResetPeaks()
			}
			before := c.services.CPU()
			sample, err := c.drive(*length)
			require.NoError(b, err, c.name)
			require.Zero(b, sample.Shed, c.name)
			if round > 0 {
				c.samples, c.cpu = append(c.samples, sample), c.cpu+c.services.CPU()-before
			}
		}
		slices.Reverse(both)
	}
	for _, c := range []*contender{ours, theirs} {
		line, items := fmt.Sprintf("%-8s", c.name), 0
		for _, f := range figures {
			values := c.values(f)
			line += fmt.Sprintf("  %s %.5g (%.5g to %.5g)", f.unit, median(values), values[0], values[len(values)-1])
		}
		for _, sample := range c.samples {
			items += sample.Items
		}
		b.Logf("%s  CPU/item %s  peak %.0f MB", line, (c.cpu / time.Duration(items)).Round(100*time.Nanosecond), c.services.PeakMB())
	}
	b.ReportMetric(0, "ns/op")
	for _, f := range figures {
		b.ReportMetric(median(ours.values(f))/median(theirs.values(f)), "x-"+f.unit)
	}
}

func (c *contender) values(f figure) (values []float64) {
	for _, sample := range c.samples {
		values = append(values, f.of(sample))
	}
	slices.Sort(values)
	return values
}

func median(sorted []float64) float64 {
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func BenchmarkRatios(b *testing.B) {
	requireRealServers(b)
	ours, theirs := product(b, handles), baseline(b, handles)
	run := func(name string, figures []figure, prepare func(*testing.B, side) *contender) {
		b.Run(name, func(b *testing.B) { compare(b, figures, prepare(b, ours), prepare(b, theirs)) })
	}
	run("batch", throughput, func(b *testing.B, s side) *contender { return s.saturated(b, s.reader(b).Batch(10_000), 2) })
	run("single", throughput, func(b *testing.B, s side) *contender { return s.saturated(b, s.reader(b).Single, 256) })
	run("single-at-200", latency, func(b *testing.B, s side) *contender { return s.paced(b, s.reader(b).Single, 200) })
	run("sync", throughput, func(b *testing.B, s side) *contender { return s.saturated(b, s.restReader(b).Sync, 64) })
	run("sync-at-1000", latency, func(b *testing.B, s side) *contender { return s.paced(b, s.restReader(b).Sync, 1000) })
	run("provmns", throughput, func(b *testing.B, s side) *contender { return s.saturated(b, s.restReader(b).Object, 64) })

	const burst, bursts = 2000, 24
	run("changes", throughput, func(b *testing.B, s side) *contender { return s.saturated(b, s.changes(b).Burst(burst), bursts) })
	b.Run("routed", func(b *testing.B) {
		const subscriptions = 1000
		routed := product(b, handles, "NCMP_CHANGES_HOLD=1s")
		topic := routed.newTopic(b)
		routed.subscribe(b, topic, 0, subscriptions)
		routed.fleet.Handles = subscriptions
		// Each change waits a second in the window, so more must be under way than pass in a second.
		compare(b, throughput, routed.saturated(b, routed.changes(b, topic).Burst(burst), 2*bursts), ours.saturated(b, ours.changes(b).Burst(burst), bursts))
	})
}
