// Command dmi-plugin-stub is a DMI plugin with simulated devices. It speaks
// NCMP's gRPC contract and ONAP's REST API.
package main

import (
	"context"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/sqldb"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	"example.com/ncmp/services/dmi-plugin-stub/internal/device"
	"example.com/ncmp/services/dmi-plugin-stub/internal/enrol"
	"example.com/ncmp/services/dmi-plugin-stub/internal/serve"
	"example.com/ncmp/services/dmi-plugin-stub/internal/watch"
)

const name = "dmi-plugin-stub"

type settings struct {
	Service   service.Settings
	Database  sqldb.Settings
	Kafka     kafka.Settings
	Topics    kafka.Topics
	Enrolment enrol.Settings
	Behaviour device.Behaviour
	Watches   watch.Settings
}

func main() {
	s := &settings{Service: service.Settings{HTTPAddr: ":8092", GRPCAddr: ":9192"}}
	service.Main(name, s, &s.Service, s.wire)
}

func (s *settings) wire(rt *service.Runtime) error {
	db, err := sqldb.Attach(rt, s.Database, "stub", device.Migrations)
	if err != nil {
		return err
	}
	fleet, err := device.NewFleet(db, s.Behaviour)
	if err != nil {
		return err
	}
	cluster, err := kafka.NewCluster(s.Kafka, name)
	if err != nil {
		return err
	}
	catalog := cluster.NewCatalog()
	rt.Close("topic catalog", catalog)
	rt.Check("kafka", catalog.Require(s.Topics.Results))
	producer := cluster.NewProducer(catalog)
	rt.Close("producer", producer)

	replies := serve.NewReplies(producer, s.Topics.Results)
	rt.Go("replies", replies.Run)
	enrolment, err := enrol.New(s.Enrolment, rt.Log)
	if err != nil {
		return err
	}
	rt.Go("enrolment", enrolment.Run)
	watcher := &watch.Watcher{Settings: s.Watches, URLs: s.Enrolment.URLs, Topics: s.Topics, DB: db, Fleet: fleet, Producer: producer}
	for topic, purpose := range watcher.Groups() {
		rt.Go("subscriptions", func(ctx context.Context) { cluster.Consume(ctx, purpose, topic, watcher.Handle) })
	}
	plugin := serve.NewPlugin(fleet, replies, watcher)
	plugin.Mount(rt.HTTP)
	dmiv1.RegisterDmiServer(rt.GRPC, plugin)
	return nil
}
