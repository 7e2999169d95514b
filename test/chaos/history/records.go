package history

import "slices"

// Records checks that each change is forwarded unchanged and in order, that
// each unusable record is a dead letter, and that everything went on by itself.
func Records(h *History) []Violation {
	var v violations
	v.checkStream("forwarded", h.ChangesIn, h.ChangesOut)
	routed := setOf(h.RoutedHandles)
	v.checkStream("routed", slices.DeleteFunc(slices.Clone(h.ChangesIn), func(c Change) bool { return !routed[c.Handle] }), h.Routed)
	buried := setOf(h.Buried)
	for _, name := range h.Poison {
		if !buried[name] {
			v.add("vanished", "the unusable record %s is not among the dead letters", name)
		}
	}
	for _, lag := range h.Stuck {
		v.add("stuck", "%+v", lag)
	}
	for _, breakdown := range h.Breakdowns {
		v.add("breakdown", "%s", breakdown)
	}
	return v
}

func (v *violations) checkStream(stream string, in, out []Change) {
	ranks := make(map[string]int, len(in))
	for rank, change := range slices.Backward(in) {
		ranks[change.ID] = rank
	}
	// Copies in two partitions come of a topic that has gained some, and have no order.
	partitions, scattered := map[string]int32{}, map[string]bool{}
	for _, change := range out {
		if partition, seen := partitions[change.ID]; seen && partition != change.Partition {
			scattered[change.ID] = true
		}
		partitions[change.ID] = change.Partition
	}
	type path struct {
		handle   string
		from, to int32
	}
	latest, seen := map[path]int{}, map[string]bool{}
	for _, change := range out {
		rank, sent := ranks[change.ID]
		if !sent || in[rank].Digest != change.Digest {
			v.add("altered", "the %s change %s is none that was due", stream, change.ID)
			continue
		}
		if by := (path{change.Handle, in[rank].Partition, change.Partition}); !seen[change.ID] && !scattered[change.ID] {
			if rank < latest[by] {
				v.add("out of order", "the %s change %s comes after %s", stream, change.ID, in[latest[by]].ID)
			}
			latest[by] = max(latest[by], rank)
		}
		seen[change.ID] = true
	}
	for _, change := range in {
		if !seen[change.ID] {
			v.add("vanished", "the change %s was not %s", change.ID, stream)
		}
	}
}
