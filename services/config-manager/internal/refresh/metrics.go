package refresh

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"example.com/ncmp/pkg/service"
	"example.com/ncmp/services/config-manager/internal/copies"
	"example.com/ncmp/services/config-manager/internal/store"
)

const censusInterval = 5 * time.Second

// CountReads returns the counter for Refresher.Reads.
func CountReads(metrics promauto.Factory) *prometheus.CounterVec {
	reads := metrics.NewCounterVec(prometheus.CounterOpts{
		Name: "ncmp_config_reads_total", Help: "Reads for copies, by outcome: changed, unchanged, failed, or postponed since NCMP itself was busy or down.",
	}, []string{"outcome"})
	for _, outcome := range []string{"changed", "unchanged", "failed", "postponed"} {
		reads.WithLabelValues(outcome)
	}
	return reads
}

// Census returns the leader's duty of counting the copies.
func Census(s *store.Store, metrics promauto.Factory) func(context.Context) {
	states := metrics.NewGaugeVec(prometheus.GaugeOpts{
		Name: "ncmp_config_copies", Help: "Active copies, by state: current, stale or failed. Only the leader reports it.",
	}, []string{"datastore", "state"})
	delay := metrics.NewGauge(prometheus.GaugeOpts{
		Name: "ncmp_config_refresh_delay_seconds", Help: "How long the copy that has waited longest has been due. Only the leader reports it.",
	})
	return func(ctx context.Context) {
		defer delay.Set(0)
		defer states.Reset()
		service.Loop(ctx, censusInterval, nil, func(ctx context.Context) error {
			counted, err := s.Count(ctx)
			if err != nil {
				return err
			}
			now, byDatastore := copies.Now(), map[copies.Datastore]store.Census{}
			oldest := now
			for _, c := range counted {
				byDatastore[c.Datastore], oldest = c, min(oldest, c.OldestDue)
			}
			for _, datastore := range []copies.Datastore{copies.Running, copies.Operational} {
				c := byDatastore[datastore]
				for state, count := range map[string]int{"current": c.Total - c.Stale - c.Failed, "stale": c.Stale, "failed": c.Failed} {
					states.WithLabelValues(string(datastore), state).Set(float64(count))
				}
			}
			delay.Set(float64(now-oldest) / 1000)
			return nil
		})
	}
}
