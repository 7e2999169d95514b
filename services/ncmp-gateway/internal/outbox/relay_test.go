package outbox

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
)

func TestNoWaveHoldsTwoEventsOfAHandle(t *testing.T) {
	a1, a2, a3 := inventory.Event{Handle: "a", ID: "1"}, inventory.Event{Handle: "a", ID: "2"}, inventory.Event{Handle: "a", ID: "3"}
	b1, b2, c1 := inventory.Event{Handle: "b", ID: "1"}, inventory.Event{Handle: "b", ID: "2"}, inventory.Event{Handle: "c", ID: "1"}
	assert.Equal(t, [][]inventory.Event{{a1, b1, c1}, {a2, b2}, {a3}}, waves([]inventory.Event{a1, a2, b1, a3, b2, c1}))
}
