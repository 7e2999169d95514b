package store

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

// BenchmarkSubscribe is ONAP's storage case: each subscriber has 200 handles x 10 filters.
// "add" stores one whose filters are all new, and its plugin's acceptance. "update"
// adds one to 2,000 units that are held already. Each is from the request to its commit.
func BenchmarkSubscribe(b *testing.B) {
	handles := handlesOf(200)
	filters := func(owner string) (paths []string) {
		for i := range 10 {
			paths = append(paths, fmt.Sprintf("/ManagedElement/GNBDUFunction/NRCellDU[id='%s-%d']", owner, i))
		}
		return paths
	}
	for _, stored := range []struct {
		name        string
		subscribers int
		shared      bool
	}{{"1", 1, true}, {"200 alike", 200, true}, {"200 distinct", 200, false}} {
		b.Run("stored="+stored.name, func(b *testing.B) {
			r := newRig(b)
			subscribe := func(id, owner string) {
				effects := r.create(id, "topic", handles, filters(owner)...)
				if len(effects.Sent) > 0 {
					effects = r.answer(effects, true)
				}
				require.Len(b, effects.Outcomes, 1)
			}
			for i := range stored.subscribers {
				subscribe(fmt.Sprint(i), map[bool]string{true: "0", false: fmt.Sprint(i)}[stored.shared])
			}
			for _, c := range [][2]string{{"add", "new"}, {"update", "0"}} {
				b.Run(c[0], func(b *testing.B) {
					for b.Loop() {
						subscribe("measured", c[1])
						b.StopTimer()
						r.answer(r.delete("measured"), true)
						b.StartTimer()
					}
				})
			}
		})
	}
}
