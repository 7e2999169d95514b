package history

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	read, gone, refused = Target{"read", "a"}, Target{"gone", "a"}, Target{"refused", "a"}
	first, late, second = Target{"first", "a"}, Target{"late", "a"}, Target{"second", "a"}
	unsent, large       = Target{"unsent", "a"}, Target{"large", "a"}
)

// sound has all that the promises allow and a careless checker would not: copies, a
// write that lands after a later one, dead letters, and a topic that has gained a partition.
func sound() *History {
	c1, c2, c3 := Change{ID: "1", Handle: "a", Digest: 1}, Change{ID: "2", Handle: "a", Digest: 2}, Change{ID: "3", Handle: "b", Partition: 1, Digest: 3}
	moved := func(c Change) Change { c.Partition = 7; return c }
	return &History{
		Faults:  []Fault{{Kind: "kill", Healed: time.Unix(10, 0)}},
		Replies: []Reply{{Route: AsyncRoute, Status: 429, RetryAfter: true}, {Route: ReadRoute, Status: 200}, {Route: SlowReadRoute, Status: 200}},
		Requests: []Request{
			{ID: "r", Targets: []Target{read}, Completion: true, Single: true, ByMessage: true, Probe: true, Accepted: time.Unix(9, 0)},
			{ID: "w", Targets: []Target{first, late, second, unsent}, Write: true, Cancelled: true},
			{ID: "g", Targets: []Target{gone}, TopicDeleted: true},
			{Targets: []Target{refused}, Write: true, Refused: true},
			{ID: "l", Targets: []Target{large}},
		},
		Statuses: map[string]Status{"r": {Total: 1, Succeeded: 1}, "w": {Total: 4, Succeeded: 2}, "g": {Total: 1, Undeliverable: 1}, "l": {Total: 1}},
		Results: []Result{
			{RequestID: "r", Target: read, Code: Success, Device: "a", Digest: 1, Stored: time.Unix(13, 0)},
			{RequestID: "r", Target: read, Code: Success, Device: "a", Digest: 1},
			{RequestID: "w", Target: first, Code: Success}, {RequestID: "w", Target: late, Code: Unknown},
			{RequestID: "w", Target: second, Code: Success}, {RequestID: "w", Target: unsent, Code: Cancelled},
			{RequestID: "g", Target: gone, Code: Expired, Buried: true},
			{RequestID: "l", Target: large, Code: TooLarge, Device: "a"},
		},
		Completions: []Event{{ID: "c", Subject: "r"}, {ID: "c", Subject: "r"}},
		Arrivals:    []Arrival{{first, 1, 2, true}, {second, 3, 4, true}, {late, 5, 6, true}},
		ChangesIn:   []Change{c1, c2, c3}, ChangesOut: []Change{c1, c2, c1, c3, moved(c2), moved(c1)},
		Routed: []Change{c1, c2}, RoutedHandles: []string{"a"},
		Poison: []string{"p"}, Buried: []string{"p", "p"},
		Registrations: []Registration{{"a", false}, {"b", true}},
		Inventories:   [][]string{{"a"}, {"a"}},
		Lifecycle:     []Event{{"1", "a", "create", 0}, {"2", "b", "create", 0}, {"3", "b", "delete", 0}},
		Subscriptions: []Subscription{{"s", []Unit{{"a", "/x"}}, false}, {"t", []Unit{{"a", "/x"}, {"a", "/y"}}, true}},
		Listed:        map[string]string{"s": "ACCEPTED"}, Watched: []Unit{{"a", "/x"}},
		Outcomes: []Event{
			{"1", "s", "subscriptionCreateResponse", 0}, {"2", "t", "subscriptionCreateResponse", 0}, {"3", "t", "subscriptionDeleteResponse", 0},
		},
		Copies:      []Copy{{Handle: "a", Held: "{}", Device: "{}"}},
		Rollout:     Rollout{State: "undone", Rejected: 1, First: map[string]string{"a": "{}"}, Last: map[string]string{"a": "{}"}},
		Overtakings: []Overtaking{{Passed: true}},
		Floods:      []Flood{{Shed: true, Open: 9, Limit: 9}},
		Gauges:      []Gauge{{Peak: 9, Limit: 9}},
	}
}

