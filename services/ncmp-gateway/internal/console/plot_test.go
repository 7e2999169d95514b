package console

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/ncmp/internal/apitypes"
	"example.com/ncmp/pkg/events"
)

func TestThePlotHoldsEveryResult(t *testing.T) {
	now := time.Date(2026, 3, 1, 10, 0, 30, 0, time.UTC)
	ago := func(age time.Duration, counts events.Counts) apitypes.RequestStatus {
		r := apitypes.RequestStatus{AcceptedAt: now.Add(-age)}
		r.Counts.Succeeded, r.Counts.Failed, r.Counts.Cancelled = int(counts.Succeeded), int(counts.Failed), int(counts.Cancelled)
		return r
	}
	requests := []apitypes.RequestStatus{
		ago(-time.Hour, events.Counts{Succeeded: 1}), // from a clock that is ahead
		ago(0, events.Counts{Succeeded: 9999}),
		ago(45*time.Second, events.Counts{Failed: 8, Cancelled: 7}),
	}
	p := plotOf(requests, now)
	assert.Equal(t, []any{time.Second, 10_000, 1, 10_000}, []any{p.Step, p.Succeeded, p.Failed, p.Peak})
	assert.Equal(t, bar{At: now, Succeeded: 10_000, X: 600, SucceededHeight: 100}, p.Bars[60])
	assert.Equal(t, bar{At: now.Add(-45 * time.Second), Failed: 1, X: 150, FailedHeight: 1}, p.Bars[15])

	p = plotOf(append(requests, ago(time.Hour, events.Counts{Succeeded: 5000})), now)
	assert.Equal(t, time.Minute, p.Step)
	assert.Equal(t, bar{At: now.Add(-time.Hour - 30*time.Second), Succeeded: 5000, SucceededHeight: 50}, p.Bars[0])
}

func TestDeviationsLastUntilTheNextSample(t *testing.T) {
	start := time.Date(2026, 3, 1, 10, 0, 0, 0, time.UTC)
	samples := []apitypes.BaselineCounts{{Time: start.Add(5 * time.Minute), Deviating: 2}, {Time: start, Deviating: 8}}
	assert.Equal(t, []step{{samples[0], 305, 305, 25}, {samples[1], 0, 305, 100}}, stepPlotOf(samples, start.Add(9*time.Minute)).Steps)
}
