package plugin

import (
	"context"
	"sync"
	"time"

	"example.com/ncmp/pkg/backoff"
)

// forgetAfter ends the calls to a device that is only to stop watching. It may be gone for good.
const forgetAfter = 24 * time.Hour

// staleDevices may be watching something other than what is stored. Each
// has its own pace, and a request never waits for another device's call.
type staleDevices struct {
	mu   sync.Mutex
	byID map[string]*staleDevice
}

type staleDevice struct {
	Device
	since, next time.Time
	failures    int
	// taken is set from when the device is found due to the end of its call.
	taken bool
	// interrupt is set during a call, and returns once that has ended.
	interrupt func()
}

func (s *staleDevices) add(device Device) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byID == nil {
		s.byID = map[string]*staleDevice{}
	}
	s.byID[device.ID] = &staleDevice{Device: device, since: time.Now()}
}

// withdraw leaves a device to the caller, with no call under way.
func (s *staleDevices) withdraw(id string) {
	s.mu.Lock()
	var interrupt func()
	if d := s.byID[id]; d != nil {
		interrupt = d.interrupt
	}
	delete(s.byID, id)
	s.mu.Unlock()
	if interrupt != nil {
		interrupt()
	}
}

// takeDue returns the devices that are due for their first attempt, or those due for another. Each must be mended.
func (s *staleDevices) takeDue(now time.Time, again bool) (due []*staleDevice) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, d := range s.byID {
		if !d.taken && !d.next.After(now) && again == (d.failures > 0) {
			d.taken, due = true, append(due, d)
		}
	}
	return due
}

// mend calls restore, unless the device has been withdrawn since it was due.
func (s *staleDevices) mend(ctx context.Context, d *staleDevice, restore func(context.Context, Device) (watched bool, err error)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ended := make(chan struct{})
	defer close(ended)
	if !s.ifStillStale(d, func() { d.interrupt = func() { cancel(); <-ended } }) {
		return nil
	}
	watched, err := restore(ctx, d.Device)
	if !s.ifStillStale(d, func() {
		d.failures++
		d.taken, d.interrupt, d.next = false, nil, time.Now().Add(backoff.Policy{Min: time.Second, Max: time.Minute}.Delay(d.failures))
		if err == nil || !watched && time.Since(d.since) > forgetAfter {
			delete(s.byID, d.ID)
		}
	}) {
		return nil
	}
	return err
}

func (s *staleDevices) ifStillStale(d *staleDevice, edit func()) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	stale := s.byID[d.ID] == d
	if stale {
		edit()
	}
	return stale
}
