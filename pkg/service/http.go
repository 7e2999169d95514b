package service

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/tracing"
)

func newEcho(log zerolog.Logger, metrics promauto.Factory, spans *tracing.Exporter) *echo.Echo {
	e := echo.New()
	e.Pre(routeOnEscapedPath)
	e.Use(identify(log), traceHTTP(spans), observe(metrics), recoverPanic)
	return e
}

func mountMetrics(e *echo.Echo, registry *prometheus.Registry) {
	e.GET("/actuator/prometheus", echo.WrapHandler(promhttp.HandlerFor(registry, promhttp.HandlerOpts{})))
}

// routeOnEscapedPath makes every path parameter arrive escaped. Echo routes on
// RawPath, which net/url leaves empty for some escapes, such as %252F.
func routeOnEscapedPath(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if u := c.Request().URL; u.RawPath == "" {
			u.RawPath = u.EscapedPath()
		}
		return next(c)
	}
}

// PathParam returns a path parameter, decoded exactly once.
func PathParam(c echo.Context, name string) string {
	// net/http has already refused a path with a broken escape.
	value, _ := url.PathUnescape(c.Param(name))
	return value
}

// identify gives the request an id, and a logger that carries it.
func identify(log zerolog.Logger) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			request, id := c.Request(), uuid.NewString()
			ctx := log.WithContext(request.Context())
			// The caller's own id is only logged: ours keys the ledger, so it must be unique.
			if theirs := request.Header.Get(echo.HeaderXRequestID); theirs != "" {
				ctx = log.With().Str("caller_request_id", theirs).Logger().WithContext(ctx)
			}
			c.SetRequest(request.WithContext(WithRequestID(ctx, id)))
			c.Response().Header().Set(echo.HeaderXRequestID, id)
			return next(c)
		}
	}
}

func observe(metrics promauto.Factory) echo.MiddlewareFunc {
	durations := metrics.NewHistogramVec(prometheus.HistogramOpts{
		Name: "ncmp_http_request_duration_seconds",
		Help: "HTTP requests served, by route and status.",
	}, []string{"method", "route", "status"})

	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			start := time.Now()
			err := next(c)
			if err != nil {
				c.Error(err)
			}
			request, status, took := c.Request(), c.Response().Status, time.Since(start)
			method := request.Method
			if errors.Is(err, echo.ErrNotFound) || errors.Is(err, echo.ErrMethodNotAllowed) {
				method = "other" // any token is a method, and labels must stay bounded
			}
			durations.WithLabelValues(method, c.Path(), strconv.Itoa(status)).Observe(took.Seconds())
			zerolog.Ctx(request.Context()).WithLevel(accessLevel(c.Path(), status)).Err(err).
				Str("method", request.Method).Str("path", request.URL.RawPath).
				Int("status", status).Dur("ms", took).Msg("request")
			return nil
		}
	}
}

func accessLevel(route string, status int) zerolog.Level {
	switch {
	case strings.HasPrefix(route, "/actuator/"):
		return zerolog.DebugLevel
	case status >= http.StatusInternalServerError:
		return zerolog.WarnLevel
	default:
		return zerolog.InfoLevel
	}
}

func recoverPanic(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) (err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
			}
		}()
		return next(c)
	}
}
