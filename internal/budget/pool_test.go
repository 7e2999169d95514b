package budget

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fill takes claims of one size until the pool refuses.
func fill(p *Pool, owner Owner, n int64) (grants []*Grant) {
	for {
		g, ok := p.TryAcquire(owner, n)
		if !ok {
			return grants
		}
		grants = append(grants, g)
	}
}

func TestHoldersLeaveHeadroom(t *testing.T) {
	p := NewPool(900)
	assert.Len(t, fill(p, Owner{"a", "batch"}, 1), 450, "a request fills half")
	assert.Len(t, fill(p, Owner{Client: "a"}, 1), 350, "a client fills eight ninths")
	assert.NotEmpty(t, fill(p, Owner{Client: "b"}, 1))

	assert.Len(t, fill(NewPool(900), Owner{}, 1), 900, "requests without a client can fill all")
	p = NewPool(900)
	assert.Len(t, fill(p, Owner{}, 100), 8)
	assert.Len(t, fill(p, Owner{}, 1), 100, "large claims leave room for small ones")

	p = NewPool(100)
	assert.Len(t, fill(p, Owner{}, 1000), 1, "a claim above the capacity runs")
	assert.Len(t, fill(p, Owner{}, 1), 25, "beside small ones")
}

func TestAGrantGrowsAndShrinks(t *testing.T) {
	p := NewPool(100)
	g, _ := p.TryAcquire(Owner{}, 10)
	assert.True(t, g.TryGrow(30))
	assert.False(t, g.TryGrow(30))
	g.Shrink(5)
	assert.EqualValues(t, 5, p.Stats().Used)
	g.Release()
	g.Release()
	assert.False(t, g.TryGrow(1))
	assert.Equal(t, Stats{Capacity: 100}, p.Stats())
}

func TestTurnsGoRoundClientsAndThenRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := NewPool(1)
		holder, _ := p.TryAcquire(Owner{}, 1)
		var order []string
		for _, name := range []string{"a1", "a1", "a1", "a2", "a2", "b1", "b1"} {
			go func() {
				g, _ := p.Acquire(t.Context(), Owner{name[:1], name}, 1)
				order = append(order, name)
				g.Release()
			}()
			synctest.Wait()
		}
		holder.Release()
		synctest.Wait()
		assert.Equal(t, []string{"a1", "b1", "a2", "b1", "a1", "a2", "a1"}, order)
	})
}

func TestSmallClaimsPassALargeOneButDoNotStarveIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := NewPool(100)
		small := fill(p, Owner{}, 1)
		var large *Grant
		go func() { large, _ = p.Acquire(t.Context(), Owner{}, 70) }()
		synctest.Wait()
		passed := 0
		for _, g := range small {
			require.Nil(t, large)
			g.Release()
			passed += len(fill(p, Owner{}, 1))
			synctest.Wait()
		}
		assert.Equal(t, 30, passed)
		assert.NotNil(t, large)
	})
}

func TestTheCapacityCanChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := NewPool(4)
		grants := fill(p, Owner{}, 1)
		for range 3 {
			go func() { _, _ = p.Acquire(t.Context(), Owner{}, 1) }()
		}
		synctest.Wait()
		p.SetCapacity(2)
		grants[0].Release()
		assert.Equal(t, Stats{Capacity: 2, Used: 3, Waiting: 3}, p.Stats())
		p.SetCapacity(5)
		assert.Equal(t, Stats{Capacity: 5, Used: 5, Waiting: 1}, p.Stats())
	})
}

// Whatever the mix of owners, sizes and impatience, the capacity holds, every
// patient claim is admitted while small ones keep coming, and nothing is left behind.
func TestRandomClaims(t *testing.T) {
	for seed := range uint64(30) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			capacity := 1 + random.Int64N(200)
			p := NewPool(capacity)
			hold := func(ctx context.Context, owner Owner, n int64, length time.Duration) error {
				g, err := p.Acquire(ctx, owner, n)
				if err == nil {
					g.TryGrow(n / 2)
					assert.LessOrEqual(t, p.Stats().Used, capacity, "seed %d", seed)
					time.Sleep(length)
					g.Release()
				}
				return err
			}
			background, stop := context.WithCancel(t.Context())
			for i := range 10 {
				go func() {
					for hold(background, Owner{}, 1, time.Duration(500+i)*time.Millisecond) == nil {
						continue
					}
				}()
			}
			const claims = 60
			results := make(chan error, claims)
			for range claims {
				owner := Owner{[]string{"", "a", "b"}[random.IntN(3)], []string{"", "1", "2"}[random.IntN(3)]}
				n, length, patient := 1+random.Int64N(capacity*3/2), time.Duration(random.IntN(1000))*time.Millisecond, random.IntN(4) > 0
				go func() {
					if patient {
						ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
						defer cancel()
						results <- hold(ctx, owner, n, length)
						return
					}
					ctx, cancel := context.WithTimeout(t.Context(), length)
					defer cancel()
					_ = hold(ctx, owner, n, length)
					results <- nil
				}()
			}
			for range claims {
				assert.NoError(t, <-results, "seed %d", seed)
			}
			stop()
			time.Sleep(time.Second)
			assert.Equal(t, Stats{Capacity: capacity}, p.Stats())
			assert.Empty(t, p.clients)
		})
	}
}

func TestBusyRequestsEndUpWithEqualParts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := NewPool(120)
		ctx, stop := context.WithCancel(t.Context())
		for request := range 3 {
			for range 100 {
				go func() {
					for g, err := p.Acquire(ctx, Owner{Request: fmt.Sprint(request)}, 1); err == nil; g, err = p.Acquire(ctx, Owner{Request: fmt.Sprint(request)}, 1) {
						time.Sleep(time.Second << request)
						g.Release()
					}
				}()
			}
			synctest.Wait()
		}
		time.Sleep(20*time.Second + time.Millisecond)
		var held []int64
		p.mu.Lock()
		for _, request := range p.clients[""].requests {
			held = append(held, request.held)
		}
		p.mu.Unlock()
		assert.InDelta(t, 30, slices.Min(held), 5)
		assert.InDelta(t, 30, slices.Max(held), 5)
		stop()
		time.Sleep(time.Minute)
	})
}

func TestTheDefaultIsAShareOfTheLowerLimit(t *testing.T) {
	assert.EqualValues(t, defaultBytes, shareOf(math.MaxInt64, 0))
	assert.EqualValues(t, 200, shareOf(1000, 0))
	assert.EqualValues(t, 200, shareOf(1000, 2000))
	assert.EqualValues(t, 100, shareOf(math.MaxInt64, 500))
}

func BenchmarkPool(b *testing.B) {
	p := NewPool(256)
	for b.Loop() {
		g, _ := p.Acquire(b.Context(), Owner{"client", "request"}, 1)
		g.Release()
	}
}
