package reads

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/services/response-forwarder/internal/requests/calls"
)

// pluginLimits bound the calls to one plugin.
type pluginLimits struct {
	// starts is for the calls that start async reads. A plugin answers those without asking a device, so the limit is fixed.
	starts *budget.Pool
	// batches and singles are for plain calls.
	batches, singles *calls.Limiter

	jobs     int
	lastUsed time.Time
}

// limits holds the pluginLimits of the plugins in use.
type limits struct {
	settings                  dmi.Settings
	batchGauges, singleGauges *prometheus.GaugeVec

	mu       sync.Mutex
	byPlugin map[string]*pluginLimits
}

func newLimits(s dmi.Settings, metrics promauto.Factory) *limits {
	return &limits{
		settings: s, byPlugin: map[string]*pluginLimits{},
		batchGauges: calls.NewLimitGauge(metrics, calls.BatchReads()), singleGauges: calls.NewLimitGauge(metrics, calls.SingleReads()),
	}
}

// use returns a plugin's limits, which are kept at least until done is called.
func (l *limits) use(plugin string) (_ *pluginLimits, done func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := l.byPlugin[plugin]
	if p == nil {
		p = &pluginLimits{
			starts:  budget.NewPool(int64(l.settings.MaxCalls)),
			batches: calls.NewLimiter(calls.BatchReads(), l.settings), singles: calls.NewLimiter(calls.SingleReads(), l.settings),
		}
		l.byPlugin[plugin] = p
	}
	p.jobs++
	return p, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		p.jobs, p.lastUsed = p.jobs-1, time.Now()
	}
}

// advance lets time pass, and forgets the plugins that are no longer used.
func (l *limits) advance(now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for plugin, p := range l.byPlugin {
		if p.jobs == 0 && now.Sub(p.lastUsed) > calls.ForgetAfter {
			delete(l.byPlugin, plugin)
			l.batchGauges.DeleteLabelValues(plugin)
			l.singleGauges.DeleteLabelValues(plugin)
			continue
		}
		p.batches.Advance(now)
		p.singles.Advance(now)
		l.batchGauges.WithLabelValues(plugin).Set(float64(p.batches.Stats().Capacity))
		l.singleGauges.WithLabelValues(plugin).Set(float64(p.singles.Stats().Capacity))
	}
}