func kindsOf(violations []Violation) (kinds []string) {
	for _, v := range violations {
		kinds = append(kinds, v.Kind)
	}
	return kinds
}

func TestASoundHistoryPasses(t *testing.T) {
	for _, checker := range Checkers() {
		assert.Empty(t, checker.Check(sound()), checker.Promise)
	}
}

func TestEachCheckerCatchesWhatIsPlanted(t *testing.T) {
	type planted struct {
		name, kind string
		plant      func(*History)
	}
	byPromise := map[string][]planted{
		"drop-in": {
			{"a 500", "undocumented status", func(h *History) { h.Replies[0].Status = 500 }},
			{"a bad body", "malformed", func(h *History) { h.Replies[1].Flaw = "empty" }},
			{"a bad record", "malformed", func(h *History) { h.Results[0].Flaw = "no id" }},
			{"a forgotten handle", "wrong inventory", func(h *History) { h.Inventories[1] = nil }},
			{"a handle that is back", "wrong inventory", func(h *History) { h.Inventories[0] = []string{"a", "b"} }},
			{"no create event", "unannounced", func(h *History) { h.Lifecycle = h.Lifecycle[1:] }},
			{"no delete event", "unannounced", func(h *History) { h.Lifecycle = h.Lifecycle[:2] }},
		},
		"every request is answered": {
			{"no result", "lost", func(h *History) { h.Results = h.Results[2:] }},
			{"no dead letter", "lost", func(h *History) { h.Results = h.Results[:6] }},
			{"no completion", "lost", func(h *History) { h.Completions = nil }},
			{"two results", "conflicting", func(h *History) { h.Results[1].Digest++ }},
			{"two completions", "conflicting", func(h *History) { h.Completions[1].Digest++ }},
			{"a refused request's result", "unasked", func(h *History) { h.Results = append(h.Results, Result{Target: refused}) }},
			{"a request that ran twice", "unasked", func(h *History) { h.Results[1].RequestID = "twin" }},
			{"a refused request's status", "unasked", func(h *History) { h.Statuses["x"] = Status{} }},
			{"another device's data", "untrue", func(h *History) { h.Results[0].Device = "b" }},
			{"a large result that is not whole", "untrue", func(h *History) { h.Results[7].Device = "" }},
			{"an unwanted cancellation", "untrue", func(h *History) { h.Requests[1].Cancelled = false }},
			{"a request that never ends", "wrong status", func(h *History) { h.Statuses["g"] = Status{Total: 1, Pending: 1} }},
			{"a wrong count", "wrong status", func(h *History) { h.Statuses["r"] = Status{Total: 1} }},
		},
		"writes are single and in order": {
			{"twice", "repeated", func(h *History) { h.Arrivals = append(h.Arrivals, h.Arrivals[2]) }},
			{"swapped", "out of order", func(h *History) { h.Arrivals[0].Began, h.Arrivals[0].Ended = 7, 8 }},
			{"overlapping", "out of order", func(h *History) { h.Arrivals[0].Ended = 4 }},
			{"late, and not unknown", "out of order", func(h *History) { h.Results[3].Code = Success }},
			{"cancelled, and sent", "untrue", func(h *History) { h.Arrivals = append(h.Arrivals, Arrival{unsent, 7, 8, true}) }},
			{"refused, and sent", "untrue", func(h *History) { h.Arrivals = append(h.Arrivals, Arrival{refused, 7, 8, true}) }},
			{"a success that never came", "untrue", func(h *History) { h.Arrivals = h.Arrivals[1:] }},
			{"a refusal that was applied", "untrue", func(h *History) { h.Results[2].Code = WriteRefused }},
		},
		"no record vanishes or blocks others": {
			{"not forwarded", "vanished", func(h *History) { h.ChangesOut = h.ChangesOut[:3] }},
			{"not routed", "vanished", func(h *History) { h.Routed = h.Routed[:1] }},
			{"dropped rubbish", "vanished", func(h *History) { h.Buried = nil }},
			{"swapped", "out of order", func(h *History) { slices.Reverse(h.Routed) }},
			{"changed", "altered", func(h *History) { h.ChangesOut[0].Digest++ }},
			{"routed to a stranger", "altered", func(h *History) { h.Routed = h.ChangesIn }},
			{"a stuck partition", "stuck", func(h *History) { h.Stuck = []Lag{{Records: 1}} }},
			{"a crash", "breakdown", func(h *History) { h.Breakdowns = []string{"it ended"} }},
		},
		"nobody hurts a neighbour": {
			{"waiting behind a batch", "held up", func(h *History) { h.Overtakings[0].Passed = false }},
			{"a live topic given up", "buried", func(h *History) { h.Requests[2].TopicDeleted = false }},
		},
		"everything is bounded": {
			{"no 429", "not shed", func(h *History) { h.Floods[0].Shed = false }},
			{"a late 429", "not shed", func(h *History) { h.Floods[0].Open++ }},
			{"a bare 429", "no Retry-After", func(h *History) { h.Replies[0].RetryAfter = false }},
			{"a leak", "past a limit", func(h *History) { h.Gauges[0].Peak++ }},
			{"a loop of retries", "too many copies", func(h *History) { h.Results = append(h.Results, slices.Repeat(h.Results[:1], mostArrivals)...) }},
		},
		"copies converge": {
			{"a missed write", "different", func(h *History) { h.Copies[0].Device = `{"a":1}` }},
			{"stale for ever", "stale", func(h *History) { h.Copies[0].Stale = true }},
		},
		"a roll-out can be undone": {
			{"a harmful change stays", "not rolled back", func(h *History) { h.Rollout.State = "completed" }},
			{"a device is left changed", "not restored", func(h *History) { h.Rollout.Last["a"] = `{"a":1}` }},
		},
		"subscriptions converge": {
			{"a shared unit dropped", "not watched", func(h *History) { h.Watched = nil }},
			{"a unit never dropped", "left behind", func(h *History) { h.Watched = h.Subscriptions[1].Units }},
			{"pending for ever", "wrong state", func(h *History) { h.Listed["s"] = "PENDING" }},
			{"back from the dead", "wrong state", func(h *History) { h.Listed["t"] = "ACCEPTED" }},
			{"a silent delete", "no outcome", func(h *History) { h.Outcomes = h.Outcomes[:2] }},
			{"two outcomes under one id", "conflicting", func(h *History) { h.Outcomes = append(h.Outcomes, Event{"1", "s", "", 9}) }},
		},
	}
	for _, checker := range Checkers() {
		require.NotEmpty(t, byPromise[checker.Promise], checker.Promise)
		for _, p := range byPromise[checker.Promise] {
			h := sound()
			p.plant(h)
			assert.Contains(t, kindsOf(checker.Check(h)), p.kind, "%s: %s", checker.Promise, p.name)
		}
	}
}

