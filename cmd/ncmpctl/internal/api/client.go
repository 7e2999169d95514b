// Package api calls NCMP's REST API for the command line.
package api

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"example.com/ncmp/cmd/ncmpctl/internal/dev"
	"example.com/ncmp/pkg/backoff"
)

// Flags say where the gateway is, and who is calling. Secrets come only from
// NCMP_PASSWORD and NCMP_TOKEN, since other users can see a command's arguments.
type Flags struct {
	Gateway string `env:"NCMP_GATEWAY_URL" help:"The gateway's URL. The default is the local stack's."`
	Dir     string `default:".dev" type:"path" help:"The local stack's directory."`
	User    string `env:"NCMP_USERNAME" help:"The name for Basic authentication, with the password in NCMP_PASSWORD. Or set NCMP_TOKEN to a bearer token."`
	CAFile  string `env:"NCMP_CA_FILE" name:"ca-file" type:"path" help:"PEM certificates to trust in place of the system's."`
}

// Client is one gateway.
type Client struct {
	// Local is set for the local stack.
	Local dev.Addresses

	gateway, user string
	http          *http.Client
	// acted says that a call may have changed something.
	acted bool
}

// Connect makes no call yet.
func (f Flags) Connect() (*Client, error) {
	c := &Client{user: f.User}
	if f.Gateway == "" {
		var err error
		if c.Local, err = dev.Find(f.Dir); err != nil {
			return nil, fmt.Errorf("%w; start one with `ncmpctl dev`, or give --dir or --gateway", err)
		}
	}
	c.gateway = strings.TrimSuffix(cmp.Or(f.Gateway, c.Local.Gateway), "/")
	if u, err := url.Parse(c.gateway); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.User != nil {
		return nil, errors.New("--gateway must be a URL such as https://ncmp.example.com, without a login")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = 2 * time.Minute
	if f.CAFile != "" {
		pem, err := os.ReadFile(f.CAFile)
		roots := x509.NewCertPool()
		if err != nil || !roots.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("--ca-file: %s cannot be read, or holds no PEM certificate", f.CAFile)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	}
	// A redirect would turn a POST into a GET that looks like success.
	c.http = &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return c, nil
}

// Call is one request.
type Call struct {
	Method, Path string
	Query        url.Values
	// Body is encoded as JSON.
	Body any
	// Key is an Idempotency-Key, which makes the call safe to repeat.
	Key string
	// Repeatable marks a POST that is safe to repeat without one.
	Repeatable bool
	// LastEventID resumes a stream of server-sent events.
	LastEventID string
}

// Get is a call that reads a path.
func Get(path string, query url.Values) Call {
	return Call{Method: http.MethodGet, Path: path, Query: query}
}

// Post is a call with a body, which may be nil.
func Post(path string, body any) Call {
	return Call{Method: http.MethodPost, Path: path, Body: body}
}

// Open returns a successful answer, unread. It rides out a short outage where
// that is safe: the gateway did nothing, or the call can be repeated.
func (c *Client) Open(ctx context.Context, call Call) (io.ReadCloser, error) {
	const attempts = 5
	for attempt := 1; ; attempt++ {
		body, err := c.open(ctx, call)
		failure, answered := errors.AsType[*Error](err)
		undone := answered && slices.Contains([]int{http.StatusTooManyRequests, http.StatusServiceUnavailable}, failure.Status)
		inDoubt := err != nil && (!answered || failure.Status == http.StatusGatewayTimeout)
		if answered {
			failure.afterWork = c.acted
		}
		c.acted = c.acted || call.Method != http.MethodGet && !call.Repeatable && (err == nil || inDoubt)
		again := undone || inDoubt && (call.Method == http.MethodGet || call.Key != "" || call.Repeatable)
		if !again || attempt == attempts || !(backoff.Policy{Min: 200 * time.Millisecond, Max: 2 * time.Second}).Wait(ctx, attempt) {
			return body, err
		}
	}
}

func (c *Client) open(ctx context.Context, call Call) (io.ReadCloser, error) {
	var body bytes.Buffer
	if call.Body != nil {
		encoder := json.NewEncoder(&body)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(call.Body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, call.Method, strings.TrimSuffix(c.gateway+call.Path+"?"+call.Query.Encode(), "?"), &body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if call.Key != "" {
		request.Header.Set("Idempotency-Key", call.Key)
	}
	if call.LastEventID != "" {
		request.Header.Set("Last-Event-ID", call.LastEventID)
	}
	if token := strings.TrimSpace(os.Getenv("NCMP_TOKEN")); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	} else if c.user != "" {
		request.SetBasicAuth(c.user, os.Getenv("NCMP_PASSWORD"))
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, fmt.Errorf("the gateway at %s does not answer: %w", c.gateway, errors.Unwrap(err))
	}
	if response.StatusCode/100 == 2 {
		return response.Body, nil
	}
	defer response.Body.Close()
	return nil, errorOf(response)
}

// Do decodes a successful answer into each of some values.
func (c *Client) Do(ctx context.Context, call Call, into ...any) error {
	body, err := c.Open(ctx, call)
	if err != nil {
		return err
	}
	defer body.Close()
	data, err := io.ReadAll(body)
	for _, value := range into {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber() // a device's 64-bit numbers keep their digits
		if err == nil && (decoder.Decode(value) != nil || decoder.More()) {
			return fmt.Errorf("%s does not answer as an NCMP gateway does; check --gateway", c.gateway)
		}
	}
	return err
}

// List follows a paged route up to a number of items, or to its end if that is zero.
func (c *Client) List(ctx context.Context, path, name string, query url.Values, limit int) (items []json.RawMessage, err error) {
	const pageSize = 100
	for {
		query.Set("limit", fmt.Sprint(min(pageSize, cmp.Or(max(0, limit-len(items)), pageSize))))
		var page map[string]json.RawMessage
		var next struct{ Next string }
		if err := c.Do(ctx, Get(path, query), &page, &next); err != nil {
			return nil, err
		}
		var some []json.RawMessage
		if err := json.Unmarshal(page[name], &some); err != nil {
			return nil, fmt.Errorf("%s does not list %s; check --gateway", c.gateway, name)
		}
		if items = append(items, some...); next.Next == "" || limit > 0 && len(items) >= limit {
			return items, nil
		}
		query.Set("cursor", next.Next)
	}
}
