package access

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/certs"
	"example.com/ncmp/pkg/reload"
	"example.com/ncmp/pkg/service"
)

// The modes of authentication.
const (
	None  = "none"
	Basic = "basic"
	OIDC  = "oidc"
)

// Settings say how callers prove who they are.
type Settings struct {
	Mode           string   `envconfig:"NCMP_AUTH" default:"none" oneof:"none basic oidc"`
	ClientsFile    string   `envconfig:"NCMP_AUTH_CLIENTS_FILE"`
	RateLimit      int      `envconfig:"NCMP_RATE_LIMIT" default:"0" zero:"allowed"`
	Issuer         string   `envconfig:"NCMP_OIDC_ISSUER"`
	Audience       string   `envconfig:"NCMP_OIDC_AUDIENCE"`
	ClientClaim    string   `envconfig:"NCMP_OIDC_CLIENT_CLAIM" default:"sub"`
	RolesClaim     string   `envconfig:"NCMP_OIDC_ROLES_CLAIM" default:"roles"`
	RolePrefix     string   `envconfig:"NCMP_OIDC_ROLE_PREFIX" default:"ncmp-"`
	IssuerCA       string   `envconfig:"NCMP_OIDC_CA_FILE"`
	ConsoleClient  string   `envconfig:"NCMP_OIDC_CONSOLE_CLIENT_ID"`
	ConsoleScopes  []string `envconfig:"NCMP_OIDC_CONSOLE_SCOPES" default:"openid"`
	TrustedOrigins []string `envconfig:"NCMP_TRUSTED_ORIGINS"`
	// Whoever reaches PluginAddr counts as PluginClient, without a login.
	PluginAddr   string `envconfig:"NCMP_AUTH_PLUGIN_ADDR"`
	PluginClient string `envconfig:"NCMP_AUTH_PLUGIN_CLIENT"`
}

// Validate refuses a protection that is set up and would not apply.
func (s Settings) Validate() error {
	switch {
	case s.Mode == None && (s.ClientsFile != "" || s.RateLimit > 0):
		return errors.New("NCMP_AUTH_CLIENTS_FILE or NCMP_RATE_LIMIT is set, but NCMP_AUTH is none")
	case s.PluginAddr+s.PluginClient != "" && (s.PluginAddr == "" || s.PluginClient == "" || s.ClientsFile == ""):
		return errors.New("NCMP_AUTH_PLUGIN_ADDR and NCMP_AUTH_PLUGIN_CLIENT go together, and need NCMP_AUTH_CLIENTS_FILE")
	case s.Mode != OIDC && s.Issuer+s.Audience+s.IssuerCA+s.ConsoleClient != "":
		return fmt.Errorf("NCMP_OIDC_* are set, but NCMP_AUTH is %s", s.Mode)
	case s.Mode == Basic && s.ClientsFile == "":
		return errors.New("NCMP_AUTH=basic needs NCMP_AUTH_CLIENTS_FILE")
	case s.Mode == OIDC && (s.Issuer == "" || s.Audience == ""):
		return errors.New("NCMP_AUTH=oidc needs NCMP_OIDC_ISSUER and NCMP_OIDC_AUDIENCE")
	case s.Mode == OIDC && !isSafeURL(s.Issuer):
		return errors.New("NCMP_OIDC_ISSUER must be an https:// URL, or http:// on loopback, without credentials")
	}
	return nil
}

// isSafeURL tells whether nobody on the way could swap the keys that come from it.
func isSafeURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.User == nil && u.Host != "" && (u.Scheme == "https" || u.Scheme == "http" && service.IsLoopback(u.Hostname()))
}

// Gate authenticates callers, and holds each to its rate.
type Gate struct {
	settings Settings
	clients  *reload.Value[clients]
	hashing  *semaphore.Weighted
	issuer   *issuer
	rates    rates
}

// NewGate returns nil for the mode None. It does not contact an issuer.
func NewGate(s Settings, log zerolog.Logger) (g *Gate, err error) {
	if s.Mode == None {
		return nil, nil
	}
	g = &Gate{settings: s, hashing: semaphore.NewWeighted(1), rates: rates{buckets: map[string]*rate.Limiter{}}}
	g.clients, err = reload.New(log, func(contents [][]byte) (*clients, error) {
		if s.ClientsFile == "" {
			return &clients{}, nil
		}
		return parseClients(contents[0], s.Mode == Basic, s.PluginClient)
	}, s.ClientsFile)
	if err != nil {
		return nil, fmt.Errorf("NCMP_AUTH_CLIENTS_FILE: %w", err)
	}
	if s.Mode == Basic {
		return g, nil
	}
	authorities, err := certs.Load(log, certs.Files{Prefix: "NCMP_OIDC", CA: s.IssuerCA})
	if err != nil {
		return nil, err
	}
	g.issuer = &issuer{url: s.Issuer, audience: s.Audience, authorities: authorities, log: log}
	return g, nil
}

// Identify returns who sent a request, or a *problem.Problem.
func (g *Gate) Identify(request *http.Request) (*Caller, error) {
	if OnPluginPort(request.Context()) {
		return g.pluginCaller(), nil
	}
	if g.settings.Mode == Basic {
		return g.byPassword(request)
	}
	return g.byToken(request)
}

// Challenge is the WWW-Authenticate header of a 401.
func (g *Gate) Challenge() string {
	if g.settings.Mode == Basic {
		return `Basic realm="ncmp", charset="UTF-8"`
	}
	return `Bearer realm="ncmp"`
}

// Count refuses a request that is over its caller's rate.
func (g *Gate) Count(ctx context.Context, c *Caller, now time.Time) error {
	limit := g.settings.RateLimit
	if c.rate != nil {
		limit = *c.rate
	}
	if ctx.Value(countedKey{}) != nil || g.rates.allow(c.name, limit, now) {
		return nil
	}
	return problem.New(http.StatusTooManyRequests, "The client's rate limit is reached", "%s may send %d requests a second. Send the request again later.", c.name, limit)
}

func unauthenticated(details string, args ...any) error {
	return problem.New(http.StatusUnauthorized, "Authentication failed", details, args...)
}
