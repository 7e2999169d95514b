package plugin

import (
	"cmp"
	"container/list"
	"context"
	"net/http"
	"sync"
	"time"
)

// callSlots caps the calls to a driver. A device gets a slot only while it holds fewer
// than are free. So n slow devices take at most n/(n+1) of the slots, and leave the rest.
type callSlots struct {
	mu      sync.Mutex
	free    int
	held    map[string]int // by device id
	waiting list.List      // of *slotWaiter, the oldest first
}

type slotWaiter struct {
	device  string
	granted chan struct{}
}

func newCallSlots(count int) *callSlots {
	return &callSlots{free: count, held: map[string]int{}}
}

func (s *callSlots) take(device string) bool {
	if s.held[device] >= s.free {
		return false
	}
	s.free--
	s.held[device]++
	return true
}

// acquire reports false if ctx ends first.
func (s *callSlots) acquire(ctx context.Context, device string) bool {
	if ctx.Err() != nil {
		return false
	}
	s.mu.Lock()
	if s.take(device) {
		s.mu.Unlock()
		return true
	}
	waiter := &slotWaiter{device, make(chan struct{})}
	place := s.waiting.PushBack(waiter)
	s.mu.Unlock()

	select {
	case <-waiter.granted:
	case <-ctx.Done():
	}
	if ctx.Err() == nil {
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-waiter.granted:
		s.giveBack(device)
	default:
		s.waiting.Remove(place)
	}
	return false
}

func (s *callSlots) release(device string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.giveBack(device)
}

func (s *callSlots) giveBack(device string) {
	s.free++
	if s.held[device]--; s.held[device] == 0 {
		delete(s.held, device)
	}
	for place := s.waiting.Front(); place != nil && s.free > 0; {
		next, waiter := place.Next(), place.Value.(*slotWaiter)
		if s.take(waiter.device) {
			s.waiting.Remove(place)
			close(waiter.granted)
		}
		place = next
	}
}

// capped has a driver's plain calls wait for a slot, where the settings have a cap.
func capped[Call any](slots *callSlots, s Settings, call func(context.Context, Device, Call) (Answer, error)) func(context.Context, Device, Call) (Answer, error) {
	if s.MaxCalls <= 0 {
		return call
	}
	return func(ctx context.Context, device Device, what Call) (Answer, error) {
		// The wait ends well before the caller's, who can then be told that nothing was sent.
		patience := cmp.Or(s.MaxWait, time.Minute)
		if deadline, ok := ctx.Deadline(); ok {
			patience = min(patience, time.Until(deadline))
		}
		waiting, cancel := context.WithTimeout(ctx, patience/2)
		defer cancel()
		if !slots.acquire(waiting, device.ID) {
			return Answer{}, NotSent(Errorf(http.StatusServiceUnavailable, "too many calls are waiting for the plugin or for this device (NCMP_DMI_MAX_CALLS)"))
		}
		defer slots.release(device.ID)
		return call(ctx, device, what)
	}
}
