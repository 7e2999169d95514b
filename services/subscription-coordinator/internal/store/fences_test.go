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

func TestALanesTurnsRiseUntilTheirSeriesEnds(t *testing.T) {
	r := newRig(t)
	next := func(fresh kafka.Fence) kafka.Fence {
		fence, err := r.NextTurn(t.Context(), "lane", func() (kafka.Fence, error) { return fresh, nil })
		require.NoError(t, err)
		return fence
	}

	old := kafka.Fence{ProducerID: 1, Turn: kafka.LastTurn - 1}
	assert.Equal(t, old, next(old))
	assert.Equal(t, kafka.Fence{ProducerID: 1, Turn: kafka.LastTurn}, next(kafka.Fence{ProducerID: 2}))
	overtaken := next(kafka.Fence{ProducerID: 3})
	assert.Equal(t, kafka.Fence{ProducerID: 3}, overtaken)
	next(kafka.Fence{ProducerID: 4})

	require.NoError(t, r.DropFence(t.Context(), "lane", overtaken))
	latest := next(kafka.Fence{ProducerID: 5})
	assert.Equal(t, kafka.Fence{ProducerID: 3, Turn: 2}, latest)
	require.NoError(t, r.DropFence(t.Context(), "lane", latest))
	assert.Equal(t, kafka.Fence{ProducerID: 6}, next(kafka.Fence{ProducerID: 6}))
}
