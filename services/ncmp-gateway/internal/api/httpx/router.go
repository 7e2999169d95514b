// Package httpx is what the REST API's packages share: routing with access rules, bodies, paging and errors.
package httpx

import (
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/rs/zerolog"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/services/ncmp-gateway/internal/access"
	"example.com/ncmp/services/ncmp-gateway/internal/audit"
)

// A Rule says who may call a route. What depends on the request itself, such as
// who owns it, or whether a batch writes, is checked later.
type Rule struct {
	// Roles are those of which a caller needs one. None means that the route needs no login.
	Roles access.Roles
	// Changes is for a route that changes something, and Private for one that shows what is private. Both are audited.
	Changes, Private bool
	// Device is for a route that reaches one, so that even a GET of it is refused to another site's page.
	Device bool
	// OnPluginPort is for the routes that ONAP's own plugin calls. NCMP_AUTH_PLUGIN_ADDR serves no others.
	OnPluginPort bool
}

type route struct {
	method, path string
}

// Router adds each route together with its rule, enforces the rules, and audits calls.
type Router struct {
	server  *echo.Echo
	gate    *access.Gate
	sites   *access.Sites
	rules   map[route]Rule
	public  []string
	refused *prometheus.CounterVec
}

// NewRouter takes over a server's access control and error responses. It lets everyone in if gate is nil.
func NewRouter(server *echo.Echo, gate *access.Gate, sites *access.Sites, metrics promauto.Factory) *Router {
	r := &Router{server: server, gate: gate, sites: sites, rules: map[route]Rule{}}
	r.refused = metrics.NewCounterVec(prometheus.CounterOpts{
		Name: "ncmp_access_refused_total", Help: "Requests refused for who sent them, by reason: unauthenticated, forbidden or rate.",
	}, []string{"reason"})
	for _, reason := range []string{"unauthenticated", "forbidden", "rate"} {
		r.refused.WithLabelValues(reason)
	}
	server.HTTPErrorHandler = writeError
	server.Use(forbidCaching, r.guard)
	return r
}

// Gate is nil without authentication.
func (r *Router) Gate() *access.Gate {
	return r.gate
}

// Add serves a pattern such as "GET /ncmp/v1/ch/:ref" to those whom the rule allows.
func (r *Router) Add(pattern string, rule Rule, handler echo.HandlerFunc) {
	method, path, _ := strings.Cut(pattern, " ")
	r.rules[route{method, path}] = rule
	r.server.Add(method, path, handler)
	if method == http.MethodGet && routesOfONAP.MatchString(path) {
		r.Add(http.MethodHead+" "+path, rule, handler)
	}
}

// routesOfONAP answer HEAD, as Spring's do. Some of our own are streams, which a HEAD would hold open.
var routesOfONAP = regexp.MustCompile(`^/(ncmp/v[12]/ch|ncmpInventory|ProvMnS)/`)

// Public lets everyone call the routes that another package mounts under a prefix.
// Only admins can reach any other route that was not added with a rule.
func (r *Router) Public(prefix string) {
	r.public = append(r.public, prefix+"/")
}

func (r *Router) ruleOf(method, path string) (rule Rule, known bool) {
	rule, known = r.rules[route{method, path}]
	return rule, known || slices.ContainsFunc(r.public, func(prefix string) bool { return strings.HasPrefix(path+"/", prefix) })
}

func (r *Router) guard(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		ctx, call := audit.Begin(c.Request().Context())
		defer call.End()
		c.SetRequest(c.Request().WithContext(ctx))
		rule, known := r.ruleOf(c.Request().Method, c.Path())
		err := r.sites.Check(c.Request(), rule.Device)
		if access.OnPluginPort(ctx) && !rule.OnPluginPort {
			err = problem.New(http.StatusForbidden, "This port is for a plugin's registrations", "Use the gateway's main port, with a login.")
		}
		if err == nil && r.gate != nil && (rule.Roles != 0 || !known) {
			err = r.admit(c, rule, known)
		}
		if err == nil && rule.Changes {
			err = Unhonoured(c)
		}
		if allowed, _ := c.Get(echo.ContextKeyHeaderAllow).(string); err == nil && allowed != "" && c.Request().Method == http.MethodOptions {
			c.Response().Header().Set(echo.HeaderAllow, allowed)
			return c.NoContent(http.StatusOK) // as ONAP answers, where echo gives 204
		}
		if err == nil {
			err = next(c)
		}
		if r.noteRefusal(c, err) || rule.Changes || rule.Private || call.Details != nil {
			auditCall(c, call, err)
		}
		return err
	}
}

func (r *Router) admit(c echo.Context, rule Rule, known bool) error {
	caller, err := r.gate.Identify(c.Request())
	if err != nil {
		return err
	}
	c.SetRequest(c.Request().WithContext(access.With(c.Request().Context(), caller)))
	if err := r.gate.Count(c.Request().Context(), caller, time.Now()); err != nil {
		r.refused.WithLabelValues("rate").Inc()
		return err
	}
	switch allowed, _ := c.Get(echo.ContextKeyHeaderAllow).(string); {
	case known:
		return caller.Require(rule.Roles)
	case caller.Has(access.Admin), allowed != "" && c.Request().Method == http.MethodOptions:
		return nil
	case allowed != "":
		c.Response().Header().Set(echo.HeaderAllow, allowed)
		return echo.ErrMethodNotAllowed
	default:
		return echo.ErrNotFound
	}
}

// StillAdmits tells whether the caller of a long call could make it again now. Only a refusal counts, not an outage.
func (r *Router) StillAdmits(c echo.Context) bool {
	if r.gate == nil {
		return true
	}
	caller, err := r.gate.Identify(c.Request())
	if err != nil {
		return problem.IsTemporary(err)
	}
	rule, _ := r.ruleOf(c.Request().Method, c.Path())
	return caller.Has(rule.Roles) && (caller.Has(access.Admin) || !access.From(c.Request().Context()).Has(access.Admin))
}

// noteRefusal counts a 401 or 403, whether a rule, a handler or another service gave it.
func (r *Router) noteRefusal(c echo.Context, err error) (refused bool) {
	switch p, _ := errors.AsType[*problem.Problem](err); {
	case p == nil || r.gate == nil:
		return false
	case p.Status == http.StatusUnauthorized:
		c.Response().Header().Set(echo.HeaderWWWAuthenticate, r.gate.Challenge())
		r.refused.WithLabelValues("unauthenticated").Inc()
		return true
	case p.Status == http.StatusForbidden:
		r.refused.WithLabelValues("forbidden").Inc()
		return true
	}
	return false
}

func auditCall(c echo.Context, call *audit.Call, err error) {
	if err != nil {
		c.Error(err) // for its status
	}
	request := c.Request()
	line := audit.Line(request.Context()).Str("remote", request.RemoteAddr).Str("method", request.Method).
		Str("path", audit.Text(request.URL.RawPath)).Int("status", c.Response().Status)
	if call.Details != nil {
		call.Details(line)
	}
	line.Msg("audit")
}

// LogRoutes lists, at level debug, each route with the roles that it takes. Call it once all are mounted.
func (r *Router) LogRoutes(log zerolog.Logger) {
	for _, mounted := range r.server.Routes() {
		if rule, known := r.ruleOf(mounted.Method, mounted.Path); known {
			log.Debug().Str("method", mounted.Method).Str("path", mounted.Path).Strs("roles", rule.Roles.Names()).Msg("route")
		} else {
			log.Error().Str("method", mounted.Method).Str("path", mounted.Path).Msg("route without a rule")
		}
	}
	log.Debug().Msg("end of routes")
}
