package plugin

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/service"
)

const (
	// pollShare keeps the time spent on polling a large inventory to about one part in so many.
	pollShare = 20
	// firstPollPatience is how long the stored watches wait for a gateway that is slow.
	firstPollPatience = 5 * time.Second
)

// Forgetter is a Driver that holds something for each device, such as a session.
type Forgetter interface {
	// Forget is called when NCMP no longer has a device for this plugin, and its watches have ended.
	// It needs NCMP_DMI_GATEWAY_URL. The driver may never have heard of the device, and may hear of it again.
	Forget(ctx context.Context, deviceID string)
}

// inventoryPoller compares what the plugin holds with NCMP's inventory. No event tells of changed
// private properties, and those in a call can be old. A comparison also misses nothing during a restart.
type inventoryPoller struct {
	gateway  *gatewayClient
	settings Settings
	names    *deviceNames
	wake     service.Signal
	// These are set before run, and may be nil.
	watches   *keptWatches
	forgetter Forgetter
	// removed is the kit's own part of forgetting a device.
	removed func(deviceID string)

	mu   sync.Mutex
	urls map[string]bool
	// known are the devices that the driver may hold something for.
	known map[string]bool
}

func newInventoryPoller(gateway *gatewayClient, s Settings, names *deviceNames, removed func(string)) *inventoryPoller {
	p := &inventoryPoller{gateway: gateway, settings: s, names: names, wake: service.NewSignal(), removed: removed, urls: map[string]bool{}, known: map[string]bool{}}
	for _, url := range s.URLs {
		p.addURL(url)
	}
	return p
}

// addURL adds both spellings, which the inventory tells apart.
func (p *inventoryPoller) addURL(url string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	url = strings.TrimSuffix(url, "/")
	p.urls[url], p.urls[url+"/"] = true, true
}

// note is for a device that the driver is called for, since one can come and go between two polls.
func (p *inventoryPoller) note(deviceID string) {
	if p.forgetter == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.known[deviceID] = true
}

// run calls polled after each poll, whatever its outcome.
func (p *inventoryPoller) run(ctx context.Context, polled func()) {
	for failing := false; ctx.Err() == nil; {
		started := time.Now()
		err := p.poll(ctx)
		polled()
		pause := max(p.settings.inventoryInterval(), pollShare*time.Since(started))
		if err != nil {
			pause = p.settings.inventoryInterval()
			if !failing && ctx.Err() == nil {
				zerolog.Ctx(ctx).Warn().Err(err).Msg("cannot follow the inventory; will keep trying")
			}
		}
		failing = err != nil
		select {
		case <-time.After(min(pause, pollShare*p.settings.inventoryInterval())):
		case <-p.wake:
		case <-ctx.Done():
		}
	}
}

func (p *inventoryPoller) poll(ctx context.Context) (err error) {
	// What the plugin holds is read first, so that nothing newer than the list is held against it.
	var watched map[string][]byte
	if p.watches != nil {
		if watched, err = p.watches.store.properties(ctx); err != nil {
			return err
		}
	}
	if len(watched) == 0 && p.forgetter == nil {
		return nil
	}
	p.mu.Lock()
	gone, urls := maps.Clone(p.known), slices.Collect(maps.Keys(p.urls))
	p.mu.Unlock()

	var moves []propertyChange
	for _, url := range urls {
		err := p.gateway.eachHandle(ctx, url, func(h listedHandle) {
			delete(gone, h.ID)
			p.note(h.ID)
			p.names.add(h.AlternateID, h.ID)
			if stored, isWatched := watched[h.ID]; isWatched {
				if current, differs := h.differsFrom(stored); differs {
					moves = append(moves, propertyChange{h.ID, stored, current})
				}
			}
		})
		if err != nil {
			return err
		}
	}
	for id := range watched {
		// NCMP ends the subscriptions of a removed device, and Forget follows that.
		delete(gone, id)
		p.note(id)
	}
	if len(moves) > 0 {
		if err := p.watches.move(ctx, moves); err != nil {
			return err
		}
	}
	for id := range gone {
		p.forget(ctx, id)
	}
	return nil
}

func (p *inventoryPoller) forget(ctx context.Context, id string) {
	p.mu.Lock()
	delete(p.known, id)
	p.mu.Unlock()
	p.removed(id)
	if p.watches != nil && !p.watches.abandon(ctx, id) {
		p.note(id)
		return
	}
	ctx, cancel := context.WithTimeout(ctx, p.settings.timeout())
	defer cancel()
	_ = contain(ctx, func() error { // which logs a panic
		p.forgetter.Forget(ctx, id)
		return nil
	})
}

// differsFrom compares private properties. The gateway leaves them out for a login that does not own the handle.
func (h listedHandle) differsFrom(stored []byte) (current []byte, differs bool) {
	var before, now map[string]string
	if json.Unmarshal([]byte(h.Private), &now) != nil || json.Unmarshal(stored, &before) != nil || maps.Equal(before, now) {
		return nil, false
	}
	return []byte(h.Private), true
}
