// Package load puts work on an NCMP through its public REST and Kafka
// interfaces alone, and checks each result that it counts.
package load

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/ncmp/pkg/backoff"
)

// patience is how long work may go on after its run, before it counts as lost.
const patience = 2 * time.Minute

// ErrShed is a 429.
var ErrShed = errors.New("the request was shed")

// Work is one piece of work, such as a request and its results. It returns how many items were done.
type Work func(ctx context.Context, turn int) (items int, err error)

// Sample is what one run measured.
type Sample struct {
	Items, Shed int
	// Elapsed lasts until the last item is done.
	Elapsed time.Duration
	// Latencies has one entry for each piece of work that was done, in rising order.
	Latencies []time.Duration
}

// PerSecond is the rate of items.
func (s Sample) PerSecond() float64 {
	return float64(s.Items) / s.Elapsed.Seconds()
}

// Percentile is the latency that so many per cent of the work stayed within.
func (s Sample) Percentile(percent int) time.Duration {
	if len(s.Latencies) == 0 {
		return 0
	}
	return s.Latencies[max(0, (len(s.Latencies)*percent+99)/100-1)]
}

type recorder struct {
	start  time.Time
	mu     sync.Mutex
	sample Sample
}

func (r *recorder) do(ctx context.Context, work Work, turn int, due time.Time) error {
	items, err := work(ctx, turn)
	now := time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case errors.Is(err, ErrShed):
		r.sample.Shed++
	case err != nil:
		return err
	default:
		r.sample.Items, r.sample.Elapsed = r.sample.Items+items, now.Sub(r.start)
		r.sample.Latencies = append(r.sample.Latencies, now.Sub(due))
	}
	return nil
}

func record(ctx context.Context, length time.Duration, drive func(context.Context, *errgroup.Group, *recorder)) (Sample, error) {
	ctx, cancel := context.WithTimeout(ctx, length+patience)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	r := &recorder{start: time.Now()}
	drive(ctx, group, r)
	err := group.Wait()
	slices.Sort(r.sample.Latencies)
	return r.sample, err
}

// Saturate keeps some pieces of work under way for a time, and does at least that many.
func Saturate(ctx context.Context, work Work, atOnce int, length time.Duration) (Sample, error) {
	var turns atomic.Int64
	return record(ctx, length, func(ctx context.Context, group *errgroup.Group, r *recorder) {
		for range atOnce {
			group.Go(func() (err error) {
				for first := true; err == nil && (first || time.Since(r.start) < length); first = false {
					err = r.do(ctx, work, int(turns.Add(1)-1), time.Now())
				}
				return err
			})
		}
	})
}

// Pace starts work at a fixed rate, however slowly it is done. A latency counts
// from when the work was due, so a stall shows in all that it delayed.
func Pace(ctx context.Context, work Work, perSecond float64, length time.Duration) (Sample, error) {
	return record(ctx, length, func(ctx context.Context, group *errgroup.Group, r *recorder) {
		for turn := range int(perSecond * length.Seconds()) {
			due := r.start.Add(time.Duration(float64(turn) / perSecond * float64(time.Second)))
			if !backoff.Sleep(ctx, time.Until(due)) {
				return
			}
			group.Go(func() error { return r.do(ctx, work, turn, due) })
		}
	})
}
