package driver

import (
	"cmp"
	"context"
	"time"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/plugin"
	"example.com/ncmp/services/dmi-plugin-stub/internal/device"
)

// ApplySubscription implements plugin.BulkSubscriber. It behaves as the worst of the devices does, since a reply covers them all.
func (d Driver) ApplySubscription(ctx context.Context, request plugin.Subscription) error {
	ids := make([]string, len(request.Devices))
	for i, named := range request.Devices {
		ids[i] = named.ID
	}
	devices, err := d.Fleet.Devices(ctx, ids...)
	if err != nil {
		return err
	}
	var worst device.Behaviour
	for _, each := range devices {
		behaviour := each.Behaviour.On(device.SubscriptionCalls)
		if behaviour.Silent {
			return plugin.ErrNoReply
		}
		worst.FailStatus, worst.Delay = cmp.Or(worst.FailStatus, behaviour.FailStatus), max(worst.Delay, behaviour.Delay)
		worst.Unreachable = worst.Unreachable || behaviour.Unreachable
	}
	// The delay holds up later requests too, as they must be applied in order.
	if worst.Delay > 0 && !backoff.Sleep(ctx, time.Until(request.Sent.Add(time.Duration(worst.Delay)))) {
		return ctx.Err()
	}
	if err := worst.Failure(); err != nil {
		return err
	}
	return d.Watches.Apply(ctx, request)
}
