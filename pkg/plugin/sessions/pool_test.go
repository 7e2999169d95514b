package sessions

import (
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/plugin"
)

type fake struct {
	closed, broken, inUse atomic.Bool
	onClose               func()
}

func (f *fake) Alive() bool { return !f.broken.Load() }

func (f *fake) Close() error {
	if !f.closed.Swap(true) && f.onClose != nil {
		f.onClose()
	}
	return nil
}

func newPool(perDevice, total int) *Pool[*fake] {
	return New(Limits{perDevice, total, time.Minute}, func(context.Context, plugin.Device) (*fake, error) { return &fake{}, nil })
}

func at(id, address string) plugin.Device {
	return plugin.Device{ID: id, Properties: map[string]string{"address": address}}
}

func use(t *testing.T, p *Pool[*fake], d plugin.Device) *fake {
	lease, err := p.Get(t.Context(), d)
	require.NoError(t, err)
	lease.Release()
	return lease.Session
}

func TestASessionIsReusedUntilSomethingEndsIt(t *testing.T) {
	for name, end := range map[string]func(*Pool[*fake], *fake){
		"idle":      func(*Pool[*fake], *fake) { time.Sleep(61 * time.Second) },
		"broken":    func(_ *Pool[*fake], s *fake) { s.broken.Store(true) },
		"forgotten": func(p *Pool[*fake], _ *fake) { p.Forget("a") },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := newPool(2, 10)
				defer p.Close()
				first := use(t, p, at("a", "x"))
				for range 3 {
					time.Sleep(59 * time.Second)
					require.Same(t, first, use(t, p, at("a", "x")))
				}
				end(p, first)
				assert.NotSame(t, first, use(t, p, at("a", "x")))
				assert.True(t, first.closed.Load())
				assert.Equal(t, 1, p.Open())
			})
		})
	}
}

func TestASessionToTheOldAddressIsNotUsed(t *testing.T) {
	p := newPool(2, 10)
	defer p.Close()
	old := use(t, p, at("a", "x"))
	assert.NotSame(t, old, use(t, p, at("a", "y")))
	assert.True(t, old.closed.Load())
}

func TestASessionInUseIsClosedAfterItsHandleHasGone(t *testing.T) {
	p := newPool(2, 10)
	lease, err := p.Get(t.Context(), at("a", "x"))
	require.NoError(t, err)
	p.Forget("a")
	assert.False(t, lease.Session.closed.Load())
	lease.Release()
	assert.True(t, lease.Session.closed.Load())
	assert.Empty(t, p.devices)
}

func TestTheLongestIdleSessionMakesWay(t *testing.T) {
	p := newPool(2, 2)
	defer p.Close()
	a, b := use(t, p, at("a", "x")), use(t, p, at("b", "x"))
	use(t, p, at("a", "x"))
	use(t, p, at("c", "x"))
	assert.False(t, a.closed.Load())
	assert.True(t, b.closed.Load())
}

func TestAQueueForOneDeviceDelaysNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(1, 2)
		defer p.Close()
		held, err := p.Get(t.Context(), at("slow", "x"))
		require.NoError(t, err)
		defer held.Release()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		var queue sync.WaitGroup
		for range 5 {
			queue.Go(func() {
				_, err := p.Get(ctx, at("slow", "x"))
				assert.ErrorIs(t, err, context.DeadlineExceeded)
			})
		}
		synctest.Wait()
		use(t, p, at("other", "x"))
		assert.NoError(t, ctx.Err())
		queue.Wait()
	})
}

func TestCapsHoldUnderRandomUse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const perDevice, total = 2, 5
		var mu sync.Mutex
		var dials int
		open := map[string]int{}
		count := func(id string, change int) {
			mu.Lock()
			defer mu.Unlock()
			open[id] += change
			open["all"] += change
		}
		p := New(Limits{perDevice, total, 20 * time.Millisecond}, func(_ context.Context, d plugin.Device) (*fake, error) {
			time.Sleep(time.Millisecond)
			mu.Lock()
			dials++
			fails := dials%7 == 0
			mu.Unlock()
			if fails {
				return nil, errors.New("refused")
			}
			count(d.ID, 1)
			return &fake{onClose: func() { count(d.ID, -1) }}, nil
		})
		var callers sync.WaitGroup
		for seed := range uint64(12) {
			callers.Go(func() {
				random := rand.New(rand.NewPCG(seed, 1))
				for range 300 {
					d, get := at(strconv.Itoa(random.IntN(4)), strconv.Itoa(random.IntN(8)/7)), p.Get
					if random.IntN(5) == 0 {
						get = p.GetNew
					}
					lease, err := get(t.Context(), d)
					if err != nil {
						continue
					}
					assert.False(t, lease.Session.inUse.Swap(true) || lease.Session.closed.Load(), "a session is shared, or closed")
					time.Sleep(time.Duration(1+random.IntN(9)) * time.Millisecond)
					mu.Lock()
					assert.LessOrEqual(t, open[d.ID], perDevice)
					assert.LessOrEqual(t, open["all"], total)
					mu.Unlock()
					lease.Session.inUse.Store(false)
					if random.IntN(6) == 0 {
						lease.Discard()
					}
					lease.Release()
				}
			})
		}
		callers.Wait()
		time.Sleep(time.Second)
		synctest.Wait()
		assert.Zero(t, open["all"])
		assert.Empty(t, p.devices)
	})
}
