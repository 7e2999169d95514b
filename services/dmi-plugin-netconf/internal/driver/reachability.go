package driver

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/semaphore"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/plugin"
	"example.com/ncmp/services/dmi-plugin-netconf/internal/netconf"
)

// refusedLoginPause keeps a wrong password from locking its account.
const refusedLoginPause = 5 * time.Minute

var reconnectPause = backoff.Policy{Min: 500 * time.Millisecond, Max: 30 * time.Second}

// reachability keeps each device's trust level in step with whether sessions to it open, and probes those to which none does.
type reachability struct {
	driver *Driver
	// probes leaves most sessions to clients when many devices are down.
	probes *semaphore.Weighted

	mu      sync.Mutex
	outages map[string]*outage
}

// outage is a run of failed attempts to open a session.
type outage struct {
	// device and failure are those of the last attempt.
	device  plugin.Device
	failure error
	// stop ends the probing, after which ended is closed.
	stop  func()
	ended <-chan struct{}
}

func newReachability(d *Driver) *reachability {
	return &reachability{driver: d, probes: semaphore.NewWeighted(int64(max(1, d.settings.MaxSessions/8))), outages: map[string]*outage{}}
}

// note takes the result of an attempt. The first failure may be a device's limit on sessions, so only the second costs the trust.
func (r *reachability) note(ctx context.Context, device plugin.Device, failure error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	o := r.outages[device.ID]
	switch {
	case failure == nil:
		r.end(device.ID)
	case o != nil:
		o.device, o.failure = device, failure
	default:
		zerolog.Ctx(r.driver.lifetime).Warn().Err(failure).Str("device", device.ID).Msg("cannot open a session")
		o = &outage{device: device, failure: failure}
		o.stop, o.ended = r.driver.spawn(device.ID, func(ctx context.Context) { r.probe(ctx, o) })
		r.outages[device.ID] = o
		return
	}
	logUnreported(ctx, r.driver.reporter.Heartbeat(ctx, device.ID, failure == nil))
}

func (r *reachability) end(deviceID string) {
	if o := r.outages[deviceID]; o != nil {
		o.stop()
		delete(r.outages, deviceID)
	}
}

// probe keeps trying to open a session. Each result comes back through note.
func (r *reachability) probe(ctx context.Context, o *outage) {
	last := func() outage {
		r.mu.Lock()
		defer r.mu.Unlock()
		return *o
	}
	for failures := 1; ; failures++ {
		pause := reconnectPause.Delay(failures)
		if failures > 1 && errors.Is(last().failure, netconf.ErrLogin) {
			pause = refusedLoginPause
		}
		if !backoff.Sleep(ctx, pause) || r.probes.Acquire(ctx, 1) != nil {
			return
		}
		if lease, err := r.driver.pool.GetNew(ctx, last().device); err == nil {
			lease.Release()
		}
		r.probes.Release(1)
	}
}

// failure is that of the last attempt, while a device with these properties is being probed. Leaving
// further attempts to the probe keeps repeated subscription requests from locking an account.
func (r *reachability) failure(device plugin.Device) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if o := r.outages[device.ID]; o != nil && maps.Equal(o.device.Properties, device.Properties) {
		return notOpened(o.failure)
	}
	return nil
}

// await returns once a device has no outage, or ctx ends.
func (r *reachability) await(ctx context.Context, deviceID string) {
	r.mu.Lock()
	o := r.outages[deviceID]
	r.mu.Unlock()
	if o != nil {
		select {
		case <-o.ended:
		case <-ctx.Done():
		}
	}
}

func (r *reachability) forget(deviceID string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.end(deviceID)
}

func (r *reachability) countOutages() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.outages)
}
