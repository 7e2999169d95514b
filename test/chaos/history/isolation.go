package history

// Neighbours checks that requests get past obstacles that are not theirs, and
// that only a client whose topic is gone finds its results in the dead letters.
func Neighbours(h *History) []Violation {
	var v violations
	for _, overtaking := range h.Overtakings {
		if !overtaking.Passed {
			v.add("held up", "a request waited for %s", overtaking.Obstacle)
		}
	}
	for _, r := range h.Requests {
		if count := h.Statuses[r.ID].Undeliverable; count > 0 && !r.TopicDeleted {
			v.add("buried", "%d results of %s are undeliverable, and its topic exists", count, r.ID)
		}
	}
	return v
}

// mostArrivals is how often one result may reach its topic. A copy takes a change of the partition's owner
// at just the wrong moment, so more would show a loop that sends again.
const mostArrivals = 5

// Bounded checks that overload is shed, with a time to try again, that no peak is past its limit, and that no result is sent over and over.
func Bounded(h *History) []Violation {
	var v violations
	for _, flood := range h.Floods {
		if !flood.Shed || flood.Open > flood.Limit {
			v.add("not shed", "%+v", flood)
		}
	}
	for _, reply := range h.Replies {
		if (reply.Status == 429 || reply.Status == 503 && reply.Route == AsyncRoute) && !reply.RetryAfter {
			v.add("no Retry-After", "a %d on the %s route", reply.Status, reply.Route)
		}
	}
	for _, gauge := range h.Gauges {
		if gauge.Peak > gauge.Limit {
			v.add("past a limit", "%+v", gauge)
		}
	}
	for target, count := range h.arrivalsOfResults() {
		if count > mostArrivals {
			v.add("too many copies", "the result of %v arrived %d times", target, count)
		}
	}
	return v
}
