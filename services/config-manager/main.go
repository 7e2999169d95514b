// Command config-manager keeps copies of device data, with their history, answers queries and audits from them, and runs roll-outs.
package main

import (
	"context"
	"fmt"
	"time"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/internal/lease"
	"example.com/ncmp/internal/readhistory"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/sqldb"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/config-manager/internal/announce"
	"example.com/ncmp/services/config-manager/internal/api"
	"example.com/ncmp/services/config-manager/internal/baselines"
	"example.com/ncmp/services/config-manager/internal/copies"
	"example.com/ncmp/services/config-manager/internal/fleet"
	"example.com/ncmp/services/config-manager/internal/gateway"
	"example.com/ncmp/services/config-manager/internal/history"
	"example.com/ncmp/services/config-manager/internal/refresh"
	"example.com/ncmp/services/config-manager/internal/runner"
	"example.com/ncmp/services/config-manager/internal/store"
)

const name = "config-manager"

type settings struct {
	Service  service.Settings
	Database sqldb.Settings
	Leases   lease.Settings
	Kafka    kafka.Settings
	Topics   kafka.Topics
	Memory   budget.Settings
	Gateway  gateway.Settings
	Schedule copies.Schedule
	Reads    refresh.Settings
	Rollouts runner.Settings
	Own      struct {
		Forwarders []string      `envconfig:"NCMP_FORWARDER_ADDR" default:"localhost:9181"`
		Retention  time.Duration `envconfig:"NCMP_CONFIG_RETENTION" default:"2160h"`
	}
}

func main() {
	s := &settings{Service: service.Settings{HTTPAddr: ":8083", GRPCAddr: ":9183"}}
	service.Main(name, s, &s.Service, s.wire)
}

func (s *settings) wire(rt *service.Runtime) error {
	db, err := sqldb.Attach(rt, s.Database, "config", store.Migrations)
	if err != nil {
		return err
	}
	gatewayConn, err := rt.DialReplicas(s.Gateway.Addresses)
	if err != nil {
		return fmt.Errorf("NCMP_GATEWAY_ADDR: %w", err)
	}
	rt.Close("gateway connection", gatewayConn)
	forwarderConn, err := rt.DialReplicas(s.Own.Forwarders)
	if err != nil {
		return fmt.Errorf("NCMP_FORWARDER_ADDR: %w", err)
	}
	rt.Close("forwarder connection", forwarderConn)

	cluster, err := kafka.NewCluster(s.Kafka, name, rt.Log)
	if err != nil {
		return err
	}
	catalog := cluster.NewCatalog()
	rt.Close("topic catalog", catalog)
	cluster.MeasureLag(rt)
	cluster.UseHistory(readhistory.Table{DB: db, Name: "config_read_history"})
	producer := cluster.NewProducer(catalog)
	rt.Close("producer", producer)
	requireTopics := catalog.Require(s.Topics.ChangesOut, s.Topics.ConfigEvents, s.Topics.DeadLetters)
	// Copies can be read without Kafka.
	rt.Check("kafka", func(ctx context.Context) error {
		if err := requireTopics(ctx); err != nil {
			return service.Degraded(err)
		}
		return nil
	})

	stored, devices, memory := store.New(db, s.Schedule), gateway.New(gatewayConn, s.Gateway), budget.NewMemory(s.Memory)
	memory.Measure(rt.Metrics)
	scanner, due, queued := fleet.Scanner{Store: stored, Gateway: devices, Memory: memory}, service.NewSignal(), service.NewSignal()
	ledger := ncmpv1.NewRequestsClient(forwarderConn)
	changes := refresh.NewChanges(stored, ledger, due)
	rt.Go("writes", changes.Run)
	rt.Go("change events", func(ctx context.Context) { cluster.Consume(ctx, "copies", s.Topics.ChangesOut, changes.HandleEvents) })

	relay := announce.NewRelay(stored, cluster, kafka.NewDeadLetters(producer, s.Topics.DeadLetters, rt.Metrics), s.Topics.ConfigEvents, queued)
	rollouts := &runner.Runner{
		Settings: s.Rollouts, Store: stored, Gateway: devices, Batches: gateway.Batches{Devices: ncmpv1.NewDevicesClient(gatewayConn), Ledger: ledger},
		Memory: memory, Metrics: runner.NewMetrics(rt.Metrics), Wake: service.NewSignal(), Queued: queued,
	}
	duties := append(s.fleetDuties(rt, scanner, due, queued), changes.FollowWrites, relay.Run, rollouts.Run)
	rt.Go("leader", func(ctx context.Context) { s.Leases.Lead(ctx, db, "config_leader", duties...) })

	ncmpv1.RegisterConfigurationsServer(rt.GRPC, &api.Server{
		Scanner: scanner, History: history.History(scanner), Changes: changes, Due: due, Draining: rt.Draining(),
	})
	ncmpv1.RegisterRolloutsServer(rt.GRPC, api.Rollouts{Runner: rollouts})
	return nil
}

// fleetDuties keep the copies and the baselines' verdicts current.
func (s *settings) fleetDuties(rt *service.Runtime, scanner fleet.Scanner, due, queued service.Signal) []func(context.Context) {
	stored, devices := scanner.Store, scanner.Gateway
	membership, verdicts := &refresh.Trigger{Store: stored, Gateway: devices}, &refresh.Trigger{Store: stored, Gateway: devices}
	refresher := &refresh.Refresher{
		Settings: s.Reads, Store: stored, Gateway: devices, Memory: scanner.Memory, Reads: refresh.CountReads(rt.Metrics), Wake: due,
		Stored: func(datastore copies.Datastore) {
			if datastore == copies.Operational {
				membership.Pull() // which reports the handle as SYNCHRONIZED
			} else {
				verdicts.Pull()
			}
		},
	}
	monitor := baselines.NewMonitor(scanner, queued, rt.Metrics)
	return []func(context.Context){
		refresher.Run,
		refresh.Census(stored, rt.Metrics),
		func(ctx context.Context) {
			membership.Run(ctx, refresh.Members{Store: stored, Gateway: devices, Due: due}.Reconcile)
		},
		func(ctx context.Context) {
			defer monitor.Reset()
			verdicts.Run(ctx, monitor.Pass)
		},
		func(ctx context.Context) {
			service.Loop(ctx, min(s.Own.Retention, time.Minute), nil, func(ctx context.Context) error { return stored.Purge(ctx, copies.Now(), s.Own.Retention) })
		},
	}
}
