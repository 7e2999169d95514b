package driver

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"time"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/plugin"
	"example.com/ncmp/services/dmi-plugin-stub/internal/device"
)

// patience is the longest delay for which a device holds up the others of its request.
const patience = 2 * time.Second

var errNoAnswer = plugin.Errorf(http.StatusGatewayTimeout, "the device did not answer")

// ApplySubscription implements plugin.BulkSubscriber.
func (d Driver) ApplySubscription(ctx context.Context, request plugin.Subscription) error {
	ids := make([]string, len(request.Devices))
	for i, named := range request.Devices {
		ids[i] = named.ID
	}
	devices, err := d.Fleet.Devices(ctx, ids...)
	if err != nil {
		return err
	}
	behaviours := make([]device.Behaviour, len(devices))
	for i, each := range devices {
		behaviours[i] = each.Behaviour.On(device.SubscriptionCalls)
	}
	// Where all devices are slow, or the reply covers them all, the whole plugin seems to be.
	leavesSlow := request.PerDevice && slices.ContainsFunc(behaviours, func(b device.Behaviour) bool { return !isSlow(b) })
	failures, refusing, delay := plugin.DeviceErrors{}, map[string]bool{}, device.Duration(0)
	for i, b := range behaviours {
		switch {
		case leavesSlow && isSlow(b):
			failures[ids[i]] = errNoAnswer
		case b.Silent:
			return plugin.ErrNoReply
		default:
			if delay = max(delay, b.Delay); b.Failure() != nil {
				failures[ids[i]], refusing[ids[i]] = b.Failure(), !b.Unreachable
			}
		}
	}
	if request.Delete && request.PerDevice { // a device that is off must not keep a subscription alive
		maps.DeleteFunc(failures, func(id string, _ error) bool { return !refusing[id] })
	}
	// The delay holds up later requests too, as they must be applied in order.
	if delay > 0 && !backoff.Sleep(ctx, time.Until(request.Sent.Add(time.Duration(delay)))) {
		return ctx.Err()
	}
	if len(failures) > 0 && !request.PerDevice {
		return failures
	}
	request.Watches = slices.DeleteFunc(slices.Clone(request.Watches), func(w plugin.DeviceWatch) bool { return failures[w.DeviceID] != nil })
	if err := d.Watches.Apply(ctx, request); err != nil || len(failures) == 0 {
		return err
	}
	return failures
}

func isSlow(b device.Behaviour) bool {
	return b.Silent || time.Duration(b.Delay) > patience
}

// ListWatches implements plugin.WatchLister.
func (d Driver) ListWatches(ctx context.Context, after string, limit int) ([]plugin.DeviceWatch, error) {
	return d.Watches.Page(ctx, after, limit)
}
