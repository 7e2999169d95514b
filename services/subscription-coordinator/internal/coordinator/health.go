package coordinator

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/errgroup"

	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/service"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
)

const (
	healthInterval = 2 * time.Second
	healthTimeout  = 3 * time.Second
	parallelPolls  = 64
	// failuresUntilLost rides out one lost call.
	failuresUntilLost = 2
)

// Health is what plugins last said of their watches. Each replica asks for itself, and stores nothing.
type Health struct {
	plugins *dmi.Plugins
	// interval is how often a plugin's watches are reconciled, or one that cannot list them is asked again.
	interval time.Duration

	mu    sync.Mutex
	byURL map[string]*pluginHealth
}

type pluginHealth struct {
	// lists is set once the plugin has answered, and unset if it turns out to lack the call.
	lists    bool
	nextPoll time.Time
	lost     map[string]*dmiv1.LostWatch // by handle
	failures int
	// failingSince is the time of the first of failures.
	failingSince time.Time

	started      int64
	reconcileDue time.Time
}

// NewHealth returns a Health that knows of no plugin yet.
func NewHealth(plugins *dmi.Plugins, s Settings, metrics promauto.Factory) *Health {
	h := &Health{plugins: plugins, interval: s.ReconcileInterval, byURL: map[string]*pluginHealth{}}
	metrics.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "ncmp_subscription_lost_watches", Help: "Devices whose plugins say that their changes may be missed now.",
	}, func() float64 { return float64(len(h.LostHandles())) })
	return h
}

// Lost is nil unless a handle's changes may be missed now.
func (h *Health) Lost(plugin, handle string) *dmiv1.LostWatch {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch p := h.byURL[plugin]; {
	case p == nil || !p.lists:
		return nil
	case p.failures >= failuresUntilLost:
		return &dmiv1.LostWatch{HandleId: handle, Reason: "the plugin does not answer", Since: p.failingSince.UnixMilli()}
	default:
		return p.lost[handle]
	}
}

// LostHandles are those that plugins have named.
func (h *Health) LostHandles() (ids []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, p := range h.byURL {
		ids = slices.AppendSeq(ids, maps.Keys(p.lost))
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// RunHealth polls the inventory's plugins until ctx ends.
func (c *Coordinator) RunHealth(ctx context.Context) {
	var urls []string
	service.Loop(ctx, healthInterval, nil, func(ctx context.Context) error {
		if inventory, err := c.resolveHandles(ctx, nil); err == nil { // other parts tell of an outage
			urls = inventory.GetPluginUrls()
		}
		var polls errgroup.Group
		polls.SetLimit(parallelPolls)
		for _, url := range c.Health.toPoll(urls, time.Now()) {
			polls.Go(func() error {
				c.Health.poll(ctx, url)
				return nil
			})
		}
		return polls.Wait()
	})
}

// toPoll also forgets every other plugin.
func (h *Health) toPoll(urls []string, now time.Time) (due []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	known := h.byURL
	h.byURL = map[string]*pluginHealth{}
	for _, url := range urls {
		if h.byURL[url] = cmp.Or(known[url], &pluginHealth{}); !h.byURL[url].nextPoll.After(now) {
			due = append(due, url)
		}
	}
	return due
}

func (h *Health) poll(ctx context.Context, url string) {
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	status, err := h.plugins.ListWatches(ctx, url, &dmiv1.ListWatchesRequest{StatusOnly: true})
	h.mu.Lock()
	defer h.mu.Unlock()
	switch p, now := h.byURL[url], time.Now(); {
	case errors.Is(err, dmi.ErrNoWatchList):
		*p = pluginHealth{nextPoll: now.Add(h.interval)}
	case err != nil:
		if p.failures++; p.failures == 1 {
			p.failingSince = now
		}
	default:
		p.lists, p.failures, p.lost = true, 0, map[string]*dmiv1.LostWatch{}
		for _, lost := range status.GetLost() {
			p.lost[lost.GetHandleId()] = lost
		}
		if status.GetStartedAt() > p.started { // it may have lost its database
			p.started, p.reconcileDue = status.GetStartedAt(), now
		}
	}
}

// toReconcile returns the plugins that are due, and takes them to be done.
func (h *Health) toReconcile(now time.Time) (urls []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for url, p := range h.byURL {
		if p.lists && p.failures == 0 && !p.reconcileDue.After(now) {
			urls, p.reconcileDue = append(urls, url), now.Add(h.interval)
		}
	}
	return urls
}

func (h *Health) reconcileAgain(url string, at time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if p := h.byURL[url]; p != nil && at.Before(p.reconcileDue) {
		p.reconcileDue = at
	}
}
