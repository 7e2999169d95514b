package plugin

import (
	"context"
	"errors"
	"fmt"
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
	calls   watchCalls
}

func newKeptWatches(db *sqldb.DB, driver Subscriber, s Settings, status *watchStatus) *keptWatches {
	return &keptWatches{
		store: watchStore{db}, driver: driver, settings: s, wake: service.NewSignal(), status: status, recalled: make(chan struct{}), calls: newWatchCalls(s.MaxCalls),
	}
}

func (k *keptWatches) ListWatches(ctx context.Context, after string, limit int) ([]DeviceWatch, error) {
	return k.store.list(ctx, after, limit)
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
		return fmt.Errorf("%s: %w", w.device.ID, errors.Join(err, ctx.Err()))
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
	defer k.calls.running.Wait()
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
	for _, id := range ids {
		k.calls.cancel(id)
	}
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
	k.withdraw(id)
	k.calls.forgetFailure(id)
	return true
}

func (k *keptWatches) restore(ctx context.Context, device Device) (watched bool, err error) {
	stored, err := k.store.load(ctx, []Device{device})
	if err != nil {
		return true, err
	}
	return len(stored[device.ID].watches) > 0, k.subscribe(ctx, stored[device.ID])
}
