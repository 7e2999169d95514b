// Command subscription-coordinator merges clients' subscriptions, keeps the DMI
// plugins in step with them, and tells each client the outcome.
package main

import (
	"context"
	"fmt"

	"example.com/ncmp/internal/lease"
	"example.com/ncmp/internal/readhistory"
	"example.com/ncmp/internal/standby"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/preview"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/sqldb"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/subscription-coordinator/internal/api"
	"example.com/ncmp/services/subscription-coordinator/internal/coordinator"
	"example.com/ncmp/services/subscription-coordinator/internal/previews"
	"example.com/ncmp/services/subscription-coordinator/internal/request"
	"example.com/ncmp/services/subscription-coordinator/internal/store"
)

const name = "subscription-coordinator"

type settings struct {
	Service       service.Settings
	Database      sqldb.Settings
	Leases        lease.Settings
	Kafka         kafka.Settings
	Topics        kafka.Topics
	Plugins       dmi.Settings
	Standby       standby.Settings
	Subscriptions coordinator.Settings
	Forms         coordinator.FormSettings
	Limits        request.Limits
}

func main() {
	s := &settings{Service: service.Settings{HTTPAddr: ":8082", GRPCAddr: ":9182"}}
	service.Main(name, s, &s.Service, s.wire)
}

func (s *settings) wire(rt *service.Runtime) error {
	db, err := sqldb.Attach(rt, s.Database, "coordinator", store.Migrations)
	if err != nil {
		return err
	}
	gateway, err := rt.DialReplicas(s.Subscriptions.Gateways)
	if err != nil {
		return fmt.Errorf("NCMP_GATEWAY_ADDR: %w", err)
	}
	rt.Close("gateway connection", gateway)
	plugins, err := dmi.NewPlugins(s.Plugins, rt.Log)
	if err != nil {
		return err
	}
	plugins.Measure(rt.Metrics)
	rt.Close("plugins", plugins)

	cluster, err := kafka.NewCluster(s.Kafka, name, rt.Log)
	if err != nil {
		return err
	}
	topics, catalog := s.Topics, cluster.NewCatalog()
	rt.Close("topic catalog", catalog)
	cluster.MeasureLag(rt)
	cluster.UseHistory(readhistory.Table{DB: db, Name: "coordinator_read_history"})
	// A plugin's own topic is left out: that one is missing must not stop the others.
	rt.Check("kafka", catalog.Require(topics.Subscriptions, topics.SubscriptionOutcomes, topics.PluginSubscriptions, topics.PluginReplies, topics.DeadLetters))
	producer := cluster.NewProducer(catalog)
	rt.Close("producer", producer)
	deadLetters := kafka.NewDeadLetters(producer, topics.DeadLetters, rt.Metrics)

	stored := store.New(db)
	c := coordinator.New(coordinator.Config{
		Settings: s.Subscriptions, Limits: s.Limits, Topics: topics, Store: stored, Leases: s.Leases, Cluster: cluster,
		Inventory: ncmpv1.NewInventoryClient(gateway), Forms: coordinator.NewForms(s.Forms, plugins),
		Health: coordinator.NewHealth(plugins, s.Subscriptions, rt.Metrics), Catalog: catalog, DeadLetters: deadLetters, Metrics: rt.Metrics,
	})
	s.Standby.Go(rt, "outbox", c.RunOutbox)
	s.Standby.Go(rt, "replies", func(ctx context.Context) {
		cluster.Consume(ctx, coordinator.RepliesGroup, topics.PluginReplies, c.HandleReplies)
	})
	s.Standby.Go(rt, "requests", func(ctx context.Context) {
		cluster.Consume(ctx, coordinator.RequestsGroup, topics.Subscriptions, c.HandleRequests)
	})
	s.Standby.Go(rt, "timers", func(ctx context.Context) { c.RunTimers(ctx, 3*s.Kafka.SessionTimeout) })
	s.Standby.Go(rt, "sweeps", c.RunSweeps)
	s.Standby.Go(rt, "queries", c.RunQueries)
	s.Standby.Go(rt, "watch health", c.RunHealth)
	s.Standby.Go(rt, "reconciliation", c.RunReconciliation)
	rt.Go("idle timeouts", c.RunIdleTimeouts)
	rt.Go("purge", c.RunPurge)

	server := api.New(c, stored)
	ncmpv1.RegisterSubscriptionsServer(rt.GRPC, server)
	ncmpv1.RegisterRoutesServer(rt.GRPC, server)
	programs := map[string]preview.Program{preview.Subscription: previews.Subscriptions{View: c.View()}.Run}
	ncmpv1.RegisterPreviewsServer(rt.GRPC, preview.Server{Programs: programs, Draining: rt.Draining()})
	return nil
}
