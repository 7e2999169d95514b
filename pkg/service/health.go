package service

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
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

// Degraded marks the error of a check that should be seen, in the log, the
// health routes and ncmp_check_failing, while the service stays ready.
func Degraded(err error) error {
	return degradedError{err}
}

type degradedError struct{ error }

func (e degradedError) Unwrap() error { return e.error }

func isDegraded(err error) bool {
	_, degraded := errors.AsType[degradedError](err)
	return degraded
}

// health derives readiness from the checks that are failing now.
type health struct {
	grpc     *grpchealth.Server
	draining atomic.Bool

	mu      sync.Mutex
	failing map[string]error
	names   []string
}

// healthBody is Spring's actuator form, which upstream's scripts read.
type healthBody struct {
	Status     string                `json:"status"`
	Components map[string]healthBody `json:"components,omitempty"`
	Details    map[string]string     `json:"details,omitempty"`
}

func newHealth() *health {
	return &health{grpc: grpchealth.NewServer(), failing: map[string]error{}}
}

func (h *health) uniqueName(wanted string) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	name := wanted
	for n := 2; slices.Contains(h.names, name); n++ {
		name = wanted + " " + strconv.Itoa(n)
	}
	h.names = append(h.names, name)
	return name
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
	for name, err := range h.failing {
		components[name] = healthBody{Status: "DOWN", Details: map[string]string{"error": err.Error()}}
	}
	ready := h.isReady()
	h.mu.Unlock()
	switch {
	case len(components) == 0:
		return up(c)
	case ready:
		return c.JSON(http.StatusOK, healthBody{Status: "UP", Components: components})
	default:
		return c.JSON(http.StatusServiceUnavailable, healthBody{Status: "DOWN", Components: components})
	}
}

// isReady needs h.mu.
func (h *health) isReady() bool {
	for _, err := range h.failing {
		if !isDegraded(err) {
			return false
		}
	}
	return true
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
		h.failing[name] = err
	}
	status := grpc_health_v1.HealthCheckResponse_SERVING
	if !h.isReady() {
		status = grpc_health_v1.HealthCheckResponse_NOT_SERVING
	}
	h.grpc.SetServingStatus("", status)
	return fmt.Sprint(before) != fmt.Sprint(err)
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
		switch log := zerolog.Ctx(ctx); {
		case !changed:
		case err == nil:
			log.Info().Msg("ready")
		case isDegraded(err):
			log.Warn().Err(err).Msg("degraded")
		default:
			log.Warn().Err(err).Msg("not ready")
		}
		if !backoff.Sleep(ctx, pause) {
			return
		}
	}
}
