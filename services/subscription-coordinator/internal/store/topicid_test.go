package store

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/services/subscription-coordinator/internal/subscription"
)

func TestARequestOnARecreatedTopicIsHandledWhateverItsTime(t *testing.T) {
	r := newRig(t)
	handle := func(topicID string, offset, second int64) error {
		record := kafka.Record{Topic: "requests", TopicID: topicID, Offset: offset, Time: time.Unix(second, 0)}
		return r.Handling(record).Update(t.Context(), func(subscription.Source) (Step, error) { return Step{}, nil })
	}

	assert.NoError(t, handle("", 7, 50), "as an older release stored it")
	assert.ErrorIs(t, handle("old", 7, 50), ErrHandled)
	assert.NoError(t, handle("old", 8, 50))
	assert.NoError(t, handle("new", 0, 40))
	assert.NoError(t, handle("new", 1, 40))
	assert.ErrorIs(t, handle("new", 0, 40), ErrHandled)
}
