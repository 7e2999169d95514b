package request

import (
	"math"

	"example.com/ncmp/pkg/events"
)

// Allowance is what is left to a request with maxFailures, or a change to that.
type Allowance struct {
	// Credit is how many writes may go out, and Failures how many more cancel the request.
	Credit, Failures int
}

// Allowance returns the allowance with which the request starts. Without maxFailures it is never spent.
func (r *Request) Allowance() Allowance {
	if r.MaxFailures == 0 {
		return Allowance{math.MaxInt32, math.MaxInt32}
	}
	left := r.MaxFailures - r.RefusedMentions()
	return Allowance{left, left}
}

// Spent tells whether the request is to be cancelled.
func (a Allowance) Spent() bool {
	return a.Failures <= 0
}

// SpentOnWrite is the change that a write's end makes. A success earns two more writes,
// so a request that goes well speeds up, and one that is wrong for all stops at maxFailures.
func SpentOnWrite(code events.Code) Allowance {
	if code.Succeeded() {
		return Allowance{Credit: 2}
	}
	return Allowance{Failures: 1}
}
