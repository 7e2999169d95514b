package rehearsal

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus/promauto"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/preview"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/response-forwarder/internal/changes"
	"example.com/ncmp/services/response-forwarder/internal/routing"
	"example.com/ncmp/services/response-forwarder/internal/stream"
)

// routesPatience bounds the wait for the coordinator, which a Follower would ask for ever.
const routesPatience = 10 * time.Second

// Changes joins the two streams that read device changes, since they decode and order alike.
type Changes struct {
	// Topic is where all changes go.
	Topic  string
	Routes ncmpv1.RoutesClient
}

// Stages routes by the subscriptions as they are now.
func (c Changes) Stages(ctx context.Context, run *preview.Run) (stream.Stages[changes.Change], error) {
	stages := changes.Forward(c.Topic)
	if !run.Reaches(preview.Route) {
		return stages, nil
	}
	if run.WarnIfEmpty(preview.Subscriptions); !run.Reads(preview.Subscriptions) {
		return stages, nil
	}
	ctx, cancel := context.WithTimeout(ctx, routesPatience)
	defer cancel()
	table, forward := &routing.Table{}, stages.Route
	if _, err := routing.NewFollower(table, c.Routes, promauto.With(nil)).Confirm(ctx); err != nil {
		return stages, preview.Outage("subscription-coordinator is unavailable. Start the preview again later, or leave subscriptions out of useRealDatasets.")
	}
	run.Infof("subscriptions that name a topic: %d", table.Len())
	stages.Route = func(to []kafka.Record, change changes.Change, now time.Time) []kafka.Record {
		return table.Route(forward(to, change, now), change, now)
	}
	return stages, nil
}
