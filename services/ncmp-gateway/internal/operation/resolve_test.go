package operation

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
)

func TestAHandleThatManyQueriesMatchCostsItsBytesOnce(t *testing.T) {
	a, b := &inventory.Handle{Serial: 1, ID: "a", AlternateID: "/A=1"}, &inventory.Handle{Serial: 2, ID: "b"}
	matches := map[int][]*inventory.Handle{0: {a, b}, 1: {b}, 2: {a, b}}

	assert.Equal(t, budget.SubmitCost(len("a"+"/A=1"+"b"), 5), Request{}.cost(nil, matches))
	assert.Equal(t, map[int][]*inventory.Handle{0: {a, b}, 1: {b}, 2: {a, b}}, matches, "the targets keep their order")
}
