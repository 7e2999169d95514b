package service

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAFrozenReplicaGetsFewCallsUntilItAnswers(t *testing.T) {
	first, second := newReplica(nil, func() {}), newReplica(nil, func() {})
	p, now := &picker{replicas: []*replica{first, second}}, time.Unix(1, 0)
	// callsOfFirst makes ten calls a second.
	callsOfFirst := func(seconds int, answering ...*replica) (count int) {
		for range 10 * seconds {
			now = now.Add(100 * time.Millisecond)
			if p.next(now) == first {
				count++
			}
			for _, r := range answering {
				p.ended(r, true)
			}
		}
		return count
	}

	assert.Equal(t, 50, callsOfFirst(10, first, second))
	assert.Equal(t, 5, callsOfFirst(1, second), "it is not silent yet")
	assert.Equal(t, 2, callsOfFirst(12, second))
	p.ended(first, true)
	assert.Equal(t, 50, callsOfFirst(10, first, second))
	callsOfFirst(2)
	assert.Equal(t, 50, callsOfFirst(10), "both are silent")
}
