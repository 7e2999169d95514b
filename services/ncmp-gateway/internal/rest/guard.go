package rest

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/services/ncmp-gateway/internal/access"
	"example.com/ncmp/services/ncmp-gateway/internal/problem"
)

// Guard stands before every route. It lets in those whom the route's rule allows, and keeps the audit log.
type Guard struct {
	gate    *access.Gate
	sites   *access.Sites
	rules   rules
	refused *prometheus.CounterVec
}

// NewGuard lets everyone in if gate is nil.
func NewGuard(gate *access.Gate, sites *access.Sites, metrics promauto.Factory) *Guard {
	g := &Guard{gate: gate, sites: sites, rules: allRules(), refused: metrics.NewCounterVec(prometheus.CounterOpts{
		Name: "ncmp_access_refused_total", Help: "Requests refused for who sent them, by reason: unauthenticated, forbidden or rate.",
	}, []string{"reason"})}
	for _, reason := range []string{"unauthenticated", "forbidden", "rate"} {
		g.refused.WithLabelValues(reason)
	}
	return g
}

func (g *Guard) check(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		rule, known := g.rules.of(c.Request().Method, c.Path())
		err := g.sites.Check(c.Request(), rule.device)
		if err == nil && g.gate != nil && (rule.roles != 0 || !known) {
			err = g.admit(c, rule, known)
		}
		if err == nil {
			err = next(c)
		}
		if refused := g.noteRefusal(c, err); refused || rule.audited || c.Get(auditKey) != nil {
			auditCall(c, err)
		}
		return err
	}
}

func (g *Guard) admit(c echo.Context, rule rule, known bool) error {
	caller, err := g.gate.Identify(c.Request())
	if err != nil {
		return err
	}
	c.SetRequest(c.Request().WithContext(access.With(c.Request().Context(), caller)))
	if err := g.gate.Count(caller, time.Now()); err != nil {
		g.refused.WithLabelValues("rate").Inc()
		return err
	}
	switch allowed, _ := c.Get(echo.ContextKeyHeaderAllow).(string); {
	case known:
		return caller.Require(rule.roles)
	case caller.Has(access.Admin):
		return nil
	case allowed != "":
		c.Response().Header().Set(echo.HeaderAllow, allowed)
		return echo.ErrMethodNotAllowed
	default:
		return echo.ErrNotFound
	}
}

// noteRefusal sees the refusals of handlers and of the other services too.
func (g *Guard) noteRefusal(c echo.Context, err error) (refused bool) {
	switch p, _ := errors.AsType[*problem.Problem](err); {
	case p == nil || g.gate == nil:
		return false
	case p.Status == http.StatusUnauthorized:
		c.Response().Header().Set(echo.HeaderWWWAuthenticate, g.gate.Challenge())
		g.refused.WithLabelValues("unauthenticated").Inc()
		return true
	case p.Status == http.StatusForbidden:
		g.refused.WithLabelValues("forbidden").Inc()
		return true
	}
	return false
}

// LogRoutes lists, at level debug, each route with the roles that it takes. Call it once all are mounted.
func (g *Guard) LogRoutes(ctx context.Context, e *echo.Echo) {
	for _, r := range e.Routes() {
		if rule, known := g.rules.of(r.Method, r.Path); known {
			zerolog.Ctx(ctx).Debug().Str("method", r.Method).Str("path", r.Path).Strs("roles", rule.roles.Names()).Msg("route")
		} else {
			zerolog.Ctx(ctx).Error().Str("method", r.Method).Str("path", r.Path).Msg("route without a rule")
		}
	}
	zerolog.Ctx(ctx).Debug().Msg("end of routes")
}

// passToken makes the caller's bearer token that of the calls to plugins.
func passToken(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if token := access.BearerToken(c.Request()); token != "" {
			c.SetRequest(c.Request().WithContext(dmi.WithToken(c.Request().Context(), token)))
		}
		return next(c)
	}
}
