package chaos

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"time"

	"example.com/ncmp/test/chaos/history"
	"example.com/ncmp/test/stack"
)

// A client is one REST user. It keeps to a gateway until that fails it.
type client struct {
	*run
	dice
	http    *http.Client
	gateway int
	// onShed, if set, is called after a 429.
	onShed func()
}

func (r *run) newClient() *client {
	transport := &http.Transport{}
	r.t.Cleanup(transport.CloseIdleConnections)
	return &client{run: r, dice: r.newDice(), http: &http.Client{Transport: transport}, gateway: int(r.streams.Load()) % replicaCount}
}

type call struct {
	route, method, path string
	body                any
	key                 string
	// pause, if set, makes the client read the answer slowly.
	pause time.Duration
	// flaw says what is wrong with the body of an answer.
	flaw func(answer) string
}

// An answer's status is 0 if none came.
type answer struct {
	status int
	body   []byte
}

func (a answer) into(target any) bool {
	return json.Unmarshal(a.body, target) == nil
}

// passing tells whether another attempt may fare better.
func (a answer) passing() bool {
	return a.inDoubt() || a.status == http.StatusTooManyRequests || a.status == http.StatusServiceUnavailable
}

func (a answer) inDoubt() bool {
	return a.status == 0 || a.status == http.StatusGatewayTimeout
}

// do makes one attempt, and records its answer.
func (c *client) do(call call) answer {
	// Some wait long enough for a gateway to give up, and some do not.
	timeout := 6 * time.Second
	if c.names.Add(1)%5 == 0 {
		timeout = 25 * time.Second
	}
	ctx, cancel := context.WithTimeout(c.ctx, timeout)
	defer cancel()
	a, header := c.exchange(ctx, call)
	if a.status == 0 || a.status == http.StatusServiceUnavailable {
		c.gateway = (c.gateway + 1) % replicaCount
	}
	if a.status == 0 {
		return a
	}
	reply := history.Reply{Route: call.route, Status: a.status, RetryAfter: header.Get("Retry-After") != ""}
	if len(a.body) > 0 && !json.Valid(a.body) {
		reply.Flaw = "it is not JSON"
	} else if call.flaw != nil {
		reply.Flaw = call.flaw(a)
	}
	c.record(func(h *history.History) { h.Replies = append(h.Replies, reply) })
	if a.status == http.StatusTooManyRequests && c.onShed != nil {
		c.onShed()
	}
	return a
}

func (c *client) exchange(ctx context.Context, call call) (answer, http.Header) {
	var body []byte
	if call.body != nil {
		body = encode(call.body)
	}
	request, err := http.NewRequestWithContext(ctx, call.method, "http://"+c.services[gateway][c.gateway].http+call.path, bytes.NewReader(body))
	if err != nil {
		panic(err)
	}
	request.GetBody = nil // or net/http would send a request with a key again, and hide a doubt
	request.Header.Set("Content-Type", "application/json")
	if call.key != "" {
		request.Header.Set("Idempotency-Key", call.key)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return answer{}, nil
	}
	defer response.Body.Close()
	var reader io.Reader = response.Body
	if call.pause > 0 {
		reader = slowReader{reader, ctx, call.pause}
	}
	if body, err = io.ReadAll(reader); err != nil {
		return answer{}, nil
	}
	return answer{response.StatusCode, body}, response.Header
}

func encode(value any) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return encoded
}

// persist repeats a call until its answer is final. once tells whether the first attempt was the only one.
func (c *client) persist(call call) (a answer, once bool) {
	attempts := 0
	if !c.await(func() bool { attempts++; a = c.do(call); return !a.passing() }) {
		c.breakdown("no gateway gives a final answer to %s %s: %d %s", call.method, call.path, a.status, a.body)
	}
	return a, attempts == 1
}

// submit sends an async request, and records it. It gives up on a refusal,
// unless an earlier attempt is in doubt, so that its fate is always known.
func (c *client) submit(request history.Request, call call) history.Request {
	var accepted struct{ RequestID string }
	call.route, call.key = history.AsyncRoute, c.newName("key")
	call.flaw = func(a answer) string {
		if a.into(&accepted); accepted.RequestID == "" && (a.status == http.StatusOK || a.inDoubt()) {
			return "it has no requestId"
		}
		return ""
	}
	a := c.do(call)
	if a.inDoubt() {
		a, _ = c.persist(call)
	}
	if request.Refused = a.status != http.StatusOK; !request.Refused {
		request.ID, request.Accepted = accepted.RequestID, time.Now()
	}
	c.note(request)
	return request
}

func (r *run) note(request history.Request) {
	r.record(func(h *history.History) { h.Requests = append(h.Requests, request) })
	if !request.Refused && !request.Ballast {
		r.targets.Add(int64(len(request.Targets)))
	}
}

func (c *client) cancel(requestID string) {
	c.persist(call{route: history.CancelRoute, method: http.MethodPost, path: "/ncmp/v1/requests/" + requestID + "/cancel"})
}

type status struct {
	Comment                         string
	RequestID, CorrelationID, State string
	Counts                          history.Status
}

func (c *client) status(requestID string) (s status) {
	a, _ := c.persist(call{route: history.StatusRoute, method: http.MethodGet, path: "/ncmp/v1/requests/" + requestID})
	a.into(&s)
	return s
}

// list returns every page of a route, whose path must end in a query.
func list[T any](c *client, route, path string) (items []T) {
	for cursor := ""; ; {
		var page struct {
			Requests, Subscriptions []T
			Next                    string
		}
		a, _ := c.persist(call{route: route, method: http.MethodGet, path: path + "&cursor=" + url.QueryEscape(cursor)})
		a.into(&page)
		if items, cursor = append(append(items, page.Requests...), page.Subscriptions...), page.Next; cursor == "" {
			return items
		}
	}
}

// A batch is a request that is being put together.
type batch struct {
	history.Request
	operations []stack.Object
}

func (r *run) addRead(b *batch, resource string, handles []string) {
	b.add(stack.Read(r.newName("read"), resource, handles...), handles)
}

// addWrite names the operation in its resource, which is all that a plugin sees of it.
func (r *run) addWrite(b *batch, handles []string) {
	name := r.newName("write")
	operation := stack.Read(name, name, handles...)
	operation["operation"], operation["data"], b.Write = "update", stack.Object{"name": name}, true
	b.add(operation, handles)
}

func (b *batch) add(operation stack.Object, handles []string) {
	b.operations = append(b.operations, operation)
	for _, handle := range handles {
		b.Targets = append(b.Targets, history.Target{Operation: operation["operationId"].(string), Handle: handle})
	}
}

// submitBatch takes the topic, which more of a query may follow.
func (c *client) submitBatch(b batch, topic string) history.Request {
	if b.Completion {
		topic += "&completion=true"
	}
	return c.submit(b.Request, call{method: http.MethodPost, path: "/ncmp/v1/data?topic=" + topic, body: stack.Object{"operations": b.operations}})
}
