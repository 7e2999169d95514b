package request

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAdmit(t *testing.T) {
	load := &Load{Max: 100, ByRequest: map[string]int{}}
	huge := []Waiting{{RequestID: "huge", Size: 25}}
	for range 10 {
		load.Admit(huge)
	}
	assert.Equal(t, 50, load.Total, "one request fills half")
	assert.Len(t, load.Admit([]Waiting{huge[0], {RequestID: "a", Size: 25}, {RequestID: "b", Size: 10}}), 2)
	assert.Empty(t, load.Admit([]Waiting{{RequestID: "large", Size: 25}, {RequestID: "small", Size: 1}}), "nothing overtakes a newcomer")
}

func TestDeal(t *testing.T) {
	load := NewWriteLoad(16)
	assert.Equal(t, []int{8}, load.Deal([]ReadyWrites{{RequestID: "huge", Count: 1000}}))
	assert.Equal(t, []int{5, 1, 5}, load.Deal([]ReadyWrites{{"a", 1000, 0}, {"b", 1, 0}, {"c", 1000, 0}}))
	assert.Equal(t, []int{3}, load.Deal([]ReadyWrites{{"large", 1000, 30 << 20}}))

	load.Add("huge", 8, 0)
	assert.Equal(t, []int{0, 4}, load.Deal([]ReadyWrites{{"huge", 1000, 0}, {"new", 1000, 0}}))
	load.Add("large", 2, 32<<20)
	assert.Zero(t, load.Room())
	load.Add("large", -2, 32<<20)
	assert.Equal(t, []int{8, 1}, []int{load.Room(), load.Requests()})
	assert.Equal(t, []int{1}, NewWriteLoad(1).Deal([]ReadyWrites{{"only", 5, 0}}))
}
