package dmi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"

	"example.com/ncmp/pkg/dmi/restapi"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/settings"
	"example.com/ncmp/pkg/tracing"
)

const (
	connectTimeout = 5 * time.Second
	// maxErrorBytes is how much of an error's body is kept.
	maxErrorBytes = 64 << 10
)

// newTransport is used without an http.Client, whose redirects would send a write again, and our credentials elsewhere.
func (p *Plugins) newTransport() *http.Transport {
	return &http.Transport{
		DialContext:         p.dialer.DialContext,
		DialTLSContext:      p.tls.DialHTTPS(p.dialer),
		MaxIdleConnsPerHost: p.settings.MaxCalls,
		// Below the 20 s after which Tomcat closes, so no call meets a dying connection.
		IdleConnTimeout:   15 * time.Second,
		ForceAttemptHTTP2: true,
	}
}

func (c *restClient) post(ctx context.Context, target, accept string, body any) (Answer, error) {
	encoded, err := json.Marshal(body)
	if err != nil {
		return Answer{}, &Error{Kind: Unreachable, cause: err}
	}
	return c.call(ctx, http.MethodPost, target, accept, encoded)
}

func (c *restClient) call(ctx context.Context, method, target, accept string, body []byte) (Answer, error) {
	answer, err := c.send(ctx, RawCall{Method: method, Target: target, Accept: accept, Body: body}, refusalOf)
	return answer.Answer, err
}

// refusalOf takes any status but 2xx for a failure.
func refusalOf(response *http.Response) error {
	if response.StatusCode/100 == 2 {
		return nil
	}
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes)) // the status is the answer
	return &Error{Kind: Refused, Status: response.StatusCode, Body: body, NotSent: response.Header.Get(restapi.HeaderNotSent) == "true"}
}

// send reads the answer's body, unless screen fails it.
func (c *restClient) send(ctx context.Context, call RawCall, screen func(*http.Response) error) (_ RawAnswer, err error) {
	if see := witnessOf(ctx); see != nil {
		see(call.Method+" "+call.Target, call.Body)
	}
	ctx, span := tracing.Step(ctx, trace.SpanKindClient, call.Method)
	defer func() { span.End(err != nil) }()
	span.Text("ncmp.plugin", c.base)
	caller := ctx
	ctx, timeout := withPausableTimeout(ctx, c.settings.Timeout)
	defer timeout.stop()
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})

	request, err := http.NewRequestWithContext(ctx, call.Method, c.base+call.Target, bytes.NewReader(call.Body))
	if err != nil {
		return RawAnswer{}, &Error{Kind: Unreachable, cause: err}
	}
	request.Header.Set("Content-Type", cmp.Or(call.ContentType, "application/json"))
	request.Header.Set("Accept", cmp.Or(call.Accept, "application/json"))
	if c.writeOptions != "" {
		request.Header.Set(restapi.HeaderWriteOptions, escape(c.writeOptions))
	}
	for name, value := range tracing.Of(ctx).Headers {
		request.Header.Set(name, value)
	}
	if id := service.RequestID(ctx); id != "" {
		request.Header.Set("X-Request-Id", id)
	}
	if login := c.settings.authorization(ctx); login != "" {
		request.Header.Set("Authorization", login)
	}
	response, err := c.http.RoundTrip(request)
	if err != nil {
		return RawAnswer{}, transportError(ctx, connected.Load(), err)
	}
	defer response.Body.Close()
	span.Number("http.response.status_code", response.StatusCode)
	if err := screen(response); err != nil {
		return RawAnswer{}, err
	}
	answer, err := c.readAnswer(caller, ctx, response, timeout)
	return RawAnswer{answer, response.Header}, err
}

func (c *restClient) readAnswer(caller, ctx context.Context, response *http.Response, timeout *pausableTimeout) (Answer, error) {
	answer := Answer{Status: response.StatusCode, ContentType: response.Header.Get("Content-Type"), Output: response.Header.Get(restapi.HeaderOutput) == "true"}
	from := &source{
		body: response.Body, failure: func(err error) error { return transportError(ctx, true, err) },
		limit: c.settings.MaxAnswerBytes, makeRoom: bind(ctx, c.makeRoom),
	}
	size, discards := discardsAbove(ctx)
	if discards {
		from.limit = settings.Bytes(size)
	}
	var err error
	if response.ContentLength > int64(from.limit) {
		err = tooLarge(from.limit)
	} else {
		answer.Body, err = from.receive(caller, response.ContentLength, timeout.pause)
	}
	switch {
	case err == nil:
	case discards && AsError(err).Kind == TooLarge:
		answer.Body, answer.Discarded = nil, true
	default:
		return Answer{}, err
	}
	return answer, nil
}

func transportError(ctx context.Context, connected bool, cause error) *Error {
	switch {
	case !connected:
		return &Error{Kind: Unreachable, cause: cause}
	case errors.Is(ctx.Err(), context.DeadlineExceeded), errors.Is(context.Cause(ctx), context.DeadlineExceeded):
		return &Error{Kind: TimedOut, cause: cause}
	default:
		return &Error{Kind: Interrupted, cause: cause}
	}
}
