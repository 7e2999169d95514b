package conformance

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/ncmp/pkg/dmi"
)

// A check returns nil, a *mismatch, a skip, or what kept it from running.
type check struct {
	group, name string
	run         func(*session, context.Context) error
}

// checks are in the order in which they run.
// validate-only and changes come before the other writes, while the body is still new to the device.
func checks() []check {
	return []check{
		{"plugin", "says that it is up", (*session).health},
		{"plugin", "describes itself", (*session).describe},
		{"modules", "are listed", (*session).listModules},
		{"modules", "have their YANG text", (*session).moduleSources},
		{"read", "of the running datastore", reading(dmi.Running)},
		{"read", "of the operational datastore", reading(dmi.Operational)},
		{"read", "of a missing resource is refused", (*session).readMissing},
		{"read", "in pieces gives the same", (*session).readInPieces},
		{"read", "works beside others", (*session).readConcurrently},
		{"async read", "has a result", (*session).asyncRead},
		{"async read", "of a missing resource has a failure", (*session).asyncReadMissing},
		{"batch", "answers each target", (*session).batch},
		{"write", "with validate-only changes nothing", (*session).validateOnly},
		{"write", "with an unknown option is refused", (*session).unknownOption},
		{"subscription", "is created and deleted, each twice", eachForm((*session).createAndDelete)},
		{"subscription", "of another plugin is ignored", eachForm((*session).ignoreOthers)},
		{"subscription", "has a verdict for each device", (*session).verdictForEach},
		{"subscription", "is listed while it lasts", eachForm((*session).listed)},
		{"subscription", "gives a change event", (*session).changeEvent},
		{"write", "is applied", (*session).write},
		{"write", "to a missing resource is refused", (*session).deleteMissing},
		{"write", "is applied once for a key", (*session).repeatKey},
		{"write", "to an unreachable device is not sent", (*session).notSent},
		{"write", "that was not sent can be repeated", (*session).repeatNotSent},
		{"RPC", "gives its output", (*session).rpc},
	}
}

// A mismatch is a break of the contract.
type mismatch struct {
	expected, received string
}

func (m *mismatch) Error() string {
	return "expected " + m.expected + ", received " + m.received
}

func expected(what, received string, args ...any) error {
	return &mismatch{what, fmt.Sprintf(received, args...)}
}

// A skip is why a check does not apply.
type skip string

func (s skip) Error() string {
	return string(s)
}

func isSkip(err error) bool {
	_, skipped := errors.AsType[skip](err)
	return skipped
}

// runAll stops calling a plugin that cannot be reached, since each check would only say so again.
func (s *session) runAll(ctx context.Context, show func(verdict)) (all verdicts) {
	for _, c := range checks() {
		if ctx.Err() != nil {
			break
		}
		if len(all) > 0 && all[0].unreachable {
			c.run = func(*session, context.Context) error { return skip("the plugin cannot be reached") }
		}
		all = append(all, s.runOne(ctx, c))
		show(all[len(all)-1])
	}
	return all
}

func (s *session) runOne(ctx context.Context, c check) verdict {
	// Cancelling ends the check's readers of Kafka.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	sent, started := &lastSent{private: []map[string]string{s.Private, s.DownPrivate}}, time.Now()
	err := c.run(s, dmi.WithWitness(context.WithValue(ctx, lastSentKey{}, sent), sent.note))
	v := verdict{check: c, took: time.Since(started), sent: sent.text}
	if reason, skipped := errors.AsType[skip](err); skipped {
		v.skipped = string(reason)
	} else if v.failure, _ = errors.AsType[*mismatch](err); v.failure == nil && err != nil {
		v.failure = &mismatch{"the check to run", err.Error()}
	}
	if failure, ok := errors.AsType[*dmi.Error](err); ok {
		v.unreachable = failure.Kind == dmi.Unreachable
	}
	return v
}

// lastSent is the latest call or record of a check.
type lastSent struct {
	private []map[string]string
	mu      sync.Mutex
	text    string
}

type lastSentKey struct{}

func noteSent(ctx context.Context, what string, body json.RawMessage) {
	ctx.Value(lastSentKey{}).(*lastSent).note(what, body)
}

func (l *lastSent) note(what string, body json.RawMessage) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text = strings.TrimSpace(what + " " + l.masked(body))
}

// masked hides the private properties. Encoders escape differently, so all is first written by one.
func (l *lastSent) masked(body json.RawMessage) string {
	var value any
	if !slices.ContainsFunc(l.private, func(p map[string]string) bool { return len(p) > 0 }) || json.Unmarshal(body, &value) != nil {
		return string(body)
	}
	text, _ := json.Marshal(value) // it was JSON
	masked := string(text)
	for _, properties := range l.private {
		for name, secret := range properties {
			shown, _ := json.Marshal(map[string]string{name: secret})
			hidden, _ := json.Marshal(map[string]string{name: "***"})
			masked = strings.ReplaceAll(masked, string(shown[1:len(shown)-1]), string(hidden[1:len(hidden)-1]))
		}
	}
	return masked
}
