package history

import "fmt"

// Violation is one breach of a promise.
type Violation struct {
	// Kind is a few fixed words, by which violations are counted.
	Kind, Details string
}

// Checker holds a history against one promise.
type Checker struct {
	Promise string
	Check   func(*History) []Violation
}

// Checkers are all there are.
func Checkers() []Checker {
	return []Checker{
		{"drop-in", DropIn},
		{"every request is answered", Answered},
		{"writes are single and in order", Writes},
		{"no record vanishes or blocks others", Records},
		{"nobody hurts a neighbour", Neighbours},
		{"everything is bounded", Bounded},
		{"subscriptions converge", Convergence},
		{"copies converge", Copies},
		{"a roll-out can be undone", Rollouts},
	}
}

type violations []Violation

func (v *violations) add(kind, format string, args ...any) {
	*v = append(*v, Violation{kind, fmt.Sprintf(format, args...)})
}

func setOf[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}

// occurrence is a kind of event about a subject.
type occurrence struct {
	subject, kind string
}

// occurred returns what events tell of, and reports copies of an event that differ.
func (v *violations) occurred(events []Event) map[occurrence]bool {
	seen, digests := map[occurrence]bool{}, map[string]uint64{}
	for _, e := range events {
		if first, repeated := digests[e.ID]; repeated && first != e.Digest {
			v.add("conflicting", "two events about %s have the id %s", e.Subject, e.ID)
		}
		seen[occurrence{e.Subject, e.Kind}], digests[e.ID] = true, e.Digest
	}
	return seen
}

// firstResults returns the first result of each target.
func (h *History) firstResults() map[Target]*Result {
	first := make(map[Target]*Result, len(h.Results))
	for i := range h.Results {
		if result := &h.Results[i]; first[result.Target] == nil {
			first[result.Target] = result
		}
	}
	return first
}

// arrivalsOfResults counts each target's results on the client's topic.
func (h *History) arrivalsOfResults() map[Target]int {
	counts := map[Target]int{}
	for i := range h.Results {
		if result := &h.Results[i]; !result.Buried {
			counts[result.Target]++
		}
	}
	return counts
}
