// Package service is the runtime that every NCMP service shares: settings,
// logs, metrics, health, the HTTP and gRPC listeners, and an orderly stop.
package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/rs/zerolog"
	"google.golang.org/grpc"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/settings"
	"example.com/ncmp/pkg/tracing"
)

// Settings are common to all services. Each presets its own default addresses.
type Settings struct {
	HTTPAddr        string        `envconfig:"NCMP_HTTP_ADDR"`
	GRPCAddr        string        `envconfig:"NCMP_GRPC_ADDR"`
	LogLevel        string        `envconfig:"NCMP_LOG_LEVEL" default:"info" oneof:"debug info warn error"`
	DrainDelay      time.Duration `envconfig:"NCMP_DRAIN_DELAY" default:"0s" zero:"allowed"`
	ShutdownTimeout time.Duration `envconfig:"NCMP_SHUTDOWN_TIMEOUT" default:"25s"`
	ClientTimeout   time.Duration `envconfig:"NCMP_HTTP_CLIENT_TIMEOUT" default:"1m"`

	HTTPCertFile string   `envconfig:"NCMP_HTTP_TLS_CERT_FILE"`
	HTTPKeyFile  string   `envconfig:"NCMP_HTTP_TLS_KEY_FILE"`
	GRPCCertFile string   `envconfig:"NCMP_GRPC_TLS_CERT_FILE"`
	GRPCKeyFile  string   `envconfig:"NCMP_GRPC_TLS_KEY_FILE"`
	GRPCCAFile   string   `envconfig:"NCMP_GRPC_TLS_CA_FILE"`
	GRPCClients  []string `envconfig:"NCMP_GRPC_TLS_CLIENTS"`
}

// Runtime is what a service wires its parts into.
type Runtime struct {
	Log     zerolog.Logger
	Metrics promauto.Factory
	HTTP    *echo.Echo
	GRPC    *grpc.Server

	settings  Settings
	transport transport
	spans     *tracing.Exporter
	health    *health
	parts     *parts
	draining  chan struct{}
}

// Main loads sections (see settings.Load), of which common is one, lets wire
// assemble the service, and runs it until SIGTERM or SIGINT.
func Main(name string, sections any, common *Settings, wire func(*Runtime) error) {
	if len(os.Args) > 1 {
		os.Exit(usage(name, sections, os.Args[1]))
	}
	zerolog.TimeFieldFormat = time.RFC3339Nano
	log := zerolog.New(os.Stderr).With().Timestamp().Str("service", name).Logger()
	if err := run(name, log, sections, common, wire); err != nil {
		log.Fatal().Err(err).Msg("cannot run")
	}
}

func usage(name string, sections any, argument string) (exitCode int) {
	var out io.Writer = os.Stdout
	if argument != "--help" && argument != "-h" {
		out, exitCode = os.Stderr, 2
	}
	_, err := fmt.Fprintf(out, "%s takes no arguments. It reads these variables, shown with their defaults:\n\n", name)
	if errors.Join(err, settings.Usage(out, sections)) != nil {
		return 1
	}
	return exitCode
}

func run(name string, log zerolog.Logger, sections any, common *Settings, wire func(*Runtime) error) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	if err := settings.Load(sections); err != nil {
		return fmt.Errorf("bad settings: %w", err)
	}
	level, err := zerolog.ParseLevel(common.LogLevel)
	if err != nil {
		return err
	}
	secured, err := common.transport(log.Level(level))
	if err != nil {
		return err
	}
	spans, err := tracing.NewExporter(name, Version(), log)
	if err != nil {
		return err
	}
	rt := newRuntime(log.Level(level), *common, secured, spans)
	measureBuild(rt.Metrics, name)
	if spans != nil {
		rt.Close("tracing", spans)
	}
	if err := wire(rt); err != nil {
		return err
	}
	return rt.serve(ctx)
}

func newRuntime(log zerolog.Logger, common Settings, secured transport, spans *tracing.Exporter) *Runtime {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	rt := &Runtime{Log: log, Metrics: promauto.With(registry), settings: common, transport: secured, spans: spans, health: newHealth(), parts: newParts(), draining: make(chan struct{})}
	rt.HTTP = newEcho(log, rt.Metrics, spans)
	rt.GRPC = newGRPCServer(log, append(traceServer(spans), measureCalls(rt.Metrics), grpc.Creds(secured.grpcServer))...)
	rt.health.mount(rt.HTTP, rt.GRPC)
	mountMetrics(rt.HTTP, registry)
	return rt
}

// Check makes readiness depend on probe, which runs in the background about
// once a second. Its error's text is shown on the health routes. A name that
// is taken gets a number, as with a plugin's database beside the kit's.
func (rt *Runtime) Check(name string, probe func(context.Context) error) {
	name = rt.health.uniqueName(name)
	rt.health.report(name, errStarting)
	rt.health.measure(rt.Metrics, name)
	rt.Supervise(name+" check", func(ctx context.Context) { rt.health.watch(ctx, name, probe) })
}

// Draining closes when the listeners begin to drain. A call that could go on for long should then end.
func (rt *Runtime) Draining() <-chan struct{} {
	return rt.draining
}

func (rt *Runtime) serve(ctx context.Context) error {
	listeners, err := rt.listen(ctx)
	if err != nil {
		return err
	}
	rt.parts.start(rt.Log.WithContext(rt.spans.Into(context.Background())))
	rt.Log.Info().Str("http", rt.settings.HTTPAddr).Str("grpc", rt.settings.GRPCAddr).Msg("listening")

	select {
	case <-ctx.Done():
	case err = <-listeners.failed:
	case err = <-rt.parts.failed:
	}
	return errors.Join(err, rt.drain(listeners))
}

func (rt *Runtime) drain(listeners *listeners) error {
	rt.Log.Info().Msg("draining")
	rt.health.report("shutdown", errDraining)
	backoff.Sleep(context.Background(), rt.settings.DrainDelay)
	close(rt.draining)

	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		// Callers get most of the time; the rest is for committing and releasing.
		listeners.drain(rt.settings.ShutdownTimeout * 2 / 3)
		rt.parts.stop()
	}()
	select {
	case <-stopped:
		rt.Log.Info().Msg("stopped")
		return nil
	case <-time.After(rt.settings.ShutdownTimeout):
		return fmt.Errorf("still draining after NCMP_SHUTDOWN_TIMEOUT (%s)", rt.settings.ShutdownTimeout)
	}
}
