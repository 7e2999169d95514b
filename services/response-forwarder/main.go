// Command response-forwarder records async requests, sends them to DMI plugins,
// and delivers one result per target to the client's topic.
package main

import (
	"context"
	"time"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/internal/lease"
	"example.com/ncmp/internal/policy"
	"example.com/ncmp/internal/readhistory"
	"example.com/ncmp/internal/standby"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/services/response-forwarder/internal/requests/expiry"
	"example.com/ncmp/services/response-forwarder/internal/requests/intake"
	"example.com/ncmp/services/response-forwarder/internal/requests/ledger"
	"example.com/ncmp/services/response-forwarder/internal/requests/progress"
	"example.com/ncmp/services/response-forwarder/internal/requests/reads"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
	"example.com/ncmp/services/response-forwarder/internal/requests/results"
	"example.com/ncmp/services/response-forwarder/internal/requests/settle"
	"example.com/ncmp/services/response-forwarder/internal/requests/writes"
)

const name = "response-forwarder"

type settings struct {
	Service  service.Settings
	Database sqldb.Settings
	Leases   lease.Settings
	Kafka    kafka.Settings
	Topics   kafka.Topics
	Plugins  dmi.Settings
	Policy   policy.Settings
	Standby  standby.Settings
	Memory   budget.Settings
	Ledger   ledger.Limits
	Intake   intake.Settings
	Dispatch reads.Settings
	Streams  streamSettings
}

func main() {
	s := &settings{Service: service.Settings{HTTPAddr: ":8081", GRPCAddr: ":9181"}}
	service.Main(name, s, &s.Service, s.wire)
}

func (s *settings) wire(rt *service.Runtime) error {
	db, err := sqldb.Attach(rt, s.Database, "forwarder", ledger.Migrations)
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
	cluster.UseHistory(readhistory.Table{DB: db, Name: "forwarder_read_history"})
	rt.Check("kafka", catalog.Require(s.Topics.Results, s.Topics.DeadLetters))
	producer := cluster.NewProducer(catalog)
	rt.Close("producer", producer)
	deadLetters := kafka.NewDeadLetters(producer, s.Topics.DeadLetters, rt.Metrics)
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
	memory := budget.NewMemory(s.Memory)
	memory.Measure(rt.Metrics)
	rt.Go("collector tuning", budget.TuneCollector)

	store := ledger.New(db, s.Ledger)
	store.Measure(rt)
	backlog := results.NewBacklog(store.States, rt.Metrics)
	rt.Go("backlog of results", backlog.Run)
	publisher := results.NewPublisher(producer, s.Topics.Results, store, backlog)
	reporter := results.NewReporter(publisher, s.Leases)
	writer := writes.New(writes.Config{
		Calls: s.Plugins, Leases: s.Leases.Strict(), Ledger: store, Plugins: plugins, Memory: memory.Pool, Policy: executor, Metrics: rt.Metrics, Ended: reporter.Wake,
	})
	backpressure := &budget.Backpressure{Target: 5 * time.Millisecond, MaxPause: 500 * time.Millisecond}
	dispatcher := reads.New(reads.Config{
		Settings: s.Dispatch, Calls: s.Plugins, Leases: s.Leases.Standard(), Ledger: store, Plugins: plugins, Memory: memory, Metrics: rt.Metrics, Publisher: publisher,
		Backpressure: backpressure,
	})
	sweeper := expiry.NewSweeper(store, publisher, catalog, s.Topics.Results, s.Leases, reporter.Wake)
	settler := settle.New(settle.Config{
		Ledger: store, Backpressure: backpressure,
		TopicSink: settle.TopicSink{
			Cluster: cluster, DeadLetters: deadLetters, Patience: kafka.NewPatience(catalog.RequireWritable(s.Topics.Results, s.Topics.DeadLetters)),
		},
		Leases:   s.Leases,
		Metrics:  rt.Metrics,
		Answered: dispatcher.Answered,
		Marked:   sweeper.Wake,
	})
	requests := intake.New(intake.Config{
		Settings: s.Intake, Limits: s.Ledger, Topics: s.Topics, ChunkSize: s.Dispatch.ChunkSize(),
		Ledger: store, Catalog: catalog, Metrics: rt.Metrics,
		Dispatcher: dispatcher,
		Queued: func(chunk request.Chunk, queue string, small bool) {
			switch {
			case chunk.Refused:
				sweeper.Wake()
			case chunk.Writes:
				writer.Queued(queue)
			default:
				dispatcher.Queued(queue, small)
			}
		},
	})

	rt.Go("commits of results", settler.Run)
	s.Standby.Go(rt, "settling", func(ctx context.Context) { cluster.Share(ctx, "results", s.Topics.Results, settler.Work) })
	s.Standby.Go(rt, "completions", settler.Announce)
	s.Standby.Go(rt, "write results", reporter.Run)
	s.Standby.Go(rt, "deadlines", sweeper.Run)
	rt.Go("purge", store.PurgeForever)
	s.Standby.Go(rt, "reads", dispatcher.Run)
	s.Standby.Go(rt, "writes", writer.Run)
	rt.Go("intake", requests.Run)
	rt.GRPC.RegisterService(intake.Service(memory), progress.Server{Intake: requests, Cancelled: sweeper.Wake})
	if err := s.wirePreviews(rt, requests, plugins, executor, memory); err != nil {
		return err
	}
	return s.wireStreams(rt, cluster, catalog, deadLetters)
}
