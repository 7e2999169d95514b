package history

// Answered checks that each target of an accepted request has one result, of
// which there may be exact copies, and that nothing else has any.
func Answered(h *History) []Violation {
	var v violations
	first, buried := h.firstResults(), map[Target]bool{}
	owners, accepted := map[Target]string{}, map[string]bool{}
	for _, r := range h.Requests {
		if r.Refused {
			continue
		}
		accepted[r.ID] = true
		for _, target := range r.Targets {
			owners[target] = r.ID
		}
	}
	for _, result := range h.Results {
		buried[result.Target] = buried[result.Target] || result.Buried
		if owner, asked := owners[result.Target]; !asked || owner != result.RequestID {
			v.add("unasked", "%v has a result in %s, which no client was told is accepted", result.Target, result.RequestID)
		} else if earlier := first[result.Target]; earlier.Digest != result.Digest {
			v.add("conflicting", "%v of %s has two results, with codes %s and %s", result.Target, owner, earlier.Code, result.Code)
		}
	}
	for id := range h.Statuses {
		if !accepted[id] {
			v.add("unasked", "NCMP lists %s, which no client was told is accepted", id)
		}
	}
	completed := v.occurred(h.Completions)
	for _, r := range h.Requests {
		if r.Refused {
			continue
		}
		v.checkRequest(r, h.Statuses[r.ID], first, buried)
		if r.Completion && !completed[occurrence{subject: r.ID}] {
			v.add("lost", "%s has no completion event", r.ID)
		}
	}
	return v
}

func (v *violations) checkRequest(r Request, status Status, first map[Target]*Result, buried map[Target]bool) {
	succeeded, inDeadLetters := 0, 0
	for _, target := range r.Targets {
		result := first[target]
		switch {
		case result == nil && r.TopicDeleted:
			continue // it may have gone with the topic, so the counts decide
		case result == nil:
			v.add("lost", "%v of %s has no result", target, r.ID)
			continue
		case result.Code == Cancelled && !r.Cancelled:
			v.add("untrue", "%v of %s is cancelled, and nobody asked for that", target, r.ID)
		case (result.Code == Success || result.Code == TooLarge) && !r.Write && result.Device != target.Handle:
			v.add("untrue", "%v of %s has the data of %q", target, r.ID, result.Device)
		}
		if result.Code == Success {
			succeeded++
		}
		if buried[target] {
			inDeadLetters++
		}
	}
	if status.Undeliverable > inDeadLetters {
		v.add("lost", "%s has %d undeliverable results, and %d in the dead letters", r.ID, status.Undeliverable, inDeadLetters)
	}
	if status.Total != len(r.Targets) || status.Pending > 0 || !r.TopicDeleted && status.Succeeded != succeeded {
		v.add("wrong status", "%s has %d targets and %d successes, and the status %+v", r.ID, len(r.Targets), succeeded, status)
	}
}
