package calls

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// ForgetAfter is how long the Limiter of an unused plugin is kept. What it has learned may not hold for the next work.
const ForgetAfter = 10 * time.Second

// NewLimitGauge returns the gauge for the limits of one kind, by plugin.
func NewLimitGauge(metrics promauto.Factory, kind Kind) *prometheus.GaugeVec {
	return metrics.NewGaugeVec(prometheus.GaugeOpts{
		Name: "ncmp_plugin_call_limit", Help: "Calls that a plugin in use may have open, as adapted to its answers.",
		ConstLabels: prometheus.Labels{"call": kind.name},
	}, []string{"plugin"})
}
