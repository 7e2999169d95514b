// Command dmi-plugin-netconf is the DMI plugin for devices that speak NETCONF over SSH.
package main

import (
	"runtime"

	"github.com/prometheus/client_golang/prometheus"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/plugin"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/services/dmi-plugin-netconf/internal/driver"
)

const name = "dmi-plugin-netconf"

type settings struct {
	Service  service.Settings
	Plugin   plugin.Settings
	Kafka    kafka.Settings
	Topics   kafka.Topics
	Database sqldb.Settings
	Memory   budget.Settings
	Devices  driver.Settings
}

// ballastBytes count as heap and are never touched. With few sessions, Go would otherwise collect garbage every hundred reads.
const ballastBytes = 24 << 20

func main() {
	defer runtime.KeepAlive(make([]byte, ballastBytes))
	s := &settings{Service: service.Settings{HTTPAddr: ":8094", GRPCAddr: ":9194"}}
	service.Main(name, s, &s.Service, s.wire)
}

func (s *settings) wire(rt *service.Runtime) error {
	kit, err := plugin.New(rt, plugin.Config{Name: name, Prefix: "NCMP_DMI", Plugin: s.Plugin, Kafka: s.Kafka, Topics: s.Topics, Database: s.Database})
	if err != nil {
		return err
	}
	memory := budget.NewMemory(s.Memory)
	memory.Measure(rt.Metrics)
	devices, err := driver.New(s.Devices, kit, memory, rt.Log)
	if err != nil {
		return err
	}
	rt.Close("devices", devices)
	rt.Metrics.NewGaugeFunc(prometheus.GaugeOpts{Name: "ncmp_netconf_sessions", Help: "NETCONF sessions that are open."},
		func() float64 { return float64(devices.OpenSessions()) })
	rt.Metrics.NewGaugeFunc(prometheus.GaugeOpts{Name: "ncmp_netconf_unreachable_devices", Help: "Devices to which the last attempt opened no session."},
		func() float64 { return float64(devices.Unreachable()) })
	return kit.Serve(devices)
}
