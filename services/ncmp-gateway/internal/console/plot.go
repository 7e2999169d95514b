package console

import (
	"time"

	"example.com/ncmp/internal/apitypes"
)

const (
	barCount   = 61 // an hour, and the minute that has begun
	barPitch   = 10
	plotHeight = 100
)

// A plot has the results of requests, by when those were accepted.
type plot struct {
	Bars              [barCount]bar
	Step              time.Duration
	From, Until       time.Time
	Succeeded, Failed int
	// Peak is the count at the top edge.
	Peak int
}

// A bar has its failures at the bottom, where they are easiest to compare.
type bar struct {
	At                            time.Time
	Succeeded, Failed             int
	X                             int
	SucceededHeight, FailedHeight float64
}

// plotOf takes requests newest first, and picks the finest step at which all fit.
func plotOf(requests []apitypes.RequestStatus, now time.Time) plot {
	var p plot
	for _, p.Step = range []time.Duration{time.Second, 2 * time.Second, 5 * time.Second, 10 * time.Second, 30 * time.Second, time.Minute} {
		p.Until = now.Truncate(p.Step).Add(p.Step)
		p.From = p.Until.Add(-barCount * p.Step)
		if len(requests) > 0 && !requests[len(requests)-1].AcceptedAt.Before(p.From) {
			break
		}
	}
	for _, r := range requests {
		// Another replica's clock can put a request outside.
		b := &p.Bars[min(max(int(r.AcceptedAt.Sub(p.From)/p.Step), 0), barCount-1)]
		succeeded, failed := r.Counts.Succeeded, r.Counts.Failed-r.Counts.Cancelled
		b.Succeeded, b.Failed = b.Succeeded+succeeded, b.Failed+failed
		p.Succeeded, p.Failed, p.Peak = p.Succeeded+succeeded, p.Failed+failed, max(p.Peak, b.Succeeded+b.Failed)
	}
	for i := range p.Bars {
		b := &p.Bars[i]
		b.At, b.X = p.From.Add(time.Duration(i)*p.Step), i*barPitch
		b.SucceededHeight, b.FailedHeight = heightOf(b.Succeeded, p.Peak), heightOf(b.Failed, p.Peak)
	}
	return p
}

// heightOf keeps a single failure among thousands in sight.
func heightOf(count, peak int) float64 {
	if count == 0 {
		return 0
	}
	return max(1, plotHeight*float64(count)/float64(peak))
}

// A stepPlot has a baseline's deviating devices, from its first sample until now.
type stepPlot struct {
	Steps       []step
	From, Until time.Time
	Peak        int
}

type step struct {
	apitypes.BaselineCounts
	X, Width, Height float64
}

// stepPlotOf takes at least one sample, newest first.
func stepPlotOf(samples []apitypes.BaselineCounts, now time.Time) stepPlot {
	p := stepPlot{From: samples[len(samples)-1].Time, Until: now.Truncate(time.Minute).Add(time.Minute)}
	for _, sample := range samples {
		p.Peak = max(p.Peak, sample.Deviating)
	}
	const width = barCount * barPitch
	end := float64(width)
	for _, sample := range samples {
		x := width * sample.Time.Sub(p.From).Seconds() / max(p.Until.Sub(p.From).Seconds(), 1)
		p.Steps, end = append(p.Steps, step{sample, x, max(end-x, 1), heightOf(sample.Deviating, p.Peak)}), x
	}
	return p
}
