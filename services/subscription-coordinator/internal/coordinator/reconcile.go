package coordinator

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/service"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/subscription-coordinator/internal/request"
	"example.com/ncmp/services/subscription-coordinator/internal/subscription"
)

const (
	// confirmPause parts two comparisons. What differs in only one was on its way.
	confirmPause   = time.Second
	reconcileRetry = 10 * time.Second
	// maxListedWatches bounds the memory that a plugin's list takes.
	maxListedWatches = 2_000_000
	summariesPerRead = 1000
)

// RunReconciliation compares what plugins watch with what subscriptions want, and puts the difference right, until ctx ends.
func (c *Coordinator) RunReconciliation(ctx context.Context) {
	service.Loop(ctx, time.Second, nil, func(ctx context.Context) error {
		var covered []string
		for _, url := range c.Health.toReconcile(time.Now()) {
			if slices.Contains(covered, url) {
				continue
			}
			urls, err := c.reconcile(ctx, url)
			if covered = append(covered, urls...); err != nil && ctx.Err() == nil {
				zerolog.Ctx(ctx).Warn().Err(err).Str("plugin", url).Msg("cannot reconcile a plugin's watches; will try again")
				c.Health.reconcileAgain(url, time.Now().Add(reconcileRetry))
			}
		}
		return nil
	})
}

// A difference is between a plugin and the subscriptions.
type difference struct {
	// urls are all of the plugin's.
	urls []string
	// surplus has each watch's handle, as the plugin gives it.
	surplus map[subscription.Watch]string
	missing map[subscription.Watch]bool
	// deprived are the subscriptions that lack something.
	deprived []string
}

func (d difference) isOwn(url string) bool {
	return slices.ContainsFunc(d.urls, func(own string) bool { return dmi.SameURL(own, url) })
}

func (c *Coordinator) reconcile(ctx context.Context, url string) (covered []string, err error) {
	first, err := c.compare(ctx, url)
	if err != nil || len(first.surplus)+len(first.missing) == 0 || !backoff.Sleep(ctx, confirmPause) {
		return first.urls, err
	}
	diff, err := c.compare(ctx, url)
	if err != nil {
		return first.urls, err
	}
	maps.DeleteFunc(diff.surplus, func(w subscription.Watch, _ string) bool { _, both := first.surplus[w]; return !both })
	maps.DeleteFunc(diff.missing, func(w subscription.Watch, _ bool) bool { return !first.missing[w] })
	if len(diff.missing) > 0 {
		zerolog.Ctx(ctx).Warn().Str("plugin", url).Int("watches", len(diff.missing)).Msg("a plugin has lost watches; asking for them again")
	}
	for some := range slices.Chunk(diff.deprived, subscriptionsPerStep) {
		err = cmp.Or(err, c.decide(ctx, func(d *subscription.Draft) error {
			for _, id := range some {
				d.Resume(id, diff.isOwn, diff.missing)
			}
			return nil
		}))
	}
	for watches := range slices.Chunk(slices.Collect(maps.Keys(diff.surplus)), handlesPerStep) {
		handles := make([]string, len(watches))
		for i, w := range watches {
			handles[i] = diff.surplus[w]
		}
		err = cmp.Or(err, c.decide(ctx, func(d *subscription.Draft) error {
			d.DropSurplus(url, diff.isOwn, watches, handles)
			return nil
		}))
	}
	c.reconciled.WithLabelValues("missing").Add(float64(len(diff.missing)))
	c.reconciled.WithLabelValues("surplus").Add(float64(len(diff.surplus)))
	return diff.urls, err
}

func (c *Coordinator) compare(ctx context.Context, url string) (diff difference, err error) {
	held, urls, err := c.listWatches(ctx, url)
	if err != nil {
		return diff, err
	}
	diff = difference{urls: urls, surplus: maps.Clone(held), missing: map[subscription.Watch]bool{}}
	for after := ""; ; {
		summaries, err := c.Store.Summaries(ctx, "", "", after, summariesPerRead)
		if err != nil || len(summaries) == 0 {
			return diff, err
		}
		for _, summary := range summaries {
			if after = summary.GetId(); !slices.ContainsFunc(summary.GetPlugins(), func(p *ncmpv1.SubscriptionPlugin) bool { return diff.isOwn(p.GetUrl()) }) {
				continue
			}
			s, err := c.Store.Read(ctx).Subscription(after)
			if err != nil {
				return diff, err
			}
			if s != nil {
				diff.add(s, held)
			}
		}
	}
}

func (d *difference) add(s *subscription.Subscription, held map[subscription.Watch]string) {
	deprived := false
	s.EachWatch(d.isOwn, func(w subscription.Watch, accepted bool) {
		delete(d.surplus, w)
		if _, isHeld := held[w]; accepted && !isHeld {
			d.missing[w], deprived = true, true
		}
	})
	if deprived {
		d.deprived = append(d.deprived, s.ID)
	}
}

func (c *Coordinator) listWatches(ctx context.Context, url string) (held map[subscription.Watch]string, urls []string, err error) {
	held = map[subscription.Watch]string{}
	for call, listed := (&dmiv1.ListWatchesRequest{}), 0; listed <= maxListedWatches; {
		page, err := c.Health.plugins.ListWatches(ctx, url, call)
		if err != nil {
			return nil, nil, err
		}
		for _, w := range page.GetWatches() {
			watch := subscription.Watch{Form: request.Merging, Handle: w.GetHandleId(), Datastore: w.GetDatastore(), Path: w.GetPath()}
			if w.GetSelector() != "" {
				watch = subscription.Watch{Form: request.DataJob, Path: w.GetSelector()}
			}
			held[watch] = w.GetHandleId()
		}
		if call.Cursor = page.GetNext(); call.GetCursor() == "" {
			return held, page.GetUrls(), nil
		}
		listed += max(len(page.GetWatches()), handlesPerCall) // empty pages must end too
	}
	return nil, nil, errors.New("the plugin lists too many watches")
}
