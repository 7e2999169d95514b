// Package history holds what clients and devices saw in a run with faults, and
// judges it. The checkers are pure functions, and none of them reads a time.
package history

import "time"

// History is one run.
type History struct {
	Faults  []Fault
	Replies []Reply
	// Requests that write to the same handle are in the order of their acceptance.
	Requests []Request
	// Statuses are all that NCMP lists at the end, by request id.
	Statuses    map[string]Status
	Results     []Result
	Completions []Event
	Arrivals    []Arrival

	// Changes are in the order of their topics. Routed is that of a subscription to RoutedHandles.
	ChangesIn, ChangesOut, Routed []Change
	RoutedHandles                 []string
	// Poison names the records that NCMP cannot handle, and Buried those among the dead letters.
	Poison, Buried []string
	Stuck          []Lag
	// Breakdowns are processes that ended unasked, or had to be killed.
	Breakdowns []string

	Registrations []Registration
	// Inventories are each gateway's handle ids at the end.
	Inventories [][]string
	// Lifecycle events have their handle as the subject.
	Lifecycle []Event

	Subscriptions []Subscription
	// Listed is each subscription's state at the end, and Watched what the plugins hold then.
	Listed   map[string]string
	Watched  []Unit
	Outcomes []Event

	Copies  []Copy
	Rollout Rollout

	Overtakings []Overtaking
	Floods      []Flood
	Gauges      []Gauge
}

// Fault is one fault, from its injection until it was undone.
type Fault struct {
	Kind, Victim  string
	Began, Healed time.Time
}

// The routes that a Reply tells apart.
const (
	AsyncRoute        = "async"
	ReadRoute         = "read"
	SlowReadRoute     = "slow read"
	CancelRoute       = "cancel"
	StatusRoute       = "status"
	RegistrationRoute = "registration"
	CopyRoute         = "copy"
	RolloutRoute      = "roll-out"
	SubscriptionRoute = "subscription"
)

// Reply is an HTTP answer of a gateway.
type Reply struct {
	Route      string
	Status     int
	RetryAfter bool
	// Flaw says how the body departs from the contract.
	Flaw string
}

// Target is one operation on one handle. No two requests share an operation.
type Target struct {
	Operation, Handle string
}

// Request is an async request. One in doubt was sent again, under its key, until it was accepted.
type Request struct {
	// ID is empty if the request was refused.
	ID      string
	Targets []Target
	// Refused says that the client was told that it is certainly not recorded.
	Refused                              bool
	Write, Single, ByMessage, Completion bool
	Cancelled, TopicDeleted              bool
	// Ballast is there to be in the way, and does not count as load.
	Ballast bool
	// Unwitnessed marks a write to a plugin that records no arrivals.
	Unwitnessed bool
	// Probe marks a read of a plugin that never misbehaves.
	Probe    bool
	Accepted time.Time
}

// Status is what NCMP says of a request.
type Status struct {
	Total, Pending, Succeeded, Undeliverable int
}

// Result is one copy of a target's result.
type Result struct {
	RequestID string
	Target
	Code string
	// Digest covers the record's key, headers and value, and so the event's id.
	Digest uint64
	// Device is the device that the data is of.
	Device string
	// Buried says that it was found among the dead letters.
	Buried bool
	// Flaw says how the record departs from ONAP's form.
	Flaw   string
	Stored time.Time
}

// The codes of results.
const (
	Success       = "0"
	NotResponding = "102"
	ReadFailed    = "103"
	TooLarge      = "112"
	Expired       = "120"
	Cancelled     = "121"
	Unknown       = "122"
	WriteRefused  = "123"
)

// Event is one copy of an event.
type Event struct {
	ID, Subject, Kind string
	Digest            uint64
}

// Arrival is a write that reached a plugin. Began and Ended are ticks of one counter.
type Arrival struct {
	Target
	Began, Ended int64
	Applied      bool
}

// Change is one copy of a change event.
type Change struct {
	ID, Handle string
	Partition  int32
	Digest     uint64
	Stored     time.Time
}

// Lag is what a consumer group has left of a partition.
type Lag struct {
	Group, Topic string
	Partition    int32
	Records      int64
}

// Registration is a handle that NCMP has confirmed.
type Registration struct {
	Handle  string
	Removed bool
}

// Subscription is one that NCMP has confirmed, or that is on its topic.
type Subscription struct {
	ID      string
	Units   []Unit
	Deleted bool
}

// Unit is one path on one handle.
type Unit struct {
	Handle, Path string
}

// Overtaking is a request that was sent behind an obstacle, which stayed for as long as the request took.
type Overtaking struct {
	Obstacle string
	// Passed says that the request ended while the obstacle was still there.
	Passed bool
}

// Flood is requests that no plugin answers, sent until one was shed or far too many were taken.
type Flood struct {
	Shed bool
	// Open counts their targets without a result just then, and Limit is the most there may be.
	Open, Limit int
}

// Gauge is the peak of something that has a bound.
type Gauge struct {
	Name        string
	Peak, Limit int
}
