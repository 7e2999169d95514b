package plugin

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// callPatience is how long a request waits while none of its devices answers. Later requests wait behind it.
	callPatience = 2 * time.Second
	// lateReplyInterval lets devices that answer after that share their replies.
	lateReplyInterval = 250 * time.Millisecond
)

var errNoAnswerYet = Errorf(http.StatusGatewayTimeout, "the device has not answered yet")

// watchCalls are the calls of Subscribe that requests have started. Its methods need the request lock.
type watchCalls struct {
	byDevice map[string]*watchCall
	// unreachable has the last failure of each such device. It gets slots of its own, and is not waited for.
	unreachable       map[string]error
	slots, retrySlots *semaphore.Weighted
	running           *sync.WaitGroup
}

type watchCall struct {
	wanted *watchedDevice
	retry  bool
	stop   context.CancelFunc
	// err may be read once ended is closed.
	ended chan struct{}
	err   error
}

func newWatchCalls(slots int) watchCalls {
	return watchCalls{
		byDevice: map[string]*watchCall{}, unreachable: map[string]error{}, running: &sync.WaitGroup{},
		slots: semaphore.NewWeighted(int64(slots)), retrySlots: semaphore.NewWeighted(int64(slots)),
	}
}

func (w watchCalls) start(ctx context.Context, wanted *watchedDevice, subscribe func(context.Context, *watchedDevice) error) *watchCall {
	c, slots := &watchCall{wanted: wanted, retry: w.unreachable[wanted.device.ID] != nil, ended: make(chan struct{})}, w.slots
	if c.retry {
		slots = w.retrySlots
	}
	ctx, c.stop = context.WithCancel(ctx)
	w.byDevice[wanted.device.ID] = c
	go func() {
		defer close(c.ended)
		defer c.stop()
		if c.err = slots.Acquire(ctx, 1); c.err == nil {
			defer slots.Release(1)
			c.err = subscribe(ctx, wanted)
		}
	}()
	return c
}

func (w watchCalls) busy(device string) bool {
	return w.byDevice[device] != nil
}

// cancel returns once a device's call has ended.
func (w watchCalls) cancel(device string) {
	if c := w.byDevice[device]; c != nil {
		c.stop()
		<-c.ended
		delete(w.byDevice, device)
	}
}

// cancelCreating cancels the calls that have any of some watches, and returns their devices.
func (w watchCalls) cancelCreating(watches []DeviceWatch) (devices []Device) {
	byKey := map[string]*watchCall{}
	for _, c := range w.byDevice {
		for key := range c.wanted.watches {
			byKey[key] = c
		}
	}
	for _, watch := range watches {
		if c := byKey[watch.Key()]; c != nil && w.busy(c.wanted.device.ID) {
			w.cancel(c.wanted.device.ID)
			devices = append(devices, c.wanted.device)
		}
	}
	return devices
}

// takeEnded returns neither of a call that was cancelled.
func (w watchCalls) takeEnded(calls []*watchCall) (ended, running []*watchCall) {
	for _, c := range calls {
		id := c.wanted.device.ID
		switch {
		case w.byDevice[id] != c:
		case c.hasEnded():
			ended = append(ended, c)
			delete(w.byDevice, id)
			if w.forgetFailure(id); isUnreachable(c.err) {
				w.unreachable[id] = c.err
			}
		default:
			running = append(running, c)
		}
	}
	return ended, running
}

func (w watchCalls) lastFailure(device string) error {
	return cmp.Or(w.unreachable[device], errNoAnswerYet)
}

func (w watchCalls) forgetFailure(device string) {
	delete(w.unreachable, device)
}

// awaitCalls returns when all but the retries have ended, or after a whole interval of patience in which none has.
func awaitCalls(calls []*watchCall, patience time.Duration) {
	interval := time.NewTicker(patience)
	defer interval.Stop()
	for running := slices.DeleteFunc(slices.Clone(calls), func(c *watchCall) bool { return c.retry }); len(running) > 0; {
		select {
		case <-running[0].ended:
			running = running[1:]
			interval.Reset(patience)
		case <-interval.C:
			before := len(running)
			if running = slices.DeleteFunc(running, (*watchCall).hasEnded); len(running) == before {
				return
			}
		}
	}
}

func (c *watchCall) hasEnded() bool {
	select {
	case <-c.ended:
		return true
	default:
		return false
	}
}
