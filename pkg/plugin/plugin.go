// Package plugin is the kit for a DMI plugin in Go. A vendor writes a Driver,
// which talks to one device at a time. The kit serves it to NCMP over gRPC and
// ONAP's REST API, and does the batching, Kafka, registration, health,
// idempotency and draining. docs/writing-a-plugin.md is the guide.
package plugin

import (
	"context"
	"embed"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/sqldb"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
)

//go:embed migrations
var migrations embed.FS

// Main reads the kit's settings and the vendor's own, an envconfig struct, and
// serves the driver that build returns until SIGTERM or SIGINT.
func Main[Own any](name string, build func(*Kit, Own) (Driver, error)) {
	var s struct {
		Service  service.Settings
		Plugin   Settings
		Kafka    kafka.Settings
		Topics   kafka.Topics
		Database sqldb.Settings
		Own      Own
	}
	s.Service.HTTPAddr, s.Service.GRPCAddr = ":8093", ":9193"
	service.Main(name, &s, &s.Service, func(rt *service.Runtime) error {
		kit, err := New(rt, Config{name, "NCMP_DMI", s.Plugin, s.Kafka, s.Topics, s.Database})
		if err != nil {
			return err
		}
		driver, err := build(kit, s.Own)
		if err != nil {
			return err
		}
		return kit.Serve(driver)
	})
}

// Config is what Main reads from the environment.
type Config struct {
	Name string
	// Prefix starts the names of the variables behind Plugin, for messages.
	Prefix   string
	Plugin   Settings
	Kafka    kafka.Settings
	Topics   kafka.Topics
	Database sqldb.Settings
}

// Kit is a driver's way to NCMP. Its Runtime takes background work (Go),
// readiness checks (Check), metrics and further routes.
type Kit struct {
	*service.Runtime
	config   Config
	cluster  *kafka.Cluster
	producer *kafka.Producer
	gateway  *gatewayClient
	names    deviceNames
}

// New and Serve are the halves of Main, for a program with a Runtime of its own. New does not connect.
func New(rt *service.Runtime, config Config) (*Kit, error) {
	cluster, err := kafka.NewCluster(config.Kafka, config.Name, rt.Log)
	if err != nil {
		return nil, err
	}
	gateway, err := newGatewayClient(config, rt.Log)
	if err != nil {
		return nil, err
	}
	catalog := cluster.NewCatalog()
	rt.Close("topic catalog", catalog)
	rt.Check("kafka", catalog.Require(config.Topics.Results))
	producer := cluster.NewProducer(catalog)
	rt.Close("producer", producer)
	return &Kit{Runtime: rt, config: config, cluster: cluster, producer: producer, gateway: gateway}, nil
}

// Serve adds the driver to the Runtime's listeners. Call it last, so that the driver's own parts stop after its work has.
func (k *Kit) Serve(driver Driver) error {
	settings := k.config.Plugin
	bulk, readsInBulk := driver.(BulkReader)
	if !readsInBulk {
		bulk = newReadPool(driver, settings)
	}
	s := &server{driver: driver, settings: settings, async: newAsyncReads(bulk, k.producer, k.config.Topics.Results)}

	subscriber, watchesEach := driver.(Subscriber)
	bulkSubscriber, _ := driver.(BulkSubscriber)
	if watchesEach || settings.Journal {
		db, err := sqldb.Attach(k.Runtime, k.config.Database, "dmi", migrations)
		if err != nil {
			return err
		}
		if settings.Journal {
			s.journal = newJournal(db, settings.Timeout)
		}
		if watchesEach && bulkSubscriber == nil {
			kept := newKeptWatches(db, subscriber, settings)
			k.Go("watches", kept.run)
			bulkSubscriber = kept
		}
	}
	if bulkSubscriber != nil {
		s.forms = settings.forms()
		requests := &subscriptionRequests{kit: k, driver: bulkSubscriber}
		for topic, purpose := range requests.groups() {
			k.Go("subscriptions", func(ctx context.Context) { k.cluster.Consume(ctx, purpose, topic, requests.handle) })
		}
	}
	k.Go("async reads", s.async.run)
	s.mount(k.HTTP)
	dmiv1.RegisterDmiServer(k.GRPC, s)
	return nil
}
