package plugin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/sqldb"
)

// keptWatches is the BulkSubscriber of a Subscriber. The store holds what NCMP
// was told has been accepted, and each device is brought to match it.
type keptWatches struct {
	store    watchStore
	driver   Subscriber
	settings Settings
	wake     service.Signal

	mu sync.Mutex // held across calls to the driver, so that a device gets its sets in order
	// stale are the devices that may be watching something other than what is stored.
	stale map[string]Device
}

func newKeptWatches(db *sqldb.DB, driver Subscriber, s Settings) *keptWatches {
	return &keptWatches{store: watchStore{db}, driver: driver, settings: s, wake: service.NewSignal(), stale: map[string]Device{}}
}

func (k *keptWatches) ApplySubscription(ctx context.Context, s Subscription) error {
	if i := slices.IndexFunc(s.Watches, func(w DeviceWatch) bool { return w.DeviceID == "" }); i >= 0 && !s.Delete {
		return Errorf(http.StatusBadRequest, "cannot tell the device of the selector %s", s.Watches[i].Selector)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	wanted, err := k.store.after(ctx, s)
	if err != nil {
		return err
	}
	// A reply covers all the devices, so after any failure they all go back to what is stored.
	for _, w := range wanted {
		k.stale[w.device.ID] = w.device
	}
	defer k.wake.Wake()
	if err := errors.Join(k.subscribe(ctx, wanted)...); ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		return Errorf(http.StatusBadGateway, "%.2000v", err)
	}
	if err := k.store.replace(ctx, wanted); err != nil {
		return err
	}
	for _, w := range wanted {
		delete(k.stale, w.device.ID)
	}
	return nil
}

// subscribe returns an error or nil for each device.
func (k *keptWatches) subscribe(ctx context.Context, wanted []*watchedDevice) []error {
	errs := make([]error, len(wanted))
	var calls errgroup.Group
	calls.SetLimit(k.settings.MaxCalls)
	for i, w := range wanted {
		calls.Go(func() error {
			defer catchPanic(&errs[i])
			ctx, cancel := context.WithTimeout(ctx, k.settings.Timeout)
			defer cancel()
			if err := k.driver.Subscribe(ctx, w.device, w.list()); err != nil {
				errs[i] = fmt.Errorf("%s: %w", w.device.ID, err)
			}
			return nil
		})
	}
	_ = calls.Wait()
	return errs
}

// run gives the driver the stored watches at start, and keeps trying the devices that are stale.
func (k *keptWatches) run(ctx context.Context) {
	restored := false
	service.Loop(ctx, time.Minute, k.wake, func(ctx context.Context) error {
		if !restored {
			ids, err := k.store.devices(ctx)
			if err != nil {
				return err
			}
			k.mu.Lock()
			for _, id := range ids {
				k.stale[id] = Device{ID: id}
			}
			k.mu.Unlock()
			restored = true
		}
		k.mu.Lock()
		ids := slices.Sorted(maps.Keys(k.stale))
		k.mu.Unlock()
		var failure error
		// Requests get their turn between two chunks.
		for some := range slices.Chunk(ids, k.settings.MaxCalls) {
			if err := k.restore(ctx, some); err != nil {
				failure = err
			}
		}
		return failure
	})
}

func (k *keptWatches) restore(ctx context.Context, ids []string) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	var devices []Device
	for _, id := range ids {
		if device, stale := k.stale[id]; stale {
			devices = append(devices, device)
		}
	}
	stored, err := k.store.load(ctx, devices)
	if err != nil {
		return err
	}
	wanted := slices.Collect(maps.Values(stored))
	errs := k.subscribe(ctx, wanted)
	for i, w := range wanted {
		if errs[i] == nil {
			delete(k.stale, w.device.ID)
		}
	}
	return errors.Join(errs...)
}
