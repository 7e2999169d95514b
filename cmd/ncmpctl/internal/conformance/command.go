// Package conformance holds a plugin against the contract. It calls the plugin
// with NCMP's own client, and reads its events with NCMP's own decoders.
package conformance

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/rs/zerolog"

	"example.com/ncmp/cmd/ncmpctl/internal/broker"
	"example.com/ncmp/cmd/ncmpctl/internal/dev"
	"example.com/ncmp/cmd/ncmpctl/internal/exit"
	"example.com/ncmp/cmd/ncmpctl/internal/input"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/settings"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
)

// Command is `ncmpctl conformance`.
type Command struct {
	URL string `arg:"" name:"plugin-url" help:"Such as grpc://127.0.0.1:9193, or http:// for ONAP's REST API. NCMP_PLUGIN_* give a login and TLS files."`

	Device   string            `group:"Device" default:"device-1" help:"The id of a device that the plugin can reach."`
	Private  map[string]string `group:"Device" mapsep:"none" placeholder:"NAME=VALUE" help:"One of its private properties. Values are left out of the report."`
	Tag      string            `group:"Device" help:"Its module set tag."`
	Resource string            `group:"Device" default:"/" help:"A resource that it has, and that does not change by itself."`
	Missing  string            `group:"Device" default:"no-such-module:no-such-node" help:"A resource that it does not have."`

	Write string `group:"Changing the device" placeholder:"FILE" help:"Check writes: replace --resource with this JSON or YAML, and try to delete --missing. The old value is not put back."`
	Watch string `group:"Changing the device" placeholder:"XPATH" help:"Check subscriptions: have this path watched, and then no longer. With --write, expect a change under it."`

	RPC      string `group:"Changing the device" name:"rpc" placeholder:"RESOURCE" help:"Check RPCs: run this RPC or action."`
	RPCInput string `group:"Changing the device" name:"rpc-input" default:"{}" placeholder:"JSON" help:"Its input."`

	DownDevice  string            `group:"An unreachable device" placeholder:"ID" help:"With --write, check that a write to this device is reported as not sent. With --watch, that it gets a verdict of its own."`
	DownPrivate map[string]string `group:"An unreachable device" mapsep:"none" placeholder:"NAME=VALUE" help:"A private property that makes it, or else --device, unreachable, such as the address of a closed port."`

	Brokers      string `group:"Kafka" env:"NCMP_KAFKA_BROKERS" help:"The plugin's brokers; by default those of the local stack. Without any, its events are not checked."`
	Dir          string `group:"Kafka" default:".dev" help:"The directory of the local stack."`
	RegisteredAs string `group:"Kafka" placeholder:"URL" help:"The URL by which the plugin knows its subscription requests, if it is another."`
	Selector     string `group:"Kafka" help:"Send subscription requests as a data job with this selector, as well or in place of --watch."`

	Timeout time.Duration `default:"30s" help:"How long to wait for each answer or event."`
	JUnit   string        `name:"junit" placeholder:"FILE" help:"Write the report as JUnit XML too."`
}

// A session is one run against one plugin.
type session struct {
	*Command
	plugins *dmi.Plugins
	plugin  dmi.Client
	able    *dmiv1.DescribeResponse
	handle  *dmiv1.Handle
	body    []byte // nil unless writes are allowed

	kafka    broker.Connection
	producer *kafka.Producer // nil without brokers
}

// Run prints each check's verdict as it comes.
func (c *Command) Run(ctx context.Context) error {
	s := &session{Command: c, handle: &dmiv1.Handle{Id: c.Device, Properties: c.Private, ModuleSetTag: c.Tag}}
	if err := s.connectPlugin(); err != nil {
		return exit.Refusal("%w", err)
	}
	defer s.plugins.Close()
	if err := s.readBody(ctx); err != nil {
		return err
	}
	local, _ := dev.Find(c.Dir) // without one, there may be no brokers
	if brokers := cmp.Or(c.Brokers, local.Kafka); brokers != "" {
		var err error
		if s.kafka, err = broker.Connect(brokers); err != nil {
			return exit.Refusal("%w", err)
		}
		catalog := s.kafka.Cluster.NewCatalog()
		defer catalog.Close()
		s.producer = s.kafka.Cluster.NewProducer(catalog)
		defer s.producer.Close()
	} else if c.Watch+c.Selector != "" {
		return exit.Refusal("subscriptions go over Kafka; give --brokers")
	}

	verdicts := s.runAll(ctx, func(v verdict) { fmt.Print(v) })
	if ctx.Err() != nil {
		return fmt.Errorf("stopped early: %w", ctx.Err())
	}
	if c.JUnit != "" {
		if err := os.WriteFile(c.JUnit, verdicts.junit(c.URL), 0o644); err != nil {
			return err
		}
	}
	failed, skipped := verdicts.counts()
	fmt.Printf("\n%d passed, %d failed, %d skipped\n", len(verdicts)-failed-skipped, failed, skipped)
	if failed > 0 {
		return exit.PartialFailure("the plugin does not conform")
	}
	return nil
}

func (s *session) connectPlugin() (err error) {
	if _, err := dmi.ParseURL(s.URL); err != nil {
		return fmt.Errorf("the plugin's URL cannot be used: %w", err)
	}
	var env struct{ Plugin dmi.Settings }
	if err := settings.Load(&env); err != nil {
		return err
	}
	env.Plugin.Timeout = s.Timeout
	if s.plugins, err = dmi.NewPlugins(env.Plugin, zerolog.Nop()); err != nil {
		return err
	}
	s.plugin, err = s.plugins.At(s.URL)
	return err
}

func (s *session) readBody(ctx context.Context) error {
	if s.Write == "" {
		return nil
	}
	if s.Resource == "/" {
		return exit.Refusal("--write would replace all of the device's data; give a --resource")
	}
	file, err := input.Read(ctx, s.Write)
	if err == nil {
		s.body, err = file.Body()
	}
	return err
}
