package delivery

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/rs/zerolog"

	"example.com/ncmp/internal/routing"
	"example.com/ncmp/pkg/backoff"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
)

// A call gets longer after each failure, so that a frozen replica costs little and a large page still arrives.
const (
	shortestCall = 2 * time.Second
	longestCall  = 30 * time.Second
)

// Follower keeps a Table up with the coordinator. It asks only when Confirm is called.
type Follower struct {
	table  *routing.Table
	feed   ncmpv1.RoutesClient
	paused prometheus.Gauge

	// begun counts the updates that were started.
	begun atomic.Int64
	turn  chan struct{} // held for all below
	// confirmed is the number of the last update that succeeded.
	confirmed int64
	cursor    string
	failures  int
}

// NewFollower returns a Follower that has not asked yet.
func NewFollower(table *routing.Table, feed ncmpv1.RoutesClient, metrics promauto.Factory) *Follower {
	metrics.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "ncmp_routing_subscriptions", Help: "Subscriptions with a topic, as the coordinator last listed them.",
	}, func() float64 { return float64(table.Len()) })
	return &Follower{table: table, feed: feed, turn: make(chan struct{}, 1), paused: metrics.NewGauge(prometheus.GaugeOpts{
		Name: "ncmp_routing_paused", Help: "1 if the coordinator did not answer when delivery per subscription last needed it.",
	})}
}

// Confirm returns once the table has all that the coordinator knew when it was
// called, and tells whether that is any subscription. Callers that wait together
// share an update. It fails only when ctx ends.
func (f *Follower) Confirm(ctx context.Context) (subscribed bool, err error) {
	stale := f.begun.Load()
	select {
	case f.turn <- struct{}{}:
		defer func() { <-f.turn }()
	case <-ctx.Done():
		return false, ctx.Err()
	}
	for f.confirmed <= stale {
		number := f.begun.Add(1)
		err := f.update(ctx)
		if ctx.Err() != nil {
			return false, ctx.Err()
		}
		if f.report(ctx, err); err == nil {
			f.confirmed = number
		} else if !backoff.Outage().Wait(ctx, f.failures) {
			return false, ctx.Err()
		}
	}
	return f.table.Len() > 0, nil
}

// update applies nothing until it has every page, since held changes are routed meanwhile.
func (f *Follower) update(ctx context.Context) error {
	var routes []*ncmpv1.Route
	cursor, fromScratch := f.cursor, false
	for more := true; more; {
		callCtx, cancel := context.WithTimeout(ctx, min(shortestCall*time.Duration(1+f.failures), longestCall))
		page, err := f.feed.ListRoutes(callCtx, &ncmpv1.ListRoutesRequest{Cursor: cursor})
		cancel()
		if err != nil {
			return err
		}
		if page.GetFromScratch() {
			routes, fromScratch = nil, true
		}
		routes, cursor, more = append(routes, page.GetRoutes()...), page.GetCursor(), page.GetMore()
	}
	f.table.Apply(fromScratch, routes)
	f.cursor = cursor
	return nil
}

// report logs a pause once, and not at all if the next try ends it.
func (f *Follower) report(ctx context.Context, err error) {
	const worthLogging = 2
	if err == nil {
		if f.failures >= worthLogging {
			zerolog.Ctx(ctx).Info().Msg("delivery per subscription goes on")
		}
		f.failures = 0
		f.paused.Set(0)
		return
	}
	if f.failures++; f.failures == worthLogging {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("delivery per subscription waits for the coordinator at NCMP_COORDINATOR_ADDR")
		f.paused.Set(1)
	}
}
