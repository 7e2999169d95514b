package history

import "slices"

// DropIn checks that faults bring out no status or record that a client would
// not understand, and that a confirmed registration holds and is announced.
func DropIn(h *History) []Violation {
	var v violations
	documented := map[string][]int{
		AsyncRoute:        {200, 429, 503, 504},
		ReadRoute:         {200, 429, 502, 503, 504},
		SlowReadRoute:     {200, 429, 502, 503, 504},
		CancelRoute:       {200, 503},
		StatusRoute:       {200, 503},
		RegistrationRoute: {200, 429, 500, 503, 504},
		CopyRoute:         {200, 201, 404, 503, 504},
		RolloutRoute:      {200, 201, 429, 503, 504},
		SubscriptionRoute: {200, 201, 202, 404, 429, 503, 504},
	}
	for _, reply := range h.Replies {
		if !slices.Contains(documented[reply.Route], reply.Status) {
			v.add("undocumented status", "%d on the %s route %s", reply.Status, reply.Route, reply.Flaw)
		} else if reply.Flaw != "" {
			v.add("malformed", "a %d on the %s route: %s", reply.Status, reply.Route, reply.Flaw)
		}
	}
	for _, result := range h.Results {
		if result.Flaw != "" {
			v.add("malformed", "a result of %s: %s", result.RequestID, result.Flaw)
		}
	}
	for gateway, inventory := range h.Inventories {
		registered := setOf(inventory)
		for _, r := range h.Registrations {
			if registered[r.Handle] == r.Removed {
				v.add("wrong inventory", "gateway %d has %s: %t", gateway+1, r.Handle, r.Removed)
			}
		}
	}
	announced := v.occurred(h.Lifecycle)
	for _, r := range h.Registrations {
		if !announced[occurrence{r.Handle, "create"}] || announced[occurrence{r.Handle, "delete"}] != r.Removed {
			v.add("unannounced", "the lifecycle events of %s do not tell what became of it", r.Handle)
		}
	}
	return v
}
