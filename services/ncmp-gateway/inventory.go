package main

import (
	"context"
	"errors"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/services/ncmp-gateway/internal/announce"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
	"example.com/ncmp/services/ncmp-gateway/internal/modulesync"
	"example.com/ncmp/services/ncmp-gateway/internal/trust"
)

// inventoryGarbageBytes spaces collections out, since each must mark every handle.
const inventoryGarbageBytes = 16 << 20

func (s *settings) wireInventory(rt *service.Runtime, db *sqldb.DB, plugins *dmi.Plugins, link kafkaLink) *inventory.Store {
	store := inventory.NewStore(db, s.Handles)
	store.Measure(rt.Metrics)
	rt.Go("inventory", func(ctx context.Context) {
		defer budget.AllowGarbage(inventoryGarbageBytes)()
		store.Run(ctx)
	})
	rt.Check("inventory", store.Loaded)
	rt.Check("inventory topics", link.requireTopics(s.Topics.Lifecycle, s.Topics.Trust, s.Topics.Heartbeats, s.Topics.DeadLetters))

	events := announce.Publisher{Store: store, Cluster: link.cluster, DeadLetters: link.deadLetters, Metrics: rt.Metrics}
	lifecycle := events.Duty(inventory.LifecycleStream, s.Topics.Lifecycle, s.Events.Lifecycle)
	trustChanges := events.Duty(inventory.TrustStream, s.Topics.Trust, announce.TrustChange)
	poller := trust.Poller{Settings: s.Health, Store: store, Plugins: plugins}
	s.Standby.Go(rt, "inventory leader", func(ctx context.Context) {
		s.Leases.Lead(ctx, db, "inventory_leader", lifecycle, trustChanges, poller.Run)
	})

	s.Standby.Go(rt, "module sync", modulesync.New(s.Sync, s.Leases, store, plugins).Run)
	heartbeats := trust.Heartbeats{Store: store, DeadLetters: link.deadLetters}
	s.Standby.Go(rt, "heartbeats", func(ctx context.Context) {
		link.cluster.Consume(ctx, "heartbeats", s.Topics.Heartbeats, heartbeats.Handle)
	})
	return store
}

// requireTopics is a probe that names missing topics, and passes in an outage, which REST clients need not feel.
func (l kafkaLink) requireTopics(topics ...string) func(context.Context) error {
	probe := l.catalog.Require(topics...)
	return func(ctx context.Context) error {
		if err := probe(ctx); errors.Is(err, kafka.ErrUnknownTopic) {
			return err
		}
		return nil
	}
}
