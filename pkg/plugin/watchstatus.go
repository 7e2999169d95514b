package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/service"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
)

// The ce_type of the events about a device's watch.
const (
	WatchLostType     = events.WatchLost
	WatchRestoredType = events.WatchRestored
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
	lost map[string]loss
	// missed has, by device, why subscribers are yet to be told that they may have missed changes.
	missed map[string]string
}

type loss struct {
	by     reporter
	reason string
	since  time.Time
}

func newWatchStatus(send func(context.Context, changeEvent) error) *watchStatus {
	s := &watchStatus{send: send, seed: maphash.MakeSeed(), lost: map[string]loss{}, missed: map[string]string{}}
	for i := range s.turns {
		s.turns[i] = make(chan struct{}, 1)
	}
	return s
}

// pass sends an event, or notes that the device's subscribers have missed one.
func (s *watchStatus) pass(ctx context.Context, event changeEvent) error {
	err := s.send(ctx, event)
	if err != nil {
		s.miss(event.Device, "the plugin could not pass an event on")
	}
	return err
}

func (s *watchStatus) miss(device, reason string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.missed[device] = reason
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
		before, known := s.lost[device]
		if by >= before.by {
			s.lost[device] = loss{by, reason, cmp.Or(before.since, time.Now())}
		}
		if known {
			return nil
		}
		return []string{WatchLostType}
	})
}

func (s *watchStatus) restore(ctx context.Context, device string, by reporter) error {
	return s.update(ctx, device, "", func() []string {
		if before := s.lost[device].by; before == 0 || before > by {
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

func (s *watchStatus) list() (lost []*dmiv1.LostWatch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for device, l := range s.lost {
		lost = append(lost, &dmiv1.LostWatch{HandleId: device, Reason: fmt.Sprintf("%.*s", maxReasonRunes, strings.ToValidUTF8(l.reason, "?")), Since: l.since.UnixMilli()})
	}
	return lost
}

// run announces what was missed, once events can be sent again.
func (s *watchStatus) run(ctx context.Context) {
	service.Loop(ctx, time.Second, nil, s.announceMissed)
}

func (s *watchStatus) announceMissed(ctx context.Context) error {
	s.mu.Lock()
	missed := maps.Clone(s.missed)
	s.mu.Unlock()
	for device, reason := range missed {
		err := s.update(ctx, device, reason, func() []string {
			if delete(s.missed, device); s.lost[device].by != 0 {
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
