package store

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/services/subscription-coordinator/internal/subscription"
)

func TestARequestFromKafkaHasOneStepAndNoneAfterALaterOne(t *testing.T) {
	r := newRig(t)
	handle := func(partition int32, offset, second int64, failure error) error {
		record := kafka.Record{Topic: "requests", Partition: partition, Offset: offset, Time: time.Unix(second, 0)}
		return r.Handling(record).Update(t.Context(), func(subscription.Source) (Step, error) { return Step{}, failure })
	}

	require.ErrorIs(t, handle(0, 7, 50, assert.AnError), assert.AnError)
	assert.NoError(t, handle(0, 7, 50, nil), "a step that failed does not count")
	assert.NoError(t, handle(0, 8, 40, nil), "a client's clock is behind")
	assert.ErrorIs(t, handle(0, 8, 40, nil), ErrHandled)
	assert.ErrorIs(t, handle(0, 7, 50, nil), ErrHandled)
	assert.NoError(t, handle(1, 0, 10, nil), "another partition")
	assert.NoError(t, handle(0, 0, 60, nil), "the topic was made anew")
	assert.NoError(t, handle(0, 1, 60, nil))
}
