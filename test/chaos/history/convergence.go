package history

// Convergence checks that plugins end up watching just what the remaining
// subscriptions want, that NCMP says so, and that each request had an outcome.
func Convergence(h *History) []Violation {
	v := violations(Divergence(h))
	told := v.occurred(h.Outcomes)
	for _, s := range h.Subscriptions {
		if !told[occurrence{s.ID, "subscriptionCreateResponse"}] || s.Deleted && !told[occurrence{s.ID, "subscriptionDeleteResponse"}] {
			v.add("no outcome", "a request for %s was not answered", s.ID)
		}
	}
	return v
}

// Divergence is the part of Convergence that a run can wait for.
func Divergence(h *History) []Violation {
	var v violations
	wanted := map[Unit]bool{}
	for _, s := range h.Subscriptions {
		state, listed := h.Listed[s.ID]
		if s.Deleted && listed || !s.Deleted && state != "ACCEPTED" {
			v.add("wrong state", "%s is %q; deleted: %t", s.ID, state, s.Deleted)
		}
		for _, unit := range s.Units {
			wanted[unit] = wanted[unit] || !s.Deleted
		}
	}
	watched := setOf(h.Watched)
	for unit, isWanted := range wanted {
		if isWanted && !watched[unit] {
			v.add("not watched", "%v", unit)
		}
	}
	for unit := range watched {
		if !wanted[unit] {
			v.add("left behind", "%v", unit)
		}
	}
	return v
}
