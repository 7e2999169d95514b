package history

// Rollout is one whose last wave is harmful, and its devices' data before it and at the end of the run.
type Rollout struct {
	// State is its last, and Rejected counts the devices that failed its check.
	State       string
	Rejected    int
	First, Last map[string]string
}

// Rollouts checks that a harmful change was caught and rolled back, and has left nothing behind.
func Rollouts(h *History) []Violation {
	var v violations
	if r := h.Rollout; r.State != "undone" || r.Rejected == 0 || len(r.First) == 0 {
		v.add("not rolled back", "it is %q, and %d of %d devices failed its check", r.State, r.Rejected, len(r.First))
	}
	for handle, first := range h.Rollout.First {
		if last := h.Rollout.Last[handle]; last != first {
			v.add("not restored", "%s had %s, and has %s", handle, first, last)
		}
	}
	return v
}
