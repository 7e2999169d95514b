// Package driver serves the plugin kit's calls from NETCONF devices: RESTCONF paths and JSON on one side, XML on the other.
package driver

import (
	"context"
	"fmt"
	"sync"

	"github.com/rs/zerolog"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/pkg/plugin"
	"example.com/ncmp/pkg/plugin/logins"
	"example.com/ncmp/pkg/plugin/sessions"
	"example.com/ncmp/services/dmi-plugin-netconf/internal/modules"
)

// Reporter is the part of *plugin.Kit by which the driver speaks unasked.
type Reporter interface {
	Report(context.Context, plugin.Change) error
	WatchLost(ctx context.Context, deviceID, reason string) error
	WatchRestored(ctx context.Context, deviceID string) error
	Heartbeat(ctx context.Context, deviceID string, reachable bool) error
}

// Driver implements plugin.Driver and plugin.Subscriber.
type Driver struct {
	settings Settings
	reporter Reporter
	memory   *budget.Memory
	logins   *logins.File
	catalog  *modules.Catalog
	pool     *sessions.Pool[*session]

	writers      deviceLocks
	watches      watches
	reachability *reachability

	// lifetime is that of the work in background: watches and probes.
	lifetime   context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
}

// New reads the logins, and connects to nothing.
func New(s Settings, reporter Reporter, memory *budget.Memory, log zerolog.Logger) (*Driver, error) {
	file, err := logins.Open(log, s.LoginsFile)
	if err != nil {
		return nil, fmt.Errorf("NCMP_NETCONF_LOGINS_FILE: %w", err)
	}
	d := &Driver{settings: s, reporter: reporter, memory: memory, logins: file, catalog: modules.NewCatalog()}
	d.pool = sessions.New(sessions.Limits{PerDevice: s.SessionsPerDevice, Total: s.MaxSessions, Idle: s.IdleTimeout}, d.dial)
	d.reachability = newReachability(d)
	d.lifetime, d.stop = context.WithCancel(log.WithContext(context.Background()))
	return d, nil
}

// spawn starts background work for a device.
func (d *Driver) spawn(deviceID string, work func(context.Context)) (stop func(), ended <-chan struct{}) {
	ctx, cancel := context.WithCancel(zerolog.Ctx(d.lifetime).With().Str("device", deviceID).Logger().WithContext(d.lifetime))
	done := make(chan struct{})
	d.background.Go(func() {
		defer close(done)
		defer cancel()
		work(ctx)
	})
	return cancel, done
}

// Forget lets go of a device whose handle was removed.
func (d *Driver) Forget(_ context.Context, deviceID string) {
	d.watches.end(deviceID)
	d.reachability.forget(deviceID)
	d.pool.Forget(deviceID)
}

// Close ends all watches and sessions.
func (d *Driver) Close() error {
	d.stop()
	d.background.Wait()
	return d.pool.Close()
}

// OpenSessions counts those to all devices.
func (d *Driver) OpenSessions() int {
	return d.pool.Open()
}

// Unreachable counts the devices to which the last attempt opened no session.
func (d *Driver) Unreachable() int {
	return d.reachability.countOutages()
}

// Modules asks over a new session, whose hello shows an upgrade.
func (d *Driver) Modules(ctx context.Context, device plugin.Device) ([]plugin.Module, error) {
	lease, err := d.pool.GetNew(ctx, device)
	if err != nil {
		return nil, notOpened(err)
	}
	defer lease.Release()
	found, err := d.catalog.Modules(ctx, lease.Session.Session, lease.Session.capabilities)
	if err != nil {
		return nil, readFailure(ctx, err)
	}
	listed := make([]plugin.Module, len(found))
	for i, m := range found {
		text := func(context.Context) (string, error) { return m.Source.Text, nil }
		listed[i] = plugin.Module{Name: m.Name, Revision: m.Revision, Namespace: m.Namespace, YANG: text}
	}
	return listed, nil
}
