package plugin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"example.com/ncmp/pkg/backoff"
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
	stale    staleDevices
	status   *watchStatus
	// recalled closes once the stored watches are on their way to the driver. Requests wait for that.
	recalled chan struct{}

	request sync.Mutex // held for a whole request, so that a device gets its sets in order
}

func newKeptWatches(db *sqldb.DB, driver Subscriber, s Settings, status *watchStatus) *keptWatches {
	return &keptWatches{store: watchStore{db}, driver: driver, settings: s, wake: service.NewSignal(), status: status, recalled: make(chan struct{})}
}

func (k *keptWatches) ApplySubscription(ctx context.Context, s Subscription) error {
	if i := slices.IndexFunc(s.Watches, func(w DeviceWatch) bool { return w.DeviceID == "" }); i >= 0 && !s.Delete {
		return Errorf(http.StatusBadRequest, "cannot tell the device of the selector %s", s.Watches[i].Selector)
	}
	select {
	case <-k.recalled:
	case <-ctx.Done():
		return ctx.Err()
	}
	if s.Delete && k.settings.Gateway != "" {
		s.Devices = nil // their properties can be a minute old, and the stored ones follow the inventory
	}
	k.request.Lock()
	defer k.request.Unlock()
	wanted, err := k.store.after(ctx, s)
	if err != nil {
		return err
	}
	errs := make([]error, len(wanted))
	k.inParallel(len(wanted), func(i int) {
		k.stale.withdraw(wanted[i].device.ID)
		errs[i] = k.subscribe(ctx, wanted[i])
	})
	// A device that is off must not keep a deleted subscription alive on the others.
	switch failure := errors.Join(errs...); {
	case ctx.Err() != nil:
		err = ctx.Err()
	case failure != nil && !s.Delete:
		err = Errorf(http.StatusBadGateway, "%.2000v", failure)
	default:
		err = k.store.replace(ctx, wanted)
	}
	// A reply covers all the devices, so if it fails they all go back to what is stored.
	for i, w := range wanted {
		if err != nil || errs[i] != nil {
			k.stale.add(w.device)
		}
	}
	k.wake.Wake()
	return err
}

func (k *keptWatches) inParallel(count int, call func(int)) {
	var calls errgroup.Group
	calls.SetLimit(k.settings.MaxCalls)
	for i := range count {
		calls.Go(func() error {
			call(i)
			return nil
		})
	}
	_ = calls.Wait()
}

func (k *keptWatches) subscribe(ctx context.Context, w *watchedDevice) (err error) {
	defer catchPanic(&err)
	ctx, cancel := context.WithTimeout(ctx, k.settings.Timeout)
	defer cancel()
	if err := k.driver.Subscribe(ctx, w.device, w.list()); err != nil {
		return fmt.Errorf("%s: %w", w.device.ID, err)
	}
	if len(w.watches) == 0 {
		k.status.forget(w.device.ID)
	} else {
		_ = k.status.restore(ctx, w.device.ID, byKit) // an event that fails is made up for
	}
	return nil
}

// run gives the driver the stored watches at start, and keeps trying the devices that are stale.
// Devices that have failed wait in a queue of their own, and so hold up no other.
func (k *keptWatches) run(ctx context.Context) {
	for failures := 1; ; failures++ {
		err := k.recall(ctx)
		if err == nil {
			break
		}
		if !backoff.Outage().Wait(ctx, failures) {
			return
		}
		zerolog.Ctx(ctx).Warn().Err(err).Msg("cannot read the stored watches; will try again")
	}
	var retries sync.WaitGroup
	defer retries.Wait()
	retries.Go(func() { k.mendStale(ctx, nil, true) })
	k.mendStale(ctx, k.wake, false)
}

func (k *keptWatches) mendStale(ctx context.Context, wake service.Signal, again bool) {
	var calls errgroup.Group
	calls.SetLimit(k.settings.MaxCalls)
	log := zerolog.Ctx(ctx).Sample(&zerolog.BurstSampler{Burst: 10, Period: time.Minute})
	service.Loop(ctx, time.Second, wake, func(ctx context.Context) error {
		for _, d := range k.stale.takeDue(time.Now(), again) {
			if ctx.Err() != nil {
				break
			}
			calls.Go(func() error {
				if err := k.stale.mend(ctx, d, k.restore); err != nil && ctx.Err() == nil {
					log.Warn().Str("error", fmt.Sprintf("%.2000v", err)).Msg("a device did not take its watches")
				}
				return nil
			})
		}
		return ctx.Err()
	})
	_ = calls.Wait()
}

func (k *keptWatches) recall(ctx context.Context) error {
	k.request.Lock()
	defer k.request.Unlock()
	ids, err := k.store.devices(ctx)
	if err == nil {
		k.resubscribe(ctx, ids, "the plugin has restarted")
		close(k.recalled)
	}
	return err
}

// move has watched devices follow their new properties.
func (k *keptWatches) move(ctx context.Context, changes []propertyChange) error {
	k.request.Lock()
	defer k.request.Unlock()
	changed, err := k.store.changeProperties(ctx, changes)
	if err == nil || errors.Is(err, sqldb.ErrCommitUnknown) {
		k.resubscribe(ctx, changed, "the device's properties have changed")
	}
	return err
}

// resubscribe tells subscribers of a gap, and has Subscribe called with what is stored. It needs the request lock.
func (k *keptWatches) resubscribe(ctx context.Context, ids []string, reason string) {
	ctx, cancel := context.WithTimeout(ctx, k.settings.Timeout)
	defer cancel()
	k.inParallel(len(ids), func(i int) {
		k.stale.withdraw(ids[i])
		_ = k.status.lose(ctx, ids[i], reason, byKit) // an event that fails is made up for
		k.stale.add(Device{ID: ids[i]})
	})
	k.wake.Wake()
}

// abandon ends the calls to a device that has left NCMP, unless it still has watches.
func (k *keptWatches) abandon(ctx context.Context, id string) bool {
	k.request.Lock()
	defer k.request.Unlock()
	stored, err := k.store.load(ctx, []Device{{ID: id}})
	if err != nil || len(stored[id].watches) > 0 {
		return false
	}
	k.stale.withdraw(id)
	return true
}

func (k *keptWatches) restore(ctx context.Context, device Device) (watched bool, err error) {
	stored, err := k.store.load(ctx, []Device{device})
	if err != nil {
		return true, err
	}
	return len(stored[device.ID].watches) > 0, k.subscribe(ctx, stored[device.ID])
}
