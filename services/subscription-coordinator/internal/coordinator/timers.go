package coordinator

import (
	"context"
	"maps"
	"time"

	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/service"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/subscription-coordinator/internal/subscription"
)

const (
	timerInterval = 200 * time.Millisecond
	// markerInterval is how long a backlog stands still before it is looked into. Offsets are committed more often.
	markerInterval = 2 * time.Second
	// removalsKept is how long a follower of the routes may be away and still catch up without starting over.
	removalsKept = 24 * time.Hour
)

// RunTimers fires deadlines and resends until ctx ends. patience is how long
// they wait for a backlog of replies that does not move: longer than a rebalance.
func (c *Coordinator) RunTimers(ctx context.Context, patience time.Duration) {
	service.Loop(ctx, timerInterval, nil, func(ctx context.Context) error {
		at := time.Now()
		due, err := c.Store.Due(ctx, at)
		if err != nil || due.Empty() {
			return err
		}
		if err := c.awaitReplies(ctx, patience); err != nil {
			return err
		}
		for {
			if due, err = c.Store.Due(ctx, at); err != nil || due.Empty() {
				return err
			}
			err = c.decide(ctx, func(d *subscription.Draft) error {
				for _, id := range due.Deadlines {
					d.Expire(id)
				}
				for _, id := range due.Resends {
					d.Resend(id)
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
	})
}

// awaitReplies waits until all that plugins have published so far is handled,
// so that a restart or a backlog does not turn a timely reply into a timeout.
func (c *Coordinator) awaitReplies(ctx context.Context, patience time.Duration) error {
	goal, err := c.Catalog.Backlog(ctx, RepliesGroup, c.Topics.PluginReplies)
	nextLook := markerInterval
	for latest, moved := goal, time.Now(); err == nil && !latest.Passed(goal); {
		if time.Since(moved) > patience {
			zerolog.Ctx(ctx).Warn().Msg("the replies' offsets do not move; firing the timers all the same")
			return nil
		}
		if !backoff.Sleep(ctx, 100*time.Millisecond) {
			return ctx.Err()
		}
		before := latest
		latest, err = c.Catalog.Backlog(ctx, RepliesGroup, c.Topics.PluginReplies)
		maps.DeleteFunc(goal.Ends, func(partition int32, end int64) bool { return latest.Handled[partition] >= end })
		if err == nil && time.Since(moved) > nextLook {
			nextLook += markerInterval
			c.dropMarkers(ctx, goal, latest)
		}
		for partition := range goal.Ends {
			if latest.Handled[partition] != before.Handled[partition] {
				moved = time.Now()
			}
		}
	}
	return err
}

// dropMarkers takes from the goal each partition with no record left, but only
// the markers that end a producer's transactions. A group never commits past those.
func (c *Coordinator) dropMarkers(ctx context.Context, goal, latest kafka.Backlog) {
	replies, err := c.Cluster.Browse(c.Topics.PluginReplies)
	if err != nil {
		return // the wait has its own end
	}
	defer replies.Close()
	maps.DeleteFunc(goal.Ends, func(partition int32, end int64) bool {
		reading, found := context.WithCancel(ctx)
		defer found()
		return replies.Read(reading, kafka.Span{Partition: partition, First: latest.Handled[partition], End: end}, func(kafka.Record) { found() }) == nil
	})
}

// RunPurge forgets old removals of routes until ctx ends.
func (c *Coordinator) RunPurge(ctx context.Context) {
	service.Loop(ctx, time.Hour, nil, func(ctx context.Context) error {
		return c.Store.PurgeRoutes(ctx, time.Now().Add(-removalsKept))
	})
}

// RunIdleTimeouts deletes the subscriptions whose changes nobody has read for too long, until ctx ends.
// Readers are heard of through a gateway, so the time starts again after this replica, or every gateway, was away.
func (c *Coordinator) RunIdleTimeouts(ctx context.Context) {
	wasAway := true
	service.Loop(ctx, time.Second, nil, func(ctx context.Context) (err error) {
		defer func() { wasAway = wasAway || err != nil }()
		if some, err := c.Store.Idle(ctx, time.Now().AddDate(1000, 0, 0)); err != nil || len(some) == 0 {
			return err
		}
		if !c.reachesGateway(ctx) {
			wasAway = true
			return nil
		}
		if wasAway {
			if err := c.Store.KeepAlive(ctx, nil, time.Now()); err != nil {
				return err
			}
			wasAway = false
		}
		idle, err := c.Store.Idle(ctx, time.Now())
		if err != nil || len(idle) == 0 {
			return err
		}
		return c.decide(ctx, func(d *subscription.Draft) error {
			for _, id := range idle {
				d.DeleteIdle(id)
			}
			return nil
		})
	})
}

// reachesGateway does not wait for one, as other calls do.
func (c *Coordinator) reachesGateway(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	_, err := c.Inventory.ResolveHandles(ctx, &ncmpv1.ResolveHandlesRequest{})
	return err == nil
}
