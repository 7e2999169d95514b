package request

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestARefusedRequestHasItsTurnOnceEarlierOnesHaveEnded(t *testing.T) {
	a, now := Admission{Limit: 100}, time.Now()
	for range 10 {
		assert.True(t, a.Admit("", 10, now))
	}
	assert.False(t, a.Admit("", 60, now))
	for ended := range 10 {
		a.Open.Total -= 10
		assert.Equal(t, ended < 4, a.Admit("", 10, now), "small ones take only what the large one will not need")
	}
	assert.True(t, a.Admit("", 60, now))
	assert.False(t, a.Admit("", 1, now))
}

func TestAReservationThatNobodyRenewsEnds(t *testing.T) {
	a, now := Admission{Limit: 100, Open: OpenCount{Total: 10}}, time.Now()
	assert.False(t, a.Admit("", 100, now))
	assert.True(t, a.Admit("", 25, now))
	assert.False(t, a.Admit("", 25, now))
	assert.True(t, a.Admit("", 25, now.Add(time.Minute)))
}

func TestAClientLeavesSomeTargetsToOthers(t *testing.T) {
	a, admitted := Admission{Limit: 900}, 0
	for a.Admit("greedy", 10, time.Now()) {
		admitted += 10
	}
	assert.Equal(t, 800, admitted)
	assert.True(t, a.Admit("other", 100, time.Now()))
}
