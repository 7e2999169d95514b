package driver

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/plugin"
	"example.com/ncmp/pkg/plugin/sessions"
	"example.com/ncmp/services/dmi-plugin-netconf/internal/netconf"
)

// watch is the stream of notifications from one device, on a session of its own.
type watch struct {
	driver *Driver
	device plugin.Device
	scope  atomic.Pointer[scope]
	stop   func()
	ended  <-chan struct{}
}

// watches are by device.
type watches struct {
	byDevice sync.Map
	count    atomic.Int64
}

func (w *watches) end(deviceID string) (existed bool) {
	found, existed := w.byDevice.LoadAndDelete(deviceID)
	if existed {
		found.(*watch).stop()
		<-found.(*watch).ended
	}
	return existed
}

// Subscribe fails as not sent for a device that is down, which is then asked for again.
func (d *Driver) Subscribe(ctx context.Context, device plugin.Device, wanted []plugin.Watch) error {
	if found, ok := d.watches.byDevice.Load(device.ID); ok && len(wanted) > 0 && maps.Equal(found.(*watch).device.Properties, device.Properties) {
		found.(*watch).scope.Store(scopeOf(wanted))
		return d.reachability.failure(device)
	}
	moved := d.watches.end(device.ID)
	if len(wanted) == 0 {
		return nil
	}
	w := &watch{driver: d, device: device}
	w.scope.Store(scopeOf(wanted))
	if moved {
		w.lost(ctx, "the handle's private properties have changed")
	}
	if err := d.reachability.failure(device); err != nil {
		return err
	}
	// A watch keeps its session for good, and values are read over another.
	if d.watches.count.Add(1) > int64(d.settings.MaxSessions*3/4) || d.settings.SessionsPerDevice < 2 {
		d.watches.count.Add(-1)
		return plugin.Errorf(http.StatusInsufficientStorage,
			"no session is left for a watch; raise NCMP_NETCONF_MAX_SESSIONS or NCMP_NETCONF_MAX_SESSIONS_PER_DEVICE")
	}
	lease, err := w.open(ctx)
	if err != nil {
		d.watches.count.Add(-1)
		failure := plugin.Errorf(http.StatusBadGateway, "%s", describe(ctx, err))
		if _, refused := errors.AsType[*netconf.RPCError](err); refused || errors.Is(err, netconf.ErrNoNotifications) {
			return failure
		}
		return plugin.NotSent(failure)
	}
	w.stop, w.ended = d.spawn(device.ID, func(ctx context.Context) {
		defer d.watches.count.Add(-1)
		w.run(ctx, lease)
	})
	d.watches.byDevice.Store(device.ID, w)
	return nil
}

func (w *watch) open(ctx context.Context) (*sessions.Lease[*session], error) {
	lease, err := w.driver.pool.GetNew(ctx, w.device)
	if err != nil {
		return nil, notOpened(err)
	}
	ctx, cancel := context.WithTimeout(ctx, w.driver.settings.ConnectTimeout)
	defer cancel()
	if err := lease.Session.Subscribe(ctx); err != nil {
		lease.Discard()
		return nil, err
	}
	lease.Session.capabilities = nil
	return lease, nil
}

// run relays notifications, and opens a new session whenever one ends.
func (w *watch) run(ctx context.Context, lease *sessions.Lease[*session]) {
	for failures := 1; ; failures++ {
		if lease != nil {
			began := time.Now()
			w.restored(ctx)
			err := w.relay(ctx, lease.Session)
			lease.Discard()
			if ctx.Err() != nil {
				return
			}
			w.lost(ctx, describe(ctx, err))
			if time.Since(began) > reconnectPause.Max {
				failures = 1
			}
		}
		if !reconnectPause.Wait(ctx, failures) {
			return
		}
		w.driver.reachability.await(ctx, w.device.ID)
		lease, _ = w.open(ctx) // the watch is known to be lost
	}
}

func (w *watch) lost(ctx context.Context, reason string) {
	logUnreported(ctx, w.driver.reporter.WatchLost(ctx, w.device.ID, reason))
}

func (w *watch) restored(ctx context.Context) {
	logUnreported(ctx, w.driver.reporter.WatchRestored(ctx, w.device.ID))
}

func logUnreported(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		zerolog.Ctx(ctx).Error().Err(err).Msg("cannot tell NCMP the state of a device")
	}
}
