// Package budget shares scarce things fairly, first between clients and then
// between their requests. Usage is the rule, Pool is a semaphore that applies
// it, and Memory is the Pool of bytes that each process has one of.
package budget

// Owner is on whose behalf something is held.
type Owner struct {
	// Client is empty without authentication. Such requests are shared out one by one, with no limit on their sum.
	Client string
	// Request is empty for a claim that belongs with no other.
	Request string
}

// clientHeadroom is the divisor by which a client leaves room for other clients: it can fill 8/9 of a capacity.
const clientHeadroom = 8

// Usage is how much of a capacity is taken, as one claimant sees it. Code that
// keeps its counts elsewhere, such as in SQL, applies the rule through it.
type Usage struct {
	Capacity, Total int64
	// Client is what the claimant's client holds, or 0 if it has none. Request is what its request holds.
	Client, Request int64
}

// Admits tells whether the claimant may take n more.
//
// Nothing is taken back from a holder, however slow, so fairness comes from
// headroom. A claim must leave free as much as its request holds, an eighth of
// what its client's other requests hold, and half of its own size. So one
// request fills half of the capacity at most, busy requests end up with equal
// parts, and large claims leave room for small ones. This is the "dynamic
// threshold" by which switches share packet buffers.
//
// An unused capacity admits a claim of any size.
func (u Usage) Admits(n int64) bool {
	headroom := u.Request + max(0, u.Client-u.Request)/clientHeadroom + n/2
	return u.Total == 0 || u.Capacity-u.Total-n >= headroom
}

// Available is the most that the claimant's client may add in many small claims, or less than 1.
func (u Usage) Available() int64 {
	return (u.Capacity - u.Total - u.Client/clientHeadroom) / (clientHeadroom + 1) * clientHeadroom
}
