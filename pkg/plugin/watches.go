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

	request sync.Mutex // held for a whole request, so that a device gets its sets in order
}

func newKeptWatches(db *sqldb.DB, driver Subscriber, s Settings) *keptWatches {
	return &keptWatches{store: watchStore{db}, driver: driver, settings: s, wake: service.NewSignal()}
}

func (k *keptWatches) ApplySubscription(ctx context.Context, s Subscription) error {
	if i := slices.IndexFunc(s.Watches, func(w DeviceWatch) bool { return w.DeviceID == "" }); i >= 0 && !s.Delete {
		return Errorf(http.StatusBadRequest, "cannot tell the device of the selector %s", s.Watches[i].Selector)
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
	return nil
}

// run gives the driver the stored watches at start, and keeps trying the devices that are stale.
func (k *keptWatches) run(ctx context.Context) {
	recalled := false
	service.Loop(ctx, time.Second, k.wake, func(ctx context.Context) error {
		if !recalled {
			if err := k.recall(ctx); err != nil {
				return err
			}
			recalled = true
		}
		due := k.stale.due(time.Now())
		errs := make([]error, len(due))
		k.inParallel(len(due), func(i int) { errs[i] = k.stale.mend(ctx, due[i], k.restore) })
		if err := errors.Join(errs...); err != nil && ctx.Err() == nil {
			zerolog.Ctx(ctx).Warn().Str("error", fmt.Sprintf("%.2000v", err)).Msg("devices did not take their watches")
		}
		return nil
	})
}

func (k *keptWatches) recall(ctx context.Context) error {
	k.request.Lock()
	defer k.request.Unlock()
	ids, err := k.store.devices(ctx)
	for _, id := range ids {
		k.stale.add(Device{ID: id})
	}
	return err
}

func (k *keptWatches) restore(ctx context.Context, device Device) (watched bool, err error) {
	stored, err := k.store.load(ctx, []Device{device})
	if err != nil {
		return true, err
	}
	return len(stored[device.ID].watches) > 0, k.subscribe(ctx, stored[device.ID])
}
