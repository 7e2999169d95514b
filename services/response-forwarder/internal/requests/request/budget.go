package request

import (
	"math"

	"example.com/ncmp/pkg/events"
)

// Budget is what is left to a request with maxFailures, or a change to that.
type Budget struct {
	// Credit is how many writes may go out, and Failures how many more cancel the request.
	Credit, Failures int
}

// Budget is that at acceptance. Without maxFailures it is never spent.
func (r *Request) Budget() Budget {
	if r.MaxFailures == 0 {
		return Budget{math.MaxInt32, math.MaxInt32}
	}
	left := r.MaxFailures - r.RefusedMentions()
	return Budget{left, left}
}

// Spent tells whether the request is to be cancelled.
func (b Budget) Spent() bool {
	return b.Failures <= 0
}

// SpentOnWrite is the change that a write's end makes. A success earns two more writes,
// so a request that goes well speeds up, and one that is wrong for all stops at maxFailures.
func SpentOnWrite(code events.Code) Budget {
	if code.Succeeded() {
		return Budget{Credit: 2}
	}
	return Budget{Failures: 1}
}
