// Command dmi-plugin-stub is a DMI plugin with simulated devices, built on the plugin kit.
package main

import (
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/plugin"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/services/dmi-plugin-stub/internal/device"
	"example.com/ncmp/services/dmi-plugin-stub/internal/driver"
	"example.com/ncmp/services/dmi-plugin-stub/internal/watch"
)

const name = "dmi-plugin-stub"

type settings struct {
	Service   service.Settings
	Database  sqldb.Settings
	Kafka     kafka.Settings
	Topics    kafka.Topics
	Enrolment enrolment
	Behaviour device.Behaviour
	Watches   struct {
		Form string `envconfig:"NCMP_STUB_SUBSCRIPTION_FORM" default:"both" oneof:"both merging data-job"`
	}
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
	e := s.Enrolment
	kit, err := plugin.New(rt, plugin.Config{Name: name, Prefix: "NCMP_STUB", Kafka: s.Kafka, Topics: s.Topics, Database: s.Database, Plugin: plugin.Settings{
		URLs: e.URLs, Form: s.Watches.Form, StoreChanges: true,
		Gateway: e.Gateway, GatewayUsername: e.Username, GatewayPassword: e.Password, GatewayCAFile: e.CAFile,
	}})
	if err != nil {
		return err
	}
	if e.Gateway != "" {
		kit.Enrol(e.devices()...)
	}
	devices := driver.Driver{Kit: kit, Fleet: fleet, Watches: watch.Store{DB: db}}
	devices.MountControls(rt.HTTP)
	devices.MountProvMnS(rt.HTTP)
	jobs := driver.NewJobs(devices)
	jobs.Mount(rt.HTTP)
	rt.Go("data jobs", jobs.Run)
	return kit.Serve(devices)
}
