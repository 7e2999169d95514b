package stack

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"example.com/ncmp/pkg/dmi/restapi"
)

// Call is a request that a Plugin got.
type Call struct {
	// URI is the path and query as they were sent.
	URI    string
	Header http.Header
	Body   string
}

// Plugin is a REST plugin that a test scripts, for what the stub would never do.
type Plugin struct {
	URL string

	mu    sync.Mutex
	calls []Call
}

// NewPlugin serves on loopback until the test ends. It answers health probes itself, and like ONAP's plugins lists no watches.
func NewPlugin(t testing.TB, handle func(http.ResponseWriter, *http.Request, Call)) *Plugin {
	p := &Plugin{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if strings.HasPrefix(r.URL.Path, "/actuator/") {
			_, _ = io.WriteString(w, `{"status":"UP"}`)
			return
		}
		if r.URL.Path == restapi.WatchesPath {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		body, _ := io.ReadAll(r.Body)
		call := Call{URI: r.RequestURI, Header: r.Header, Body: string(body)}
		p.mu.Lock()
		p.calls = append(p.calls, call)
		p.mu.Unlock()
		handle(w, r, call)
	}))
	t.Cleanup(func() {
		_ = server.Listener.Close()
		server.CloseClientConnections()
		server.Close()
	})
	p.URL = server.URL
	return p
}

// Replying is a script that always gives the same answer.
func Replying(status int, body string) func(http.ResponseWriter, *http.Request, Call) {
	return func(w http.ResponseWriter, _ *http.Request, _ Call) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// Hanging is a script that never answers.
func Hanging(_ http.ResponseWriter, r *http.Request, _ Call) {
	<-r.Context().Done()
}

// Calls returns those that have arrived.
func (p *Plugin) Calls() []Call {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clip(p.calls)
}

// AwaitCalls waits for at least count calls.
func (p *Plugin) AwaitCalls(t testing.TB, count int) []Call {
	t.Helper()
	awaitCount(t, count, "calls to the plugin", func() int { return len(p.Calls()) })
	return p.Calls()
}
