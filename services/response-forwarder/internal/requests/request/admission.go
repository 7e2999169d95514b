package request

import (
	"time"

	"example.com/ncmp/internal/budget"
)

// reservationLife outlasts a client's pause before it sends a refused request again.
const reservationLife = 10 * time.Second

// OpenCount is the targets that have no result yet.
type OpenCount struct {
	Total    int
	ByClient map[string]int
	// Overtook counts those that were accepted since the reservation began.
	Overtook int
}

// Admission keeps the open targets within a limit, by the rules of budget.Pool. A request cannot wait in a queue,
// since it is refused and sent again. So a refusal leaves a reservation, which keeps small requests from starving a large one.
type Admission struct {
	Limit int
	Open  OpenCount

	reserved int
	// ReservedSince is zero without a reservation.
	ReservedSince, renewed time.Time
}

// Admit counts a request's targets as open, if they may be.
func (a *Admission) Admit(client string, targets int, now time.Time) bool {
	if now.Sub(a.renewed) > reservationLife {
		a.reserve(0, time.Time{})
	}
	usage := budget.Usage{Capacity: int64(a.Limit), Total: int64(a.Open.Total + targets - 1)}
	if client != "" {
		usage.Client = int64(a.Open.ByClient[client])
	}
	hasTurn := targets >= a.reserved
	switch {
	case !hasTurn && a.Open.Overtook+targets > a.Limit-min(a.reserved, a.Limit*3/4):
		return false
	case a.Open.Total+targets <= a.Limit && usage.Admits(1):
	case targets > a.reserved:
		a.reserve(targets, now)
		return false
	default:
		if hasTurn {
			a.renewed = now
		}
		return false
	}
	if a.Open.ByClient == nil {
		a.Open.ByClient = map[string]int{}
	}
	a.Open.Total, a.Open.Overtook, a.Open.ByClient[client] = a.Open.Total+targets, a.Open.Overtook+targets, a.Open.ByClient[client]+targets
	if hasTurn {
		a.reserve(0, time.Time{})
	}
	return true
}

func (a *Admission) reserve(targets int, now time.Time) {
	a.reserved, a.ReservedSince, a.renewed, a.Open.Overtook = targets, now, now, 0
}
