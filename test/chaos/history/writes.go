package history

// Writes checks that a write reaches its plugin at most once, that its result
// tells the truth, and that it has ended before its handle's next write begins.
// A write that is reported as unknown may land at any later time.
func Writes(h *History) []Violation {
	var v violations
	arrivals := map[Target]*Arrival{}
	for i, arrival := range h.Arrivals {
		if arrivals[arrival.Target] != nil {
			v.add("repeated", "%v reached its plugin again", arrival.Target)
		}
		arrivals[arrival.Target] = &h.Arrivals[i]
	}
	results := h.firstResults()
	lastKnown := map[string]*Arrival{} // by handle
	for _, r := range h.Requests {
		if !r.Write || r.Unwitnessed {
			continue
		}
		for _, target := range r.Targets {
			arrival, result := arrivals[target], results[target]
			if r.Refused && arrival != nil {
				v.add("untrue", "%v was refused, and reached its plugin", target)
			}
			if result != nil && !fits(result.Code, arrival) {
				v.add("untrue", "%v of %s has code %s, and its plugin saw %+v", target, r.ID, result.Code, arrival)
			}
			if arrival == nil {
				continue
			}
			if before := lastKnown[target.Handle]; before != nil && arrival.Began < before.Ended {
				v.add("out of order", "%v began before %v had ended", target, before.Target)
			}
			if result != nil && result.Code != Unknown {
				lastKnown[target.Handle] = arrival
			}
		}
	}
	return v
}

// fits tells whether a write's code is true of its arrival, which is nil if there was none.
func fits(code string, arrival *Arrival) bool {
	switch code {
	case Unknown:
		return true
	case Success:
		return arrival != nil && arrival.Applied
	case WriteRefused:
		return arrival != nil && !arrival.Applied
	default:
		return arrival == nil
	}
}
