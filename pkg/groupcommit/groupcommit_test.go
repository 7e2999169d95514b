package groupcommit

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// A rig runs a Group whose commits wait to be given their outcome.
type rig struct {
	group    *Group[int]
	commits  [][]int
	outcomes chan error
}

func newRig(t *testing.T, maxItems int) *rig {
	r := &rig{outcomes: make(chan error)}
	r.group = New(maxItems, func(_ context.Context, items []int) error {
		r.commits = append(r.commits, items)
		return <-r.outcomes
	})
	go r.group.Run(t.Context())
	return r
}

// do returns once the caller is waiting.
func (r *rig) do(ctx context.Context, item int) <-chan error {
	result := make(chan error, 1)
	go func() { result <- r.group.Do(ctx, item) }()
	synctest.Wait()
	return result
}

func TestCallersThatWaitShareACommitAndItsError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, full := newRig(t, 2), errors.New("the disk is full")
		var results []<-chan error
		for item := range 4 {
			results = append(results, r.do(t.Context(), item))
		}
		for _, outcome := range []error{nil, full, nil} {
			r.outcomes <- outcome
		}
		for item, want := range []error{nil, full, full, nil} {
			assert.Equal(t, want, <-results[item], item)
		}
		assert.Equal(t, [][]int{{0}, {1, 2}, {3}}, r.commits)
	})
}

func TestCallersThatGiveUpHoldNobodyBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 10)
		ctx, giveUp := context.WithCancel(t.Context())
		committing, queued, patient := r.do(ctx, 0), r.do(ctx, 1), r.do(t.Context(), 2)
		giveUp()
		assert.ErrorIs(t, <-committing, context.Canceled)
		assert.ErrorIs(t, <-queued, context.Canceled)
		r.outcomes <- nil
		r.outcomes <- nil
		assert.NoError(t, <-patient)
		assert.Equal(t, [][]int{{0}, {2}}, r.commits)
	})
}

func TestCallersGatherDuringAPauseUnlessTheCommitWasFull(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		commits := map[time.Duration]int{}
		group := New(3, func(_ context.Context, items []int) error {
			commits[time.Since(start)] = len(items)
			time.Sleep(time.Second)
			return nil
		})
		group.Pause = func(_ []int, took time.Duration) time.Duration { return 4 * took }
		go group.Run(t.Context())
		assert.NoError(t, group.Do(t.Context(), 0))
		assert.Equal(t, time.Second, time.Since(start), "a caller does not wait for the pause after its own commit")
		var callers sync.WaitGroup
		for item := range 4 {
			callers.Go(func() { assert.NoError(t, group.Do(t.Context(), item)) })
		}
		callers.Wait()
		assert.Equal(t, map[time.Duration]int{0: 1, 5 * time.Second: 3, 6 * time.Second: 1}, commits)
	})
}
