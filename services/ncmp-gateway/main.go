// Command ncmp-gateway serves NCMP's REST API and console, and owns the inventory of CM handles.
package main

import (
	"context"
	"fmt"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/internal/calls"
	"example.com/ncmp/internal/lease"
	"example.com/ncmp/internal/policy"
	"example.com/ncmp/internal/readhistory"
	"example.com/ncmp/internal/standby"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/services/ncmp-gateway/internal/access"
	"example.com/ncmp/services/ncmp-gateway/internal/announce"
	"example.com/ncmp/services/ncmp-gateway/internal/api/configurations"
	"example.com/ncmp/services/ncmp-gateway/internal/api/data"
	"example.com/ncmp/services/ncmp-gateway/internal/api/info"
	"example.com/ncmp/services/ncmp-gateway/internal/api/objects"
	"example.com/ncmp/services/ncmp-gateway/internal/changestream"
	"example.com/ncmp/services/ncmp-gateway/internal/coordinator"
	"example.com/ncmp/services/ncmp-gateway/internal/forwarder"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
	"example.com/ncmp/services/ncmp-gateway/internal/messages"
	"example.com/ncmp/services/ncmp-gateway/internal/modulesync"
	"example.com/ncmp/services/ncmp-gateway/internal/operation"
	"example.com/ncmp/services/ncmp-gateway/internal/previews"
	"example.com/ncmp/services/ncmp-gateway/internal/schema"
	"example.com/ncmp/services/ncmp-gateway/internal/trust"
)

const name = "ncmp-gateway"

type settings struct {
	Service       service.Settings
	Access        access.Settings
	Database      sqldb.Settings
	Leases        lease.Settings
	Kafka         kafka.Settings
	Topics        kafka.Topics
	Coordinator   coordinator.Settings
	ConfigManager configurations.Settings
	Plugins       dmi.Settings
	Policy        policy.Settings
	Standby       standby.Settings
	Memory        budget.Settings
	Forwarder     forwarder.Settings
	Requests      operation.Limits
	Passthrough   data.Settings
	ProvMnS       objects.Limits
	Handles       inventory.Limits
	Sync          modulesync.Settings
	Info          info.API
	Health        trust.Settings
	Events        announce.Settings
	Previews      previews.Settings
	Streams       changestream.Settings
	Upstream      upstreamSettings
}

// kafkaLink is what the gateway's parts share of Kafka.
type kafkaLink struct {
	cluster     *kafka.Cluster
	catalog     *kafka.Catalog
	producer    *kafka.Producer
	deadLetters *kafka.DeadLetters
}

func main() {
	s := &settings{Service: service.Settings{HTTPAddr: ":8080", GRPCAddr: ":9180"}}
	service.Main(name, s, &s.Service, s.wire)
}

func (s *settings) wire(rt *service.Runtime) error {
	router, err := s.wireAccess(rt)
	if err != nil {
		return err
	}
	db, err := sqldb.AttachTolerant(rt, s.Database, "gateway", schema.Migrations)
	if err != nil {
		return err
	}
	forwarderConn, err := rt.DialReplicas(s.Forwarder.Addresses)
	if err != nil {
		return fmt.Errorf("NCMP_FORWARDER_ADDR: %w", err)
	}
	rt.Close("forwarder connection", forwarderConn)
	coordinatorConn, err := rt.DialReplicas(s.Coordinator.Addresses)
	if err != nil {
		return fmt.Errorf("NCMP_COORDINATOR_ADDR: %w", err)
	}
	rt.Close("coordinator connection", coordinatorConn)
	plugins, err := dmi.NewPlugins(s.Plugins, rt.Log)
	if err != nil {
		return err
	}
	plugins.Measure(rt.Metrics)
	rt.Close("plugins", plugins)
	executor, err := policy.New(s.Policy, rt.Log, rt.Metrics)
	if err != nil {
		return err
	}

	cluster, err := kafka.NewCluster(s.Kafka, name, rt.Log)
	if err != nil {
		return err
	}
	catalog := cluster.NewCatalog()
	rt.Close("topic catalog", catalog)
	cluster.MeasureLag(rt)
	cluster.UseHistory(readhistory.Table{DB: db, Name: "gateway_read_history"})
	producer := cluster.NewProducer(catalog)
	rt.Close("producer", producer)
	link := kafkaLink{cluster, catalog, producer, kafka.NewDeadLetters(producer, s.Topics.DeadLetters, rt.Metrics)}

	requests := forwarder.NewClient(forwarderConn)
	ops := &operation.Service{
		Limits: s.Requests, Topics: s.Topics, Inventory: s.wireInventory(rt, db, plugins, link),
		Plugins: plugins, PluginCalls: s.Plugins, Calls: calls.NewPlugins(s.Plugins, rt.Metrics, calls.Writes()),
		Memory: budget.NewMemory(s.Memory), Forwarder: requests, Records: forwarder.NewRecords(requests, rt.Metrics),
		Policy: executor, Standby: s.Standby.On,
	}
	ops.Memory.Measure(rt.Metrics)
	rt.Go("collector tuning", budget.TuneCollector)
	rt.Go("call limits", ops.Calls.Run)
	rt.Go("write records", ops.Records.Run)
	if err := s.wireAPI(rt, router, db, ops, s.wirePreviews(rt, db, ops, forwarderConn, coordinatorConn), coordinatorConn, link); err != nil {
		return err
	}

	consumer := messages.Consumer{Operations: ops, Producer: producer, DeadLetters: link.deadLetters}
	rt.Check("request topic", link.requireTopics(s.Topics.Requests))
	s.Standby.Go(rt, "requests by message", func(ctx context.Context) { cluster.Consume(ctx, "requests", s.Topics.Requests, consumer.Handle) })
	return nil
}
