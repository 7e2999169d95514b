package plugin

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/rs/zerolog"
)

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
	defer k.wake.Wake()
	switch {
	case s.Delete:
		for _, device := range k.calls.cancelCreating(s.Watches) {
			k.stale.add(device)
		}
		return k.delete(ctx, wanted)
	case s.PerDevice:
		return k.createEach(ctx, wanted, s.replyLater)
	default:
		return k.createAll(ctx, wanted)
	}
}

// call has a device take a set of watches, in place of any that it is being given.
func (k *keptWatches) call(ctx context.Context, w *watchedDevice) *watchCall {
	k.withdraw(w.device.ID)
	return k.calls.start(ctx, w, k.subscribe)
}

// withdraw leaves a device to the caller, with no call under way. It needs the request lock.
func (k *keptWatches) withdraw(id string) {
	k.stale.withdraw(id)
	k.calls.cancel(id)
}

// delete stands whatever the devices do: one that is off must not keep a subscription alive on the others.
func (k *keptWatches) delete(ctx context.Context, wanted []*watchedDevice) error {
	calls := make([]*watchCall, len(wanted))
	for i, w := range wanted {
		calls[i] = k.call(ctx, w)
	}
	awaitCalls(calls, callPatience)
	err := k.store.replace(ctx, wanted)
	for _, c := range calls {
		if k.calls.cancel(c.wanted.device.ID); err != nil || c.err != nil {
			k.stale.add(c.wanted.device)
		}
		k.calls.forgetFailure(c.wanted.device.ID)
	}
	return err
}

// createAll is for an NCMP that takes one verdict for all devices, and may never ask again. So
// a device that is known to be down is accepted, with its watch lost, and the kit keeps trying it.
func (k *keptWatches) createAll(ctx context.Context, wanted []*watchedDevice) (err error) {
	calls, refusals := make([]*watchCall, len(wanted)), []error(nil)
	for i, w := range wanted {
		calls[i] = k.call(ctx, w)
	}
	for _, c := range calls {
		<-c.ended
		if k.calls.cancel(c.wanted.device.ID); !isNotSent(c.err) {
			refusals = append(refusals, c.err)
		}
	}
	if refusal := errors.Join(refusals...); ctx.Err() != nil {
		err = ctx.Err()
	} else if refusal != nil {
		err = Errorf(http.StatusBadGateway, "%.2000v", refusal)
	} else {
		err = k.store.replace(ctx, wanted)
	}
	for _, c := range calls {
		if err == nil && c.err != nil {
			_ = k.status.lose(ctx, c.wanted.device.ID, shown(ctx, c.err).Message, byKit) // an event that fails is made up for
		}
		if err != nil || c.err != nil {
			k.stale.add(c.wanted.device)
		}
	}
	return err
}

// createEach waits only while devices keep answering. The rest are unreachable for now, and get their verdicts as their calls end.
func (k *keptWatches) createEach(ctx context.Context, wanted []*watchedDevice, replyLater func(context.Context, map[string]error) error) error {
	var calls []*watchCall
	failures := DeviceErrors{}
	for _, w := range wanted {
		if k.calls.busy(w.device.ID) {
			failures[w.device.ID] = k.calls.lastFailure(w.device.ID)
		} else {
			calls = append(calls, k.call(ctx, w))
		}
	}
	awaitCalls(calls, callPatience)
	results, calls, err := k.settle(ctx, calls)
	for id, failure := range results {
		if failure != nil {
			failures[id] = failure
		}
	}
	for _, c := range calls {
		failures[c.wanted.device.ID] = k.calls.lastFailure(c.wanted.device.ID)
	}
	if len(calls) > 0 {
		k.calls.running.Go(func() { k.settleLater(ctx, calls, replyLater) })
	}
	if err == nil && len(failures) > 0 {
		return failures
	}
	return err
}

// settle stores the watches of the calls that have succeeded, and has the other devices go back to what is stored. It needs the request lock.
func (k *keptWatches) settle(ctx context.Context, calls []*watchCall) (results map[string]error, running []*watchCall, err error) {
	ended, running := k.calls.takeEnded(calls)
	var accepted []*watchedDevice
	for _, c := range ended {
		if c.err == nil {
			accepted = append(accepted, c.wanted)
		}
	}
	if len(accepted) > 0 {
		err = k.store.replace(ctx, accepted)
	}
	results = map[string]error{}
	for _, c := range ended {
		if results[c.wanted.device.ID] = c.err; err != nil || c.err != nil {
			k.stale.add(c.wanted.device)
		}
	}
	return results, running, cmp.Or(err, ctx.Err())
}

func (k *keptWatches) settleLater(ctx context.Context, calls []*watchCall, reply func(context.Context, map[string]error) error) {
	for len(calls) > 0 {
		time.Sleep(lateReplyInterval) // also after ctx, whose end ends the calls
		k.request.Lock()
		results, running, err := k.settle(ctx, calls)
		k.request.Unlock()
		if calls = running; len(results) > 0 && err == nil {
			err = reply(ctx, results)
		}
		if k.wake.Wake(); err != nil && ctx.Err() == nil {
			zerolog.Ctx(ctx).Warn().Err(err).Msg("cannot give some devices' verdicts; NCMP will ask again")
		}
	}
}
