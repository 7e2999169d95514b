package plugin

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/kafka"
)

func TestOnlyNewsOfADeviceIsPublished(t *testing.T) {
	var topic faultyTopic
	h, now := newHeartbeats(topic.send, "heartbeats"), time.Now()
	beat := func(reachable bool, after time.Duration) {
		h.set("a", reachable, now.Add(after))
		require.NoError(t, h.publish(t.Context()))
	}
	beat(true, 0)
	beat(true, time.Second)

	topic.fail(func(kafka.Record) error { return errOutage })
	h.set("a", false, now)
	require.ErrorIs(t, h.publish(t.Context()), errOutage)
	topic.fail(nil)
	beat(false, time.Second)
	beat(false, repeatAfter)
	h.forget("a")
	beat(false, repeatAfter)

	var published []string
	for _, record := range topic.of("a") {
		assert.Equal(t, "a", record.Header("ce_id"))
		published = append(published, string(record.Value))
	}
	const none = `{"data":{"trustLevel":"NONE"}}`
	assert.Equal(t, []string{`{"data":{"trustLevel":"COMPLETE"}}`, none, none, none}, published)
}
