package inventory

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Measure adds the inventory's gauges, the first under upstream's name.
func (s *Store) Measure(metrics promauto.Factory) {
	for _, state := range []State{Advised, Ready, Locked, Deleting, Deleted} {
		metrics.NewGaugeFunc(prometheus.GaugeOpts{
			Name:        "cps_ncmp_inventory_cm_handles_by_state",
			Help:        "CM handles in each state. DELETED counts those that this process has removed.",
			ConstLabels: prometheus.Labels{"state": string(state)},
		}, func() float64 {
			if state == Deleted {
				return float64(s.removals.Load())
			}
			return float64(s.mirror.countIn(state))
		})
	}
	metrics.NewGaugeFunc(prometheus.GaugeOpts{Name: "ncmp_plugins_down", Help: "Plugins that failed their last health poll."},
		func() float64 { return float64(len(s.Trust().down)) })
}
