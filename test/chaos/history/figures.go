package history

import (
	"slices"
	"time"
)

// Figures count what a run did.
type Figures struct {
	// Faults are by kind, and Codes count the load's targets.
	Faults, Codes map[string]int
	// Load counts the work that was accepted, by kind. Ballast is not in it.
	Load map[string]int
	// Duplicates are exact copies of the load's results, of the ballast's, and of forwarded changes.
	DuplicateResults, DuplicateBallast, DuplicateChanges int
	// Recoveries are by kind of fault, in rising order.
	Recoveries map[string][]time.Duration
}

// The kinds of load.
const (
	Targets           = "targets"
	SuccessfulReads   = "successful reads"
	SuccessfulWrites  = "successful writes"
	SingleRequests    = "single requests"
	RequestsByMessage = "requests by message"
	Cancels           = "cancels"
	SyncReads         = "synchronous reads"
	SlowReads         = "large answers read slowly"
	LargeResults      = "large results"
	Undeliverable     = "undeliverable results"
	Changes           = "changes"
	RoutedChanges     = "routed changes"
	UnusableRecords   = "unusable records"
	Registrations     = "registrations"
	Subscriptions     = "subscriptions"
	Overtakings       = "overtakings"
	Floods            = "floods"
)

// Count returns a history's figures.
func Count(h *History) Figures {
	first := h.firstResults()
	f := Figures{
		Faults: map[string]int{}, Codes: map[string]int{}, Recoveries: recoveries(h, first),
		DuplicateChanges: len(h.ChangesOut) - distinct(h.ChangesOut),
		Load: map[string]int{
			Changes: distinct(h.ChangesIn), RoutedChanges: distinct(h.Routed), UnusableRecords: len(h.Poison), Floods: len(h.Floods),
			Registrations: len(h.Registrations), Subscriptions: len(h.Subscriptions), Overtakings: len(h.Overtakings),
		},
	}
	f.DuplicateResults, f.DuplicateBallast = copies(h, first)
	count := func(kind string, applies bool) {
		if applies {
			f.Load[kind]++
		}
	}
	for _, fault := range h.Faults {
		f.Faults[fault.Kind]++
	}
	for _, reply := range h.Replies {
		count(SyncReads, reply.Route == ReadRoute && reply.Status == 200)
		count(SlowReads, reply.Route == SlowReadRoute && reply.Status == 200)
	}
	for _, r := range h.Requests {
		if r.Refused || r.Ballast {
			continue
		}
		count(SingleRequests, r.Single)
		count(RequestsByMessage, r.ByMessage)
		count(Cancels, r.Cancelled)
		f.Load[Targets] += len(r.Targets)
		f.Load[Undeliverable] += h.Statuses[r.ID].Undeliverable
		for _, target := range r.Targets {
			if result := first[target]; result != nil {
				f.Codes[result.Code]++
				count(SuccessfulReads, result.Code == Success && !r.Write)
				count(LargeResults, result.Code == TooLarge)
				count(SuccessfulWrites, result.Code == Success && r.Write)
			}
		}
	}
	return f
}

func copies(h *History, first map[Target]*Result) (ofLoad, ofBallast int) {
	ballast := map[string]bool{}
	for _, r := range h.Requests {
		ballast[r.ID] = r.Ballast
	}
	for i := range h.Results {
		switch result := &h.Results[i]; {
		case result == first[result.Target]:
		case ballast[result.RequestID]:
			ofBallast++
		default:
			ofLoad++
		}
	}
	return ofLoad, ofBallast
}

func distinct(changes []Change) int {
	ids := map[string]bool{}
	for _, change := range changes {
		ids[change.ID] = true
	}
	return len(ids)
}

// recoveries times each fault from its end until the next probe, and all that were accepted before it, have their results.
func recoveries(h *History, first map[Target]*Result) map[string][]time.Duration {
	probes := slices.DeleteFunc(slices.Clone(h.Requests), func(r Request) bool { return !r.Probe || r.Refused })
	slices.SortFunc(probes, func(a, b Request) int { return a.Accepted.Compare(b.Accepted) })
	byKind := map[string][]time.Duration{}
	for _, fault := range h.Faults {
		var longest time.Duration
		for _, probe := range probes {
			if result := first[probe.Targets[0]]; result != nil {
				longest = max(longest, result.Stored.Sub(fault.Healed))
			}
			if probe.Accepted.After(fault.Healed) {
				break
			}
		}
		byKind[fault.Kind] = append(byKind[fault.Kind], longest)
	}
	for _, times := range byKind {
		slices.Sort(times)
	}
	return byKind
}

// Demand is the least that a run must have done to prove anything.
type Demand struct {
	Faults, Targets int
	// Kinds of fault must each have occurred.
	Kinds []string
}

// Shortfalls says where a run had too little load, or too few faults.
func (d Demand) Shortfalls(f Figures) []Violation {
	var v violations
	faults := 0
	for _, count := range f.Faults {
		faults += count
	}
	if faults < d.Faults {
		v.add("too few faults", "%d of %d", faults, d.Faults)
	}
	for _, kind := range d.Kinds {
		if f.Faults[kind] == 0 {
			v.add("too few faults", "no %s", kind)
		}
	}
	// A run in which everything fails keeps every promise, so successes are demanded too.
	for kind, least := range map[string]int{
		Targets: d.Targets, SuccessfulReads: d.Targets / 3, SuccessfulWrites: d.Targets / 500, Changes: d.Targets / 200,
		SingleRequests: 1, RequestsByMessage: 1, Cancels: 1, SyncReads: 1, SlowReads: 1, LargeResults: 1, Undeliverable: 1, RoutedChanges: 1,
		UnusableRecords: 1, Registrations: 1, Subscriptions: 1, Overtakings: 1, Floods: 1,
	} {
		if f.Load[kind] < least {
			v.add("too little load", "%d %s of %d", f.Load[kind], kind, least)
		}
	}
	return v
}
