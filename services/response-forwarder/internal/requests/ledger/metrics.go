package ledger

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/sqldb"
)

const measureInterval = 5 * time.Second

// Measure keeps gauges of the whole ledger, so each replica reports the same. A scrape never waits for the database.
func (l *Ledger) Measure(rt *service.Runtime) {
	gauge := func(name, help string) prometheus.Gauge {
		return rt.Metrics.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	gauge("ncmp_open_targets_limit", "NCMP_MAX_OPEN_TARGETS.").Set(float64(l.limits.OpenTargets))
	gauge("ncmp_stored_bytes_limit", "NCMP_MAX_STORED_BYTES.").Set(float64(l.limits.StoredBytes))
	open := gauge("ncmp_open_targets", "Targets that have no result yet.")
	age := gauge("ncmp_oldest_open_request_age_seconds", "Time since the oldest unfinished request was accepted, or 0.")
	overdue := gauge("ncmp_overdue_requests", "Unfinished requests whose deadline has passed.")
	stored := gauge("ncmp_stored_bytes", "Kept results, large results, and the write bodies and handles of running requests.")

	type reading struct{ open, oldest, overdue, stored int64 }
	rt.Go("ledger gauges", func(ctx context.Context) {
		service.Loop(ctx, measureInterval, nil, func(ctx context.Context) error {
			now := time.Now().UnixMilli()
			return sqldb.Each(ctx, l.db, func(r *reading) []any { return []any{&r.open, &r.oldest, &r.overdue, &r.stored} }, func(r *reading) {
				open.Set(float64(r.open))
				age.Set(float64(max(0, now-r.oldest)) / 1000)
				overdue.Set(float64(r.overdue))
				stored.Set(float64(r.stored))
			}, `
				SELECT COALESCE(SUM(total - succeeded - failed), 0), COALESCE(MIN(accepted_at), $1), COUNT(*) FILTER (WHERE deadline < $1),
				       (SELECT value FROM ledger_counters WHERE name = 'stored bytes')
				FROM requests WHERE finished_at IS NULL`, now)
		})
	})
}
