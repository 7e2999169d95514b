// Package plugin is the kit for a DMI plugin in Go. A vendor writes a Driver,
// which talks to one device at a time. The kit serves it to NCMP over gRPC and
// ONAP's REST API, and does the batching, Kafka, registration, health,
// idempotency and draining. docs/writing-a-plugin.md is the guide.
package plugin

import (
	"context"
	"embed"
	"sync/atomic"
	"time"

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
	config     Config
	cluster    *kafka.Cluster
	producer   *kafka.Producer
	gateway    *gatewayClient
	names      deviceNames
	inventory  *inventoryPoller
	heartbeats *heartbeats
	status     *watchStatus
	queue      atomic.Pointer[changeQueue] // nil without a database
	// beforeDriver adds parts that stop after the driver's own, which may report changes until then.
	beforeDriver func(add func() error) error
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
	cluster.MeasureResets(rt.Metrics)
	catalog := cluster.NewCatalog()
	rt.Close("topic catalog", catalog)
	rt.Check("kafka", catalog.Require(config.Topics.Results))
	producer := cluster.NewProducer(catalog)
	rt.Close("producer", producer)

	k := &Kit{Runtime: rt, config: config, cluster: cluster, producer: producer, gateway: gateway}
	k.inventory = newInventoryPoller(gateway, config.Plugin, &k.names, k.forget)
	k.heartbeats, k.status = newHeartbeats(producer.Send, config.Topics.Heartbeats), newWatchStatus(k.sendChange)
	rt.Supervise("heartbeats", k.heartbeats.run)
	k.beforeDriver = rt.Reserve()
	return k, nil
}

// Serve adds the driver to the Runtime's listeners. Call it last, so that the driver's own parts stop after its work has.
func (k *Kit) Serve(driver Driver) error {
	settings := k.config.Plugin
	bulk, readsInBulk := driver.(BulkReader)
	if !readsInBulk {
		bulk = newReadPool(driver, settings)
	}
	s := newServer(driver, settings, k.inventory.note)
	s.async = newAsyncReads(bulk, k.producer, k.config.Topics.Results)

	subscriber, watchesEach := driver.(Subscriber)
	bulkSubscriber, _ := driver.(BulkSubscriber)
	var kept *keptWatches
	if watchesEach || settings.Journal || settings.StoreChanges {
		db, err := k.attachDatabase()
		if err != nil {
			return err
		}
		if settings.Journal {
			s.journal = newJournal(db, settings.Timeout)
		}
		if watchesEach && bulkSubscriber == nil {
			kept = newKeptWatches(db, subscriber, settings, k.status)
			bulkSubscriber = kept
		}
	}
	k.Supervise("missed changes", k.status.run)
	k.follow(driver, kept)
	if lister, ok := bulkSubscriber.(WatchLister); ok {
		s.watches = &watchList{stored: lister, status: k.status, started: time.Now()}
	}
	if bulkSubscriber != nil {
		s.forms = settings.forms()
		requests := &subscriptionRequests{kit: k, driver: bulkSubscriber}
		for topic, purpose := range requests.groups() {
			k.Supervise("subscriptions", func(ctx context.Context) { k.cluster.Consume(ctx, purpose, topic, requests.handle) })
		}
	}
	k.Supervise("async reads", s.async.run)
	s.mount(k.HTTP)
	dmiv1.RegisterDmiServer(k.GRPC, s)
	return nil
}

func (k *Kit) attachDatabase() (db *sqldb.DB, err error) {
	err = k.beforeDriver(func() (err error) {
		if db, err = sqldb.Attach(k.Runtime, k.config.Database, "dmi", migrations); err != nil {
			return err
		}
		queue := newChangeQueue(newChangeStore(db), k.producer.Send, k.config.Topics.ChangesIn)
		k.Supervise("changes", queue.run)
		k.queue.Store(queue)
		return nil
	})
	return db, err
}

// follow keeps the watches, which may be nil, and a Forgetter in step with NCMP's inventory.
func (k *Kit) follow(driver Driver, kept *keptWatches) {
	forgetter, _ := driver.(Forgetter)
	if kept == nil && forgetter == nil {
		return
	}
	firstPoll, polled := context.WithCancel(context.Background())
	if k.config.Plugin.Gateway == "" {
		k.Log.Warn().Msg("without NCMP_DMI_GATEWAY_URL, the plugin does not learn of changed properties and removed devices")
		polled()
	} else {
		k.inventory.watches, k.inventory.forgetter = kept, forgetter
		k.Supervise("inventory", func(ctx context.Context) { k.inventory.run(ctx, polled) })
	}
	if kept != nil {
		k.Supervise("watches", func(ctx context.Context) {
			// So that a device that moved while the plugin was down is not first watched at its old address.
			select {
			case <-firstPoll.Done():
			case <-time.After(firstPollPatience):
			case <-ctx.Done():
			}
			kept.run(ctx)
		})
	}
}
