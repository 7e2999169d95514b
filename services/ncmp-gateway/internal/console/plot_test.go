package console

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/ncmp/pkg/events"
	requestsapi "example.com/ncmp/services/ncmp-gateway/internal/api/requests"
)

func TestThePlotHoldsEveryResult(t *testing.T) {
	now := time.Date(2026, 3, 1, 10, 0, 30, 0, time.UTC)
	ago := func(age time.Duration, counts events.Counts) requestsapi.Status {
		return requestsapi.Status{RequestStatus: events.RequestStatus{AcceptedAt: now.Add(-age), Counts: counts}}
	}
	requests := []requestsapi.Status{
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
