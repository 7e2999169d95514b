package previews

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus/promauto"
	"google.golang.org/grpc"

	"example.com/ncmp/internal/changes"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/preview"
	"example.com/ncmp/pkg/service"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/response-forwarder/internal/streams/delivery"
	"example.com/ncmp/services/response-forwarder/internal/streams/stream"
)

// routesPatience bounds the wait for the coordinator, which a Follower would ask for ever.
const routesPatience = 10 * time.Second

// Changes joins the two streams that read device changes, since they decode and order alike.
type Changes struct {
	// Topic is where all changes go.
	Topic  string
	Mode   delivery.Mode
	Routes ncmpv1.RoutesClient
	List   func(context.Context, *ncmpv1.ListSubscriptionsRequest, ...grpc.CallOption) (*ncmpv1.ListSubscriptionsResponse, error)
}

// Stages routes by the subscriptions as they are now.
func (c Changes) Stages(ctx context.Context, run *preview.Run) (stream.Stages[changes.Change], error) {
	stages := c.Mode.Apply(delivery.Forward(c.Topic))
	if !run.Reaches(preview.Route) {
		return stages, nil
	}
	if run.WarnIfEmpty(preview.Subscriptions); !run.Reads(preview.Subscriptions) {
		return stages, nil
	}
	ctx, cancel := context.WithTimeout(ctx, routesPatience)
	defer cancel()
	table, forward := &delivery.Router{}, stages.Route
	hidden, err := c.hidden(ctx)
	if err == nil {
		_, err = delivery.NewFollower(&table.Table, c.Routes, promauto.With(nil)).Confirm(ctx)
	}
	if err != nil {
		return stages, preview.Outage("subscription-coordinator is unavailable. Start the preview again later, or leave subscriptions out of useRealDatasets.")
	}
	stages.Route = func(to []kafka.Record, change changes.Change, now time.Time) []kafka.Record {
		return append(forward(to, change, now), slices.DeleteFunc(table.Route(nil, change, now), hidden)...)
	}
	return stages, nil
}

// hidden tells the copies for other clients' subscriptions. The coordinator lists only a client's own.
func (c Changes) hidden(ctx context.Context) (func(kafka.Record) bool, error) {
	seesAll, own := service.ClientOf(ctx).OnlyOwner() == "", map[string]bool{}
	for after, more := "", !seesAll; more; {
		page, err := c.List(ctx, &ncmpv1.ListSubscriptionsRequest{After: after, Limit: 1000})
		if err != nil {
			return nil, err
		}
		for _, subscription := range page.GetSubscriptions() {
			own[subscription.GetId()], after = true, subscription.GetId()
		}
		more = page.GetMore()
	}
	return func(record kafka.Record) bool { return !seesAll && !own[record.Header(delivery.HeaderSubscriptionID)] }, nil
}
