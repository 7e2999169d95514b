// Package dmi calls DMI plugins. One Client interface hides whether a plugin
// speaks NCMP's gRPC contract or ONAP's REST API.
package dmi

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/certs"
	"example.com/ncmp/pkg/seal"
	"example.com/ncmp/pkg/settings"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
)

// The datastores that plugins serve.
const (
	Running     = "ncmp-datastore:passthrough-running"
	Operational = "ncmp-datastore:passthrough-operational"
)

// Settings apply to every call to a plugin.
type Settings struct {
	Timeout        time.Duration  `envconfig:"NCMP_PLUGIN_TIMEOUT" default:"60s"`
	MaxCalls       int            `envconfig:"NCMP_PLUGIN_MAX_CALLS" default:"256"`
	MaxAnswerBytes settings.Bytes `envconfig:"NCMP_MAX_ANSWER_BYTES" default:"64MiB"`
	Username       string         `envconfig:"NCMP_PLUGIN_USERNAME"`
	Password       string         `envconfig:"NCMP_PLUGIN_PASSWORD" secret:"true"`
	// TokenKey turns on passing callers' bearer tokens to plugins, and seals those that are stored.
	TokenKey    string      `envconfig:"NCMP_PLUGIN_TOKEN_KEY" secret:"true"`
	AllowedURLs URLPatterns `envconfig:"NCMP_PLUGIN_ALLOWED_URLS"`
	CertFile    string      `envconfig:"NCMP_PLUGIN_TLS_CERT_FILE"`
	KeyFile     string      `envconfig:"NCMP_PLUGIN_TLS_KEY_FILE"`
	CAFile      string      `envconfig:"NCMP_PLUGIN_TLS_CA_FILE"`
}

// Validate refuses half a login, two kinds at once, and a key that could be guessed.
func (s Settings) Validate() error {
	switch {
	case s.TokenKey != "" && s.Username != "":
		return errors.New("plugins get either NCMP_PLUGIN_USERNAME or, with NCMP_PLUGIN_TOKEN_KEY, the caller's token; set only one")
	case s.TokenKey != "" && len(s.TokenKey) < seal.MinKeyBytes:
		return fmt.Errorf("NCMP_PLUGIN_TOKEN_KEY needs at least %d characters, such as those of `openssl rand -hex 32`", seal.MinKeyBytes)
	case (s.Username == "") != (s.Password == ""):
		return errors.New("NCMP_PLUGIN_USERNAME and NCMP_PLUGIN_PASSWORD go together")
	}
	return nil
}

// Client is one plugin. Each call is made once, within Settings.Timeout, and
// fails with an *Error. The methods are those of proto/dmi/v1.
type Client interface {
	// Describe's answer may be a few seconds old. That of a REST plugin is empty.
	Describe(context.Context) (*dmiv1.DescribeResponse, error)
	Read(context.Context, *dmiv1.ReadRequest) (Answer, error)
	// ReadInPieces is Read for answers that may be large. It calls makeRoom, unless that is nil, once
	// before it holds much over 1 MiB of an answer that comes in pieces. WithReceiver gives more control.
	ReadInPieces(ctx context.Context, read *dmiv1.ReadRequest, makeRoom func(context.Context) error) (Answer, error)
	Write(context.Context, *dmiv1.WriteRequest) (Answer, error)
	// StartRead returns an Answer with no Status when the result is to come over Kafka.
	StartRead(context.Context, *dmiv1.StartReadRequest) (Answer, error)
	StartBatch(context.Context, *dmiv1.StartBatchRequest) error
	ListModules(context.Context, *dmiv1.Handle) ([]*dmiv1.Module, error)
	ModuleSources(context.Context, *dmiv1.Handle, []*dmiv1.Module) ([]*dmiv1.ModuleSource, error)
}

// ParseURL checks that a plugin can be called at text.
func ParseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil {
		return nil, errors.New("it is not a URL")
	}
	port, _ := strconv.Atoi(u.Port())
	switch isGRPC := u.Scheme == "grpc" || u.Scheme == "grpcs"; {
	case !isGRPC && u.Scheme != "http" && u.Scheme != "https":
		return nil, errors.New("it must start with http://, https://, grpc:// or grpcs://")
	case u.Hostname() == "":
		return nil, errors.New("it has no host")
	case u.Port() != "" && (port < 1 || port > math.MaxUint16):
		return nil, errors.New("its port must be from 1 to 65535")
	case u.User != nil:
		return nil, errors.New("it must not hold credentials; set NCMP_PLUGIN_USERNAME and NCMP_PLUGIN_PASSWORD")
	case u.ForceQuery || u.RawQuery != "" || u.Fragment != "":
		return nil, errors.New("it must not have a query or a fragment")
	case isGRPC && (u.Port() == "" || len(u.Path) > 1):
		return nil, errors.New("a gRPC URL has a port and no path")
	}
	return u, nil
}

// Plugins holds a Client for each plugin URL in use.
type Plugins struct {
	settings Settings
	dialer   *net.Dialer
	tls      *certs.Source
	http     *http.Transport
	meters   *meters

	mu   sync.Mutex
	grpc map[string]*grpcClient
}

// NewPlugins returns Plugins that connect on first use.
func NewPlugins(s Settings, log zerolog.Logger) (p *Plugins, err error) {
	p = &Plugins{settings: s, dialer: newDialer(), grpc: map[string]*grpcClient{}}
	if p.tls, err = certs.Load(log, certs.Files{Prefix: "NCMP_PLUGIN_TLS", Cert: s.CertFile, Key: s.KeyFile, CA: s.CAFile}); err != nil {
		return nil, err
	}
	p.http = p.newTransport()
	return p, nil
}

// At returns the plugin at a URL. Without a usable URL, it is Unreachable.
func (p *Plugins) At(pluginURL string) (Client, error) {
	client, err := p.connect(pluginURL)
	if err != nil {
		return nil, err
	}
	return p.meters.wrap(client, pluginURL), nil
}

func (p *Plugins) connect(pluginURL string) (Client, error) {
	if pluginURL == "" {
		return nil, &Error{Kind: Unreachable, cause: errors.New("the cm handle was registered without a plugin")}
	}
	u, err := p.settings.Allowed(pluginURL)
	if err != nil {
		return nil, &Error{Kind: Unreachable, cause: fmt.Errorf("bad plugin URL: %w", err)}
	}
	if u.Scheme == "http" || u.Scheme == "https" {
		return newRESTClient(p.http, u, &p.settings), nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	client, ok := p.grpc[pluginURL]
	if !ok {
		p.closeUnused(time.Now())
		if client, err = p.newGRPCClient(u); err != nil {
			return nil, &Error{Kind: Unreachable, cause: err}
		}
		p.grpc[pluginURL] = client
	}
	client.noteUse()
	return client, nil
}

// closeUnused keeps plugins that come and go from adding up. Nobody holds a Client for that long without a call.
func (p *Plugins) closeUnused(now time.Time) {
	for url, client := range p.grpc {
		if now.Sub(time.Unix(client.lastUsed.Load(), 0)) > time.Hour+p.settings.Timeout {
			_ = client.conn.Close() // it fails only if it is closed
			delete(p.grpc, url)
		}
	}
}

// Close ends all connections.
func (p *Plugins) Close() error {
	p.http.CloseIdleConnections()
	p.mu.Lock()
	defer p.mu.Unlock()
	var errs []error
	for _, client := range p.grpc {
		errs = append(errs, client.conn.Close())
	}
	clear(p.grpc)
	return errors.Join(errs...)
}
