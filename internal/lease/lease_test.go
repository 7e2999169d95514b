package lease

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

var defaults = Settings{Duration: 10 * time.Second}

// A row is one exclusive lease in a store that can be down.
type row struct {
	mu   sync.Mutex
	term Term
	down bool
}

func (r *row) acquire(_ context.Context, term Term) (bool, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.down {
		return false, errors.New("the store is down")
	}
	if r.term.Owner != term.Owner && !r.term.Until.Before(term.Now) {
		return false, nil
	}
	r.term = term
	return true, nil
}

func (r *row) change(edit func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	edit()
}

func (r *row) isFree(t *testing.T) (free bool) {
	require.NoError(t, defaults.Standard().Hold(t.Context(), r.acquire, func(context.Context) error {
		free = true
		return nil
	}))
	return free
}

func TestHoldExcludesOthersUntilTheWorkEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, failure := &row{}, errors.New("the work failed")
		err := defaults.Standard().Hold(t.Context(), r.acquire, func(ctx context.Context) error {
			time.Sleep(time.Minute)
			require.NoError(t, ctx.Err())
			require.False(t, r.isFree(t))
			return failure
		})
		require.ErrorIs(t, err, failure)
		require.True(t, r.isFree(t))
	})
}

func TestHoldEndsTheWorkWithTheLease(t *testing.T) {
	for name, c := range map[string]struct {
		fault func(*row)
		after time.Duration
	}{
		"at its expiry, when the store is down":  {func(r *row) { r.down = true }, 10 * time.Second},
		"at the next renewal, when it was taken": {func(r *row) { r.term = Term{Owner: "another", Until: time.Now().Add(time.Hour)} }, 2 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, start := &row{}, time.Now()
				require.NoError(t, defaults.Standard().Hold(t.Context(), r.acquire, func(ctx context.Context) error {
					r.change(func() { c.fault(r) })
					<-ctx.Done()
					return nil
				}))
				require.Equal(t, c.after, time.Since(start))
			})
		})
	}
}

func TestHoldRidesOutAShortOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &row{}
		require.NoError(t, defaults.Standard().Hold(t.Context(), r.acquire, func(ctx context.Context) error {
			r.change(func() { r.down = true })
			time.Sleep(7 * time.Second)
			r.change(func() { r.down = false })
			time.Sleep(time.Minute)
			return ctx.Err()
		}))
	})
}

func TestKeepRenewsAndThenReleases(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		start := time.Now()
		var expiries []time.Duration
		defaults.Standard().Keep(ctx, func(ctx context.Context, term Term) error {
			require.NoError(t, ctx.Err())
			expiries = append(expiries, term.Until.Sub(start))
			return nil
		})
		require.Equal(t, []time.Duration{12 * time.Second, 14 * time.Second, 5 * time.Second}, expiries)
	})
}

func TestTheShortestStrictLeaseOutlastsAStall(t *testing.T) {
	shortest := Settings{Duration: time.Second}
	require.NoError(t, shortest.Validate())
	require.Error(t, Settings{Duration: shortest.Duration - 1}.Validate())
	h := shortest.Strict()
	require.Greater(t, h.Duration-h.RenewEvery, 5*time.Second)
}
