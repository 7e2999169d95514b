package settle

import (
	"time"

	"example.com/ncmp/services/response-forwarder/internal/request"
)

// Decision is what follows from a claim.
type Decision struct {
	// Deliveries are to be sent to the client.
	Deliveries []Delivery
	// Dropped counts the targets that another record had settled.
	Dropped int
	// Unasked counts the targets that no plugin was asked about.
	Unasked int
}

// Decide settles the claim's open targets in book. A replay of the same record
// wins the same targets at the same time, and so gives the same deliveries.
func Decide(claim Claim, book request.Book, now time.Time) Decision {
	var decision Decision
	fingerprint := claim.fingerprint()
	won, seen := make([][]int, len(claim.Positions)), map[int]bool{}
	undelivered, settledAt := false, int64(0)
	for i, positions := range claim.Positions {
		for _, position := range positions {
			outcome := book.Outcome(claim.Request, position)
			if outcome == nil {
				decision.Unasked++
				continue
			}
			if outcome.Delivery == request.Open {
				*outcome = request.Outcome{Delivery: request.Settled, Winner: fingerprint, SettledAt: now.UnixMilli()}
			}
			if outcome.Winner != fingerprint || seen[position] {
				decision.Dropped++
				continue
			}
			won[i], seen[position] = append(won[i], position), true
			undelivered, settledAt = undelivered || outcome.Delivery == request.Settled, outcome.SettledAt
		}
	}
	if !undelivered {
		return decision
	}
	decision.Deliveries = render(claim, won, time.UnixMilli(settledAt))
	for _, delivery := range decision.Deliveries {
		for _, target := range delivery.Targets {
			book.Outcome(claim.Request, target.Position).Code = target.Code
		}
	}
	return decision
}
