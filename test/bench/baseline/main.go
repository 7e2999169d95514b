// Command baseline is what the benchmark holds NCMP against: the same hops
// behind the same routes, with no checks, deadlines, recovery or limits.
package main

import (
	"context"
	"log"
	"net/http"
	"os/signal"
	"strings"
	"syscall"

	"github.com/kelseyhightower/envconfig"

	"example.com/ncmp/pkg/dmi"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
)

type settings struct {
	dmi.Settings
	Role       string   `envconfig:"BASELINE_ROLE"`
	HTTPAddr   string   `envconfig:"NCMP_HTTP_ADDR"`
	GRPCAddr   string   `envconfig:"NCMP_GRPC_ADDR"`
	Forwarder  string   `envconfig:"NCMP_FORWARDER_ADDR"`
	Brokers    []string `envconfig:"NCMP_KAFKA_BROKERS"`
	Database   string   `envconfig:"NCMP_DATABASE_URL"`
	Results    string   `envconfig:"NCMP_TOPIC_RESULTS"`
	ChangesIn  string   `envconfig:"NCMP_TOPIC_CHANGES_IN"`
	ChangesOut string   `envconfig:"NCMP_TOPIC_CHANGES_OUT"`
	// SecondTopic, if set, gets each change too.
	SecondTopic string `envconfig:"BASELINE_SECOND_TOPIC"`
	// Plugins are the stub's gRPC and REST URLs.
	Plugins []string `envconfig:"NCMP_STUB_URLS"`
}

func main() {
	var s settings
	envconfig.MustProcess("", &s)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	routes := http.NewServeMux()
	routes.HandleFunc("/actuator/", func(http.ResponseWriter, *http.Request) {})
	if s.Role == "gateway" {
		s.mountGateway(routes)
	} else {
		s.startForwarder(ctx)
	}
	go func() { check(http.ListenAndServe(s.HTTPAddr, routes)) }()
	<-ctx.Done()
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// handleOf stands for the inventory. The stub's alternate ids end in the id.
func handleOf(reference string) *dmiv1.Handle {
	return &dmiv1.Handle{Id: reference[strings.LastIndexByte(reference, '=')+1:], ModuleSetTag: "stub"}
}

// pluginOf follows the stub, whose odd devices are behind gRPC.
func (s settings) pluginOf(handle *dmiv1.Handle) string {
	return s.Plugins[1-handle.GetId()[len(handle.GetId())-1]%2]
}
