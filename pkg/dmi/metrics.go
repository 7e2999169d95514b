package dmi

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	dmiv1 "example.com/ncmp/proto/dmi/v1"
)

// maxLabelled bounds the series, since whoever registers a handle chooses its plugin's URL.
const maxLabelled = 100

type meters struct {
	durations *prometheus.HistogramVec
	calls     *prometheus.CounterVec

	mu       sync.Mutex
	labelled map[string]bool
}

// Measure counts and times the calls of each Client. Call it before At.
func (p *Plugins) Measure(metrics promauto.Factory) {
	p.meters = &meters{
		durations: metrics.NewHistogramVec(prometheus.HistogramOpts{
			Name: "ncmp_plugin_call_duration_seconds", Help: "Calls to plugins, by plugin and kind of call.",
			Buckets: []float64{.001, .005, .025, .1, .25, 1, 2.5, 10, 30, 60},
		}, []string{"plugin", "call"}),
		calls: metrics.NewCounterVec(prometheus.CounterOpts{
			Name: "ncmp_plugin_calls_total", Help: "Calls to plugins, by plugin and outcome.",
		}, []string{"plugin", "outcome"}),
		labelled: map[string]bool{},
	}
}

func (m *meters) wrap(client Client, pluginURL string) Client {
	if m == nil {
		return client
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.labelled[pluginURL]:
	case len(m.labelled) < maxLabelled:
		m.labelled[pluginURL] = true
	default:
		pluginURL = "other"
	}
	return &measured{client, m, pluginURL}
}

func outcome(ctx context.Context, err error) string {
	if err == nil {
		return "ok"
	}
	switch failure := AsError(err); {
	case errors.Is(ctx.Err(), context.Canceled), failure.Kind == NotHeld:
		return "abandoned" // by our caller, which says nothing of the plugin
	case failure.NotSent:
		return "not_sent" // a fault of the device, and not of the plugin
	case failure.Kind != Refused:
		return map[Kind]string{Unreachable: "unreachable", Interrupted: "interrupted", TimedOut: "timeout", Malformed: "malformed", TooLarge: "too_large"}[failure.Kind]
	case failure.Status < http.StatusInternalServerError, failure.Status == http.StatusNotImplemented:
		return "refused"
	default:
		return "error"
	}
}

// measured leaves Describe out, which is mostly answered from memory.
type measured struct {
	Client
	meters *meters
	plugin string
}

func (m *measured) note(ctx context.Context, call string, start time.Time, err *error) {
	m.meters.durations.WithLabelValues(m.plugin, call).Observe(time.Since(start).Seconds())
	m.meters.calls.WithLabelValues(m.plugin, outcome(ctx, *err)).Inc()
}

func (m *measured) Read(ctx context.Context, read *dmiv1.ReadRequest) (_ Answer, err error) {
	defer m.note(ctx, "read", time.Now(), &err)
	return m.Client.Read(ctx, read)
}

func (m *measured) ReadInPieces(ctx context.Context, read *dmiv1.ReadRequest, makeRoom func(context.Context) error) (_ Answer, err error) {
	defer m.note(ctx, "read", time.Now(), &err)
	return m.Client.ReadInPieces(ctx, read, makeRoom)
}

func (m *measured) Write(ctx context.Context, write *dmiv1.WriteRequest) (_ Answer, err error) {
	defer m.note(ctx, "write", time.Now(), &err)
	return m.Client.Write(ctx, write)
}

func (m *measured) StartRead(ctx context.Context, start *dmiv1.StartReadRequest) (_ Answer, err error) {
	defer m.note(ctx, "start_read", time.Now(), &err)
	return m.Client.StartRead(ctx, start)
}

func (m *measured) StartBatch(ctx context.Context, batch *dmiv1.StartBatchRequest) (err error) {
	defer m.note(ctx, "start_batch", time.Now(), &err)
	return m.Client.StartBatch(ctx, batch)
}

func (m *measured) ListModules(ctx context.Context, handle *dmiv1.Handle) (_ []*dmiv1.Module, err error) {
	defer m.note(ctx, "modules", time.Now(), &err)
	return m.Client.ListModules(ctx, handle)
}

func (m *measured) ModuleSources(ctx context.Context, handle *dmiv1.Handle, modules []*dmiv1.Module) (_ []*dmiv1.ModuleSource, err error) {
	defer m.note(ctx, "modules", time.Now(), &err)
	return m.Client.ModuleSources(ctx, handle, modules)
}
