package kafka_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/ncmp/test/stack"
)

func TestStartingFromNewestSkipsHistoryButNoRestart(t *testing.T) {
	t.Parallel()
	broker, settings := startBroker(t, 1)
	settings.StartFrom = "newest"
	c := connect(t, settings)
	c.send(t, "history")

	first := c.join(t)
	stack.Await(t, "the member to join", func() bool {
		group := broker.GroupInfo("ncmp-test")
		return group != nil && group.State == "Stable"
	})
	first.leave()
	assert.Empty(t, first.records)

	for _, value := range []string{"before any record was read", "after one was"} {
		c.send(t, value)
		restarted := c.join(t)
		assert.Equal(t, value, restarted.nextValue(t))
		restarted.leave()
	}
}
