package calls

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/service"
)

const advanceInterval = 250 * time.Millisecond

// Limits bound the calls to one plugin.
type Limits struct {
	// Fixed has NCMP_PLUGIN_MAX_CALLS, for calls whose number does not adapt.
	Fixed *budget.Pool
	// Adaptive has a Limiter for each kind.
	Adaptive map[Kind]*Limiter

	users    int
	lastUsed time.Time
}

// Plugins holds the Limits of the plugins in use.
type Plugins struct {
	settings dmi.Settings
	gauges   map[Kind]*prometheus.GaugeVec

	mu    sync.Mutex
	byURL map[string]*Limits
}

// NewPlugins adapts the limits of some kinds of call, while Run is running.
func NewPlugins(s dmi.Settings, metrics promauto.Factory, kinds ...Kind) *Plugins {
	p := &Plugins{settings: s, gauges: map[Kind]*prometheus.GaugeVec{}, byURL: map[string]*Limits{}}
	for _, kind := range kinds {
		p.gauges[kind] = NewLimitGauge(metrics, kind)
	}
	return p
}

// Use returns a plugin's Limits, which are kept at least until done is called.
func (p *Plugins) Use(url string) (_ *Limits, done func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	limits := p.byURL[url]
	if limits == nil {
		limits = &Limits{Fixed: budget.NewPool(int64(p.settings.MaxCalls)), Adaptive: map[Kind]*Limiter{}}
		for kind := range p.gauges {
			limits.Adaptive[kind] = NewLimiter(kind, p.settings)
		}
		p.byURL[url] = limits
	}
	limits.users++
	return limits, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		limits.users, limits.lastUsed = limits.users-1, time.Now()
	}
}

// Run lets the Limiters see time pass, and forgets the plugins that are no longer used.
func (p *Plugins) Run(ctx context.Context) {
	service.Loop(ctx, advanceInterval, nil, func(context.Context) error {
		p.advance(time.Now())
		return nil
	})
}

func (p *Plugins) advance(now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for url, limits := range p.byURL {
		unused := limits.users == 0 && now.Sub(limits.lastUsed) > ForgetAfter
		for kind, limiter := range limits.Adaptive {
			limiter.Advance(now)
			if unused {
				p.gauges[kind].DeleteLabelValues(url)
			} else {
				p.gauges[kind].WithLabelValues(url).Set(float64(limiter.Stats().Capacity))
			}
		}
		if unused {
			delete(p.byURL, url)
		}
	}
}
