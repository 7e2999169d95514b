package driver

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/pkg/plugin"
	"example.com/ncmp/services/dmi-plugin-netconf/internal/netconf"
	"example.com/ncmp/services/dmi-plugin-netconf/internal/netconf/netconftest"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

var candidate = []string{netconf.Base11, netconf.Candidate}

// reports has what a driver has told the kit, as text.
type reports struct {
	mu   sync.Mutex
	told []string
}

func (r *reports) add(format string, args ...any) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.told = append(r.told, fmt.Sprintf(format, args...))
	return nil
}

func (r *reports) Report(_ context.Context, c plugin.Change) error {
	return r.add("%s %s %s by %s", c.Operation, c.Path, c.Data, c.User)
}

func (r *reports) WatchLost(_ context.Context, _, reason string) error {
	return r.add("lost: %s", reason)
}

func (r *reports) WatchRestored(context.Context, string) error { return r.add("restored") }

func (r *reports) Heartbeat(_ context.Context, _ string, reachable bool) error {
	return r.add("reachable %t", reachable)
}

// await waits for a report, and drops it with those before it.
func (r *reports) await(t *testing.T, wanted string) {
	t.Helper()
	var seen []string
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); <-time.After(5 * time.Millisecond) {
		r.mu.Lock()
		at := slices.Index(r.told, wanted)
		seen, r.told = r.told, r.told[at+1:]
		r.mu.Unlock()
		if at >= 0 {
			return
		}
	}
	require.Contains(t, seen, wanted)
}

type rig struct {
	*Driver
	*reports
	server *netconftest.Server
	device plugin.Device
}

// startRig has a device with netconftest's module. Where script gives nothing, it has one port and takes every call.
func startRig(t *testing.T, capabilities []string, script func(netconftest.Call) string, tune ...func(*Settings)) *rig {
	r := &rig{reports: &reports{}, server: netconftest.StartSwitch(t, capabilities, script)}
	r.device = plugin.Device{ID: "switch", Properties: map[string]string{"address": r.server.Address, "login": netconftest.Login}}
	s := Settings{
		LoginsFile: netconftest.WriteLogins(t), MaxSessions: 100, SessionsPerDevice: 2, MaxMessageBytes: 64 << 20,
		IdleTimeout: time.Hour, ConnectTimeout: time.Minute, LockTimeout: time.Minute,
	}
	for _, change := range tune {
		change(&s)
	}
	var err error
	r.Driver, err = New(s, r.reports, budget.NewMemory(budget.Settings{Bytes: 16 << 20, SpillBytes: 1 << 30}), zerolog.Nop())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, r.Close()) })
	return r
}

func answering(answers map[string]string) func(netconftest.Call) string {
	return func(c netconftest.Call) string { return answers[c.Name()] }
}

// calls names those since it was last called, but for the reads.
func (r *rig) calls() (names []string) {
	for _, call := range r.server.TakeCalls() {
		if !slices.Contains([]string{"get", "get-config", "get-schema"}, call.Name()) {
			names = append(names, call.Name())
		}
	}
	return names
}

func (r *rig) read(ctx context.Context, resource string) (string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answer, err := r.Read(ctx, r.device, plugin.Read{Datastore: plugin.Running, Resource: resource})
	return string(answer.Body), err
}

func (r *rig) setSpeed(ctx context.Context, options string) error {
	_, err := r.Write(ctx, r.device, plugin.Write{Operation: plugin.Update, Resource: "ports/port=a/speed", Data: []byte(`{"speed":2}`), Options: options})
	return err
}

func shown(t *testing.T, err error) *plugin.Error {
	t.Helper()
	var refusal *plugin.Error
	require.ErrorAs(t, err, &refusal)
	return refusal
}
