package dmi

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"example.com/ncmp/pkg/dmi/restapi"
)

// RawCall is a call to a route that only REST plugins have, such as those of ProvMnS and data jobs.
type RawCall struct {
	Method string
	// Target is the escaped path and query, which follow the plugin's URL.
	Target string
	// ContentType and Accept default to application/json.
	ContentType, Accept string
	Body                []byte
}

// RawAnswer is a plugin's reply, whatever its status.
type RawAnswer struct {
	Answer
	Header http.Header
}

// Failure is nil for a status of 2xx.
func (a RawAnswer) Failure() *Error {
	if a.Status/100 == 2 {
		return nil
	}
	return &Error{Kind: Refused, Status: a.Status, Body: a.Body[:min(len(a.Body), maxErrorBytes)], NotSent: a.Header.Get(restapi.HeaderNotSent) == "true"}
}

// IsREST tells whether the plugin at a URL takes a RawCall.
func IsREST(pluginURL string) bool {
	return len(pluginURL) > len("http") && strings.EqualFold(pluginURL[:len("http")], "http")
}

// CallRaw calls a plugin once. It fails, with an *Error, only if there is no answer. kind labels the call in metrics.
func (p *Plugins) CallRaw(ctx context.Context, pluginURL, kind string, call RawCall) (RawAnswer, error) {
	client, err := p.connect(pluginURL)
	if err != nil {
		return RawAnswer{}, err
	}
	rest, ok := client.(*restClient)
	if !ok {
		return RawAnswer{}, &Error{Kind: Unreachable, cause: errors.New("only a REST plugin has this route")}
	}
	start := time.Now()
	answer, err := rest.send(ctx, call, func(*http.Response) error { return nil })
	if meter, ok := p.meters.wrap(client, pluginURL).(*measured); ok {
		outcome := err
		if failure := answer.Failure(); err == nil && failure != nil {
			outcome = failure
		}
		meter.note(ctx, kind, start, &outcome)
	}
	return answer, err
}
