package history

import (
	"slices"
	"time"
)

// burstGap is the pause that ends a Burst.
const burstGap = 3 * time.Second

// Burst is exact copies that were stored one soon after another. Its time leads to the fault that caused them.
type Burst struct {
	From, To time.Time
	Copies   int
}

// ResultBursts counts targets, of which one event may have hundreds. It also gives the most times that one result arrived.
func ResultBursts(h *History) (_ []Burst, mostTimes int) {
	var copied []time.Time
	first := h.firstResults()
	for i := range h.Results {
		if result := &h.Results[i]; result != first[result.Target] {
			copied = append(copied, result.Stored)
		}
	}
	for _, count := range h.arrivalsOfResults() {
		mostTimes = max(mostTimes, count)
	}
	return burstsOf(copied), mostTimes
}

// ChangeBursts are those of forwarded changes.
func ChangeBursts(h *History) []Burst {
	var copied []time.Time
	seen := map[string]bool{}
	for _, change := range h.ChangesOut {
		if seen[change.ID] {
			copied = append(copied, change.Stored)
		}
		seen[change.ID] = true
	}
	return burstsOf(copied)
}

func burstsOf(times []time.Time) (bursts []Burst) {
	slices.SortFunc(times, time.Time.Compare)
	for _, at := range times {
		if len(bursts) == 0 || at.Sub(bursts[len(bursts)-1].To) > burstGap {
			bursts = append(bursts, Burst{From: at})
		}
		last := &bursts[len(bursts)-1]
		last.To, last.Copies = at, last.Copies+1
	}
	return bursts
}
