package kafka

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/service"
)

const lagInterval = 10 * time.Second

// MeasureLag reports how far behind each group of this process is. It asks the
// broker, since a consumer that is stuck or cannot join knows nothing itself.
// It includes MeasureResets.
func (c *Cluster) MeasureLag(rt *service.Runtime) {
	c.MeasureResets(rt.Metrics)
	lag := rt.Metrics.NewGaugeVec(prometheus.GaugeOpts{
		Name: "ncmp_consumer_lag_records", Help: "Offsets that a consumer group has yet to commit. Each replica reports the whole group.",
	}, []string{"group", "topic"})
	// A connection of its own, so that no delivery waits behind these questions.
	catalog := c.NewCatalog()
	rt.Go("consumer lag", func(ctx context.Context) {
		defer catalog.Close()
		for pause := time.Second; backoff.Sleep(ctx, pause); pause = lagInterval {
			for purpose, topic := range c.topicsByPurpose.Range {
				labels := []string{c.Group(purpose.(string)), topic.(string)}
				if backlog, err := catalog.Backlog(ctx, purpose.(string), topic.(string)); err != nil {
					lag.DeleteLabelValues(labels...) // readiness tells of the outage
				} else {
					lag.WithLabelValues(labels...).Set(float64(backlog.size()))
				}
			}
		}
	})
}

func (b Backlog) size() (records int64) {
	for partition, end := range b.Ends {
		records += max(0, end-b.Handled[partition])
	}
	return records
}
