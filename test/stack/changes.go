package stack

import (
	"bufio"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Subscription is one as REST shows it.
type Subscription struct {
	State    string
	Counts   struct{ Accepted, Rejected, Pending, Unreachable, Lost, Flagged int }
	Warnings []string
	Targets  []SubscribedTarget
}

// SubscribedTarget is one of a Subscription.
type SubscribedTarget struct {
	Target, State, Reason string
	WatchLost             *struct{ Reason string }
	Warnings              []string
}

// Target is empty if there is none with the name.
func (s Subscription) Target(name string) SubscribedTarget {
	if i := slices.IndexFunc(s.Targets, func(t SubscribedTarget) bool { return t.Target == name }); i >= 0 {
		return s.Targets[i]
	}
	return SubscribedTarget{}
}

// AwaitShown waits until REST shows a subscription as wanted.
func (s *Stack) AwaitShown(t testing.TB, id, what string, wanted func(Subscription) bool) (shown Subscription) {
	t.Helper()
	AwaitValue(t, "subscription "+id+" to show "+what, func() (any, bool) {
		shown = Subscription{}
		s.Do(t, http.MethodGet, SubscriptionPath(id), nil).Into(&shown)
		return shown.Counts, shown.State != "" && wanted(shown)
	})
	return shown
}

// StreamedEvent is a server-sent event about a subscription.
type StreamedEvent struct {
	ID                                                       string `json:"-"`
	Type, CmHandleID, Operation, Path, User, Reason, EventID string
	Value                                                    json.RawMessage
}

// ChangeStream is a reader of a subscription's changes.
type ChangeStream struct {
	// Ended is closed when the connection has.
	Ended chan struct{}
	// Close hangs up.
	Close func()

	mu     sync.Mutex
	events []StreamedEvent
	lastID string
}

// OpenChanges returns the unread answer to a request for a subscription's changes. headers are pairs of name and value.
func (p *Process) OpenChanges(ctx context.Context, t testing.TB, id string, headers ...string) *http.Response {
	t.Helper()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.URL()+SubscriptionPath(id)+"/changes", nil)
	require.NoError(t, err)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := (&http.Client{Transport: p.client().Transport}).Do(request)
	require.NoError(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	require.Equal(t, http.StatusOK, response.StatusCode)
	require.Equal(t, "text/event-stream", response.Header.Get("Content-Type"))
	return response
}

// Changes reads a subscription's changes from a gateway, and holds each against the OpenAPI file.
func (p *Process) Changes(t testing.TB, id string, headers ...string) *ChangeStream {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	c := &ChangeStream{Ended: make(chan struct{})}
	c.Close = func() { cancel(); <-c.Ended }
	lines := bufio.NewScanner(p.OpenChanges(ctx, t, id, headers...).Body) //nolint:bodyclose // it is closed at the test's end
	lines.Buffer(nil, 4<<20)
	document, err := APIDocument()
	require.NoError(t, err)
	t.Cleanup(c.Close)
	go func() {
		defer close(c.Ended)
		for fields := map[string]string{}; lines.Scan(); {
			if name, value, isField := strings.Cut(lines.Text(), ": "); isField {
				fields[name] = value
				continue
			}
			event, whole := StreamedEvent{ID: fields["id"]}, any(nil)
			if data := []byte(fields["data"]); len(data) > 0 && assert.NoError(t, json.Unmarshal(data, &event)) && assert.NoError(t, json.Unmarshal(data, &whole)) {
				assert.NoError(t, document.Components.Schemas["SubscriptionEvent"].Value.VisitJSON(whole))
				assert.Equal(t, event.Type, fields["event"])
			}
			c.add(event)
			clear(fields)
		}
	}()
	Await(t, "the stream's first id", func() bool { return c.LastID() != "" })
	return c
}

func (c *ChangeStream) add(event StreamedEvent) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lastID = event.ID; event.Type != "" {
		c.events = append(c.events, event)
	}
}

// LastID is what to resume from.
func (c *ChangeStream) LastID() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lastID
}

// AtLeast waits for some events, and returns all so far.
func (c *ChangeStream) AtLeast(t testing.TB, count int) (events []StreamedEvent) {
	t.Helper()
	awaitCount(t, count, "streamed events", func() int {
		c.mu.Lock()
		defer c.mu.Unlock()
		events = slices.Clip(c.events)
		return len(events)
	})
	return events
}
