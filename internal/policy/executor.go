// Package policy asks ONAP's policy executor whether a write may be made.
package policy

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/rs/zerolog"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/internal/jsonbody"
	"example.com/ncmp/pkg/certs"
	"example.com/ncmp/pkg/service"
)

const (
	permissionsPath = "/operation-permission/v1/permissions"
	// HeaderClient has the authenticated client's name, percent-encoded.
	HeaderClient   = "Ncmp-Client"
	maxAnswerBytes = 1 << 20
)

// Change is one write to one device.
type Change struct {
	// Operation is create, update, patch or delete.
	Operation, HandleID, AlternateID, Resource string
	// Data is empty for a delete.
	Data []byte
}

// Client is who wants a change. Either field may be empty.
type Client struct {
	Name, Authorization string
}

// Veto is any decision but allow.
type Veto struct {
	ID, Decision, Details string
}

// Message is ONAP's.
func (v *Veto) Message() string {
	return fmt.Sprintf("Operation not allowed. Decision id %s : %s", v.ID, v.Decision)
}

// Error leaves the id out, so that the refusals of many devices read alike.
func (v *Veto) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("the policy executor decided %s: %s", v.Decision, v.Details), ": ")
}

// Executor is safe for concurrent use.
type Executor struct {
	// Calls bounds those under way. Whoever calls Ask holds one.
	Calls *budget.Pool

	settings  Settings
	http      *http.Client
	decisions *prometheus.CounterVec
	outageLog zerolog.Logger
}

// New returns nil if the settings name no executor.
func New(s Settings, log zerolog.Logger, metrics promauto.Factory) (*Executor, error) {
	decisions := metrics.NewCounterVec(prometheus.CounterOpts{
		Name: "ncmp_policy_decisions_total", Help: "Writes that the policy executor was asked about, by outcome: allowed, refused, or default if it gave no decision.",
	}, []string{"outcome"})
	for _, outcome := range []string{"allowed", "refused", "default"} {
		decisions.WithLabelValues(outcome)
	}
	if s.address() == "" {
		return nil, nil
	}
	authorities, err := certs.Load(log, certs.Files{Prefix: "NCMP_POLICY_TLS", CA: s.CAFile})
	if err != nil {
		return nil, err
	}
	dialer := &net.Dialer{Timeout: s.Timeout}
	return &Executor{
		Calls: budget.NewPool(int64(s.MaxCalls)), settings: s, decisions: decisions, outageLog: log.Sample(&zerolog.BurstSampler{Burst: 1, Period: 5 * time.Second}),
		http: &http.Client{
			// Idle connections close before Tomcat's 20 s are up, so that no check meets a dying one.
			Transport: &http.Transport{
				DialContext: dialer.DialContext, DialTLSContext: authorities.DialHTTPS(dialer), ForceAttemptHTTP2: true,
				MaxIdleConnsPerHost: s.MaxCalls, IdleConnTimeout: 15 * time.Second,
			},
			// A redirect would take the client's credentials elsewhere.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

// AllowsDataJobs tells whether they may write, which they do unchecked.
func (e *Executor) AllowsDataJobs() bool {
	return e == nil || e.settings.DataJobs == allow
}

// Ask returns nil if the change is allowed, and otherwise a *Veto, or the error of a context that has ended.
func (e *Executor) Ask(ctx context.Context, client Client, change Change) error {
	decision, err := e.call(ctx, client, change)
	outcome := "refused"
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		fallback := e.settings.defaultDecision()
		e.outageLog.Warn().Err(err).AnErr("cause", errors.Unwrap(err)).Str("default", fallback).Msg("the policy executor gave no decision")
		decision, outcome = Veto{"N/A", fallback, fmt.Sprintf("%v. Falling back to configured default decision: %s", err, fallback)}, "default"
	case decision.Decision == allow:
		outcome = "allowed"
	}
	if e.decisions.WithLabelValues(outcome).Inc(); decision.Decision == allow {
		return nil
	}
	return &decision
}

// noDecision has words for a client, which name no address, and keeps the cause for the log.
type noDecision struct {
	words string
	cause error
}

func (e noDecision) Error() string { return e.words }
func (e noDecision) Unwrap() error { return e.cause }

func (e *Executor) call(ctx context.Context, client Client, change Change) (Veto, error) {
	ctx, cancel := context.WithTimeout(ctx, e.settings.Timeout)
	defer cancel()
	failed := func(words string, cause error) error {
		if ctx.Err() != nil {
			words = "Policy Executor request timed out"
		}
		return noDecision{words, cause}
	}
	response, err := e.post(ctx, client, change.body())
	if err != nil {
		return Veto{}, failed("Network or I/O error while attempting to contact Policy Executor", err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	if response.StatusCode/100 != 2 {
		return Veto{}, failed(fmt.Sprintf("Policy Executor returned HTTP Status code %d", response.StatusCode), nil)
	}
	var answer struct{ ID, PermissionResult, Message jsonbody.Text }
	if err := cmp.Or(err, jsonbody.Decode(text, &answer)); err != nil {
		return Veto{}, failed("Policy Executor gave an answer that cannot be read", err)
	}
	return Veto{
		ID: fmt.Sprintf("%.200s", cmp.Or(answer.ID, "unknown id")), Decision: fmt.Sprintf("%.200s", cmp.Or(answer.PermissionResult, "unknown")),
		Details: fmt.Sprintf("%.2000s", answer.Message),
	}, nil
}

func (e *Executor) post(ctx context.Context, client Client, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.settings.address()+permissionsPath, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	for name, value := range map[string]string{
		"Content-Type": "application/json", "Authorization": client.Authorization, HeaderClient: url.PathEscape(client.Name), "X-Request-Id": service.RequestID(ctx),
	} {
		if value != "" {
			request.Header.Set(name, value)
		}
	}
	return e.http.Do(request)
}

// body gives data that is not JSON as a string.
func (c Change) body() []byte {
	operation := map[string]any{"operation": c.Operation, "entityHandleId": c.HandleID, "targetIdentifier": c.AlternateID, "resourceIdentifier": c.Resource}
	if json.Valid(c.Data) {
		operation["changeRequest"] = json.RawMessage(c.Data)
	} else if len(c.Data) > 0 {
		operation["changeRequest"] = string(c.Data)
	}
	body, _ := json.Marshal(map[string]any{"changeRequestFormat": "cm-legacy", "operations": []any{operation}}) // it holds strings and valid JSON
	return body
}
