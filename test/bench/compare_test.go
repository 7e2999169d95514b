package bench

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/ncmp/test/bench/load"
	"example.com/ncmp/test/stack"
)

var (
	rounds = flag.Int("rounds", 5, "how often each side is measured")
	length = flag.Duration("length", 3*time.Second, "how long each round starts work")
)

// A contender is work on one side, and how it is driven.
type contender struct {
	side
	drive func(time.Duration) (load.Sample, error)

	rounds []round
}

// A round is one sample, and the processor time that it took.
type round struct {
	load.Sample
	services, postgres time.Duration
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
	of   func(round) float64
}

func percentile(percent int) figure {
	return figure{fmt.Sprintf("p%d-ms", percent), func(r round) float64 { return r.Percentile(percent).Seconds() * 1000 }}
}

func perItem(unit string, cpu func(round) time.Duration) figure {
	return figure{unit, func(r round) float64 { return cpu(r).Seconds() * 1e6 / float64(r.Items) }}
}

var (
	cpu         = perItem("CPU-µs", func(r round) time.Duration { return r.services + r.postgres })
	postgresCPU = perItem("PostgreSQL-µs", func(r round) time.Duration { return r.postgres })

	throughput = []figure{{"items/s", round.PerSecond}, cpu}
	latency    = []figure{percentile(50), percentile(99), cpu}
)

// compare warms the sides up, has them take turns, and prints medians with their least and greatest.
// Its metrics are the ratios of the first side to each of the others.
func compare(b *testing.B, figures []figure, all ...*contender) {
	postgres := stack.PostgresCPU(b)
	for _, c := range all {
		c.services.ResetPeaks()
		c.measure(b, postgres)
	}
	for n := range *rounds {
		for i := range all {
			c := all[(n+i)%len(all)]
			c.rounds = append(c.rounds, c.measure(b, postgres))
		}
	}
	for _, c := range all {
		line := fmt.Sprintf("%-8s", c.name)
		for _, f := range figures {
			values := c.values(f)
			line += fmt.Sprintf("  %s %.5g (%.5g to %.5g)", f.unit, median(values), values[0], values[len(values)-1])
		}
		b.Logf("%s, PostgreSQL's %.3g  peak %.0f MB", line, median(c.values(postgresCPU)), c.services.PeakMB())
	}
	b.ReportMetric(0, "ns/op")
	for _, other := range all[1:] {
		for _, f := range figures {
			b.ReportMetric(median(all[0].values(f))/median(other.values(f)), "x-"+other.name+"-"+f.unit)
		}
	}
}

// measure counts processor time until the side has noted its deliveries, which comes after the client has them.
func (c *contender) measure(b *testing.B, postgres func() time.Duration) round {
	services, database := c.services.CPU(), postgres()
	sample, err := c.drive(*length)
	require.NoError(b, err, c.name)
	require.Zero(b, sample.Shed, c.name)
	c.awaitIdle(b)
	return round{sample, c.services.CPU() - services, postgres() - database}
}

func (c *contender) values(f figure) (values []float64) {
	for _, r := range c.rounds {
		values = append(values, f.of(r))
	}
	slices.Sort(values)
	return values
}

func median(sorted []float64) float64 {
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
