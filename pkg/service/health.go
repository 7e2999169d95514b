package service

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/rs/zerolog"
	"google.golang.org/grpc"
	grpchealth "google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"

	"example.com/ncmp/pkg/backoff"
)

const (
	probeInterval = time.Second
	probeTimeout  = 3 * time.Second
)

var (
	errStarting = errors.New("starting")
	errDraining = errors.New("draining")
)

// health derives readiness from the checks that are failing now.
type health struct {
	grpc     *grpchealth.Server
	draining atomic.Bool

	mu      sync.Mutex
	failing map[string]string
}

// healthBody is Spring's actuator form, which upstream's scripts read.
type healthBody struct {
	Status     string                `json:"status"`
	Components map[string]healthBody `json:"components,omitempty"`
	Details    map[string]string     `json:"details,omitempty"`
}

func newHealth() *health {
	return &health{grpc: grpchealth.NewServer(), failing: map[string]string{}}
}

func (h *health) mount(e *echo.Echo, server *grpc.Server) {
	grpc_health_v1.RegisterHealthServer(server, h.grpc)
	e.Use(h.releaseCallers)
	e.GET("/actuator/health", h.readiness)
	e.GET("/actuator/health/readiness", h.readiness)
	e.GET("/actuator/health/liveness", up)
	e.GET("/actuator/info", info)
}

// releaseCallers ends each kept-alive connection after an answer once the drain
// has begun. Closed while idle, it could cut a request that is on its way.
func (h *health) releaseCallers(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		// Decided with the answer, since a call can begin before the drain and end in it.
		c.Response().Before(func() {
			if h.draining.Load() {
				c.Response().Header().Set(echo.HeaderConnection, "close")
			}
		})
		return next(c)
	}
}

func up(c echo.Context) error {
	return c.JSONBlob(http.StatusOK, []byte(`{"status":"UP"}`))
}

func (h *health) readiness(c echo.Context) error {
	components := map[string]healthBody{}
	h.mu.Lock()
	for name, reason := range h.failing {
		components[name] = healthBody{Status: "DOWN", Details: map[string]string{"error": reason}}
	}
	h.mu.Unlock()
	if len(components) == 0 {
		return up(c)
	}
	return c.JSON(http.StatusServiceUnavailable, healthBody{Status: "DOWN", Components: components})
}

// report records a check's result, and tells whether it differs from the last.
func (h *health) report(name string, err error) (changed bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if errors.Is(err, errDraining) {
		h.draining.Store(true)
	}
	before := h.failing[name]
	if err == nil {
		delete(h.failing, name)
	} else {
		h.failing[name] = err.Error()
	}
	status := grpc_health_v1.HealthCheckResponse_SERVING
	if len(h.failing) > 0 {
		status = grpc_health_v1.HealthCheckResponse_NOT_SERVING
	}
	h.grpc.SetServingStatus("", status)
	return before != h.failing[name]
}

func (h *health) watch(ctx context.Context, name string, probe func(context.Context) error) {
	untilUp := backoff.Policy{Min: 20 * time.Millisecond, Max: probeInterval / 2}
	for failures := 0; ; {
		probeCtx, cancel := context.WithTimeout(ctx, probeTimeout)
		err := probe(probeCtx)
		cancel()
		if ctx.Err() != nil {
			return
		}
		changed, pause := h.report(name, err), probeInterval
		if err != nil {
			failures++
			pause = untilUp.Delay(failures)
		}
		if changed && err != nil {
			zerolog.Ctx(ctx).Warn().Err(err).Msg("not ready")
		} else if changed {
			zerolog.Ctx(ctx).Info().Msg("ready")
		}
		if !backoff.Sleep(ctx, pause) {
			return
		}
	}
}