func TestARunThatDidTooLittleFails(t *testing.T) {
	shortfalls := func(d Demand, h *History) []string { return kindsOf(d.Shortfalls(Count(h))) }
	require.Empty(t, shortfalls(Demand{Faults: 1, Targets: 5, Kinds: []string{"kill"}}, sound()))
	assert.Equal(t, []string{"too few faults"}, shortfalls(Demand{Faults: 2}, sound()))
	assert.Equal(t, []string{"too few faults"}, shortfalls(Demand{Kinds: []string{"freeze"}}, sound()))
	assert.Contains(t, shortfalls(Demand{Targets: 8}, sound()), "too little load")

	ballast, failing := sound(), sound()
	ballast.Requests[1].Ballast, failing.Results[0].Code = true, NotResponding
	assert.Contains(t, shortfalls(Demand{Targets: 5}, ballast), "too little load")
	assert.Contains(t, shortfalls(Demand{Targets: 5}, failing), "too little load")
}

func TestFigures(t *testing.T) {
	f := Count(sound())
	assert.Equal(t, 1, f.DuplicateResults)
	assert.Equal(t, 3, f.DuplicateChanges)
	assert.Equal(t, map[string]int{Success: 3, Unknown: 1, Cancelled: 1, Expired: 1, TooLarge: 1}, f.Codes)
	assert.Equal(t, map[string][]time.Duration{"kill": {3 * time.Second}}, f.Recoveries)

	flooded := sound()
	flooded.Requests[0].Ballast = true
	f = Count(flooded)
	assert.Equal(t, []int{0, 1}, []int{f.DuplicateResults, f.DuplicateBallast})
}
