package results

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

const answerBytes, answers = 100_000, 1000

// A rig has a large request whose answers are published as fast as its Backlog allows.
type rig struct {
	backlog                     *Backlog
	published, settled, lookUps atomic.Int64
	outage                      atomic.Bool
}

func newRig(t *testing.T) *rig {
	r := new(rig)
	r.backlog = NewBacklog(func(_ context.Context, keys request.ChunkKeys) (*request.ChunkStates, error) {
		if r.lookUps.Add(1); r.outage.Load() {
			return nil, errors.New("no database")
		}
		states := request.NewChunkStates()
		for key := range keys {
			outcomes := make(request.Outcomes, answers)
			for position := range r.settled.Load() {
				outcomes[position].Delivery = request.Settled
			}
			states.Chunks[key] = &request.ChunkState{Sent: true, Outcomes: outcomes}
		}
		return states, nil
	}, promauto.With(nil))
	go r.backlog.Run(t.Context())
	return r
}

func (r *rig) publish(t *testing.T, count, bytes int) {
	large := &request.Request{ID: "large", ChunkStarts: []int{0}}
	go func() {
		for position := range count {
			if r.backlog.add(t.Context(), large, position, bytes) != nil {
				return
			}
			r.published.Add(1)
		}
	}()
}

func (r *rig) publishedAfter(pause time.Duration) int64 {
	time.Sleep(pause)
	synctest.Wait()
	return r.published.Load()
}

func TestAnswersArePublishedNoFasterThanTheyAreSettled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.publish(t, answers, answerBytes)
		window := r.publishedAfter(backlogTimeout / 2)
		assert.Positive(t, window)
		assert.LessOrEqual(t, window*answerBytes, int64(backlogBytes))

		r.settled.Store(30)
		assert.Equal(t, window+30, r.publishedAfter(2*backlogInterval))
	})
}

func TestAnotherRequestsAnswerPassesAFullBacklog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.publish(t, answers, answerBytes)
		require.Less(t, r.publishedAfter(backlogInterval), int64(answers))
		start := time.Now()
		require.NoError(t, r.backlog.add(t.Context(), &request.Request{ID: "small", ChunkStarts: []int{0}}, 0, answerBytes))
		assert.Zero(t, time.Since(start))
	})
}

func TestAnswersGoOnSlowlyWhileNothingIsSettled(t *testing.T) {
	for _, outage := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t)
			r.outage.Store(outage)
			r.publish(t, answers, answerBytes)
			window := r.publishedAfter(backlogTimeout / 2)
			assert.Equal(t, 2*window, r.publishedAfter(backlogTimeout))
			assert.EqualValues(t, answers, r.publishedAfter(time.Minute))
			assert.Zero(t, r.backlog.pool.Stats().Used)
		})
	}
}

func TestSmallOrFewAnswersCostTheDatabaseNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.publish(t, answers, uncountedAnswerBytes)
		r.publish(t, 10, answerBytes)
		assert.EqualValues(t, answers+10, r.publishedAfter(2*backlogTimeout))
		assert.Zero(t, r.lookUps.Load())
		assert.Zero(t, r.backlog.pool.Stats().Used)
	})
}
