package plugin

import (
	"context"
	"errors"
	"hash/maphash"
	"maps"
	"sync"
	"time"

	"github.com/google/uuid"

	"example.com/ncmp/pkg/service"
)

// The ce_type of the events about a device's watch.
const (
	WatchLostType     = "org.onap.ncmp.watch.lost"
	WatchRestoredType = "org.onap.ncmp.watch.restored"
)

var errNoDeviceID = errors.New("the device's id is empty")

// WatchLost tells each subscriber of a device that changes may be missed from now on, and why.
// It waits as Report does. A repeat before WatchRestored is dropped.
func (k *Kit) WatchLost(ctx context.Context, deviceID, reason string) error {
	if deviceID == "" {
		return errNoDeviceID
	}
	return k.status.lose(ctx, deviceID, reason, byDriver)
}

// WatchRestored tells them that changes are reported again. It does nothing unless the watch was lost.
func (k *Kit) WatchRestored(ctx context.Context, deviceID string) error {
	return k.status.restore(ctx, deviceID, byDriver)
}

// A reporter is who has found a watch lost. The kit cannot end a loss that the driver has reported.
type reporter int

const (
	byKit reporter = iota + 1
	byDriver
)

// watchStatus knows whose watches are lost, and keeps subscribers told.
type watchStatus struct {
	send func(context.Context, changeEvent) error
	// turns keep a device's events in the order of its states. Devices share them by hash.
	turns [256]chan struct{}
	seed  maphash.Seed

	mu   sync.Mutex
	lost map[string]reporter
	// missed are the devices of which an event could not be sent.
	missed map[string]bool
}

func newWatchStatus(send func(context.Context, changeEvent) error) *watchStatus {
	s := &watchStatus{send: send, seed: maphash.MakeSeed(), lost: map[string]reporter{}, missed: map[string]bool{}}
	for i := range s.turns {
		s.turns[i] = make(chan struct{}, 1)
	}
	return s
}

// pass sends an event, or notes that the device's subscribers have missed one.
func (s *watchStatus) pass(ctx context.Context, event changeEvent) error {
	err := s.send(ctx, event)
	if err != nil {
		s.miss(event.Device)
	}
	return err
}

func (s *watchStatus) miss(device string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.missed[device] = true
}

// update changes a device's state, even if ctx has ended, and sends the types of event that decide returns.
func (s *watchStatus) update(ctx context.Context, device, reason string, decide func() (types []string)) error {
	turn := s.turns[maphash.String(s.seed, device)%uint64(len(s.turns))]
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
	}
	s.mu.Lock()
	types := decide()
	s.mu.Unlock()
	for _, kind := range types {
		event := changeEvent{Type: kind, ID: uuid.NewString(), Time: time.Now(), Device: device}
		if kind == WatchLostType {
			event.Reason = reason
		}
		if err := s.pass(ctx, event); err != nil {
			return err
		}
	}
	return nil
}

func (s *watchStatus) lose(ctx context.Context, device, reason string, by reporter) error {
	return s.update(ctx, device, reason, func() []string {
		before := s.lost[device]
		if s.lost[device] = max(before, by); before != 0 {
			return nil
		}
		return []string{WatchLostType}
	})
}

func (s *watchStatus) restore(ctx context.Context, device string, by reporter) error {
	return s.update(ctx, device, "", func() []string {
		if before := s.lost[device]; before == 0 || before > by {
			return nil
		}
		delete(s.lost, device)
		return []string{WatchRestoredType}
	})
}

// forget is for a device that nobody watches any more.
func (s *watchStatus) forget(device string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.lost, device)
}

// run announces what was missed, once events can be sent again.
func (s *watchStatus) run(ctx context.Context) {
	service.Loop(ctx, time.Second, nil, s.announceMissed)
}

func (s *watchStatus) announceMissed(ctx context.Context) error {
	s.mu.Lock()
	missed := maps.Clone(s.missed)
	s.mu.Unlock()
	for device := range missed {
		err := s.update(ctx, device, "the plugin could not pass an event on", func() []string {
			if delete(s.missed, device); s.lost[device] != 0 {
				return []string{WatchLostType}
			}
			return []string{WatchLostType, WatchRestoredType}
		})
		if err != nil {
			return err
		}
	}
	return nil
}
