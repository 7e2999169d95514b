package operation

import (
	"context"
	"time"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/internal/calls"
	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/dmi"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/access"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
)

// queueTimeout lets a burst through, and turns callers away from a plugin that is stuck.
const queueTimeout = 2 * time.Second

var errPluginBusy = problem.Overloaded("Too many calls are waiting for the dmi plugin", "NCMP_PLUGIN_MAX_CALLS")

// call makes the plugin's call for a passthrough operation.
func (s *Service) call(ctx context.Context, h *inventory.Handle, r Request) (answer dmi.Answer, err error) {
	plugin, err := s.Plugins.At(h.Plugins.ForData())
	if err != nil {
		return answer, err
	}
	o := r.Operations[0]
	err = s.send(ctx, h, r, func(ctx context.Context) (err error) {
		if o.IsWrite() {
			answer, err = plugin.Write(ctx, &dmiv1.WriteRequest{
				Handle: h.ForPlugin(), Operation: o.Write(), ResourceIdentifier: o.Identifier, Options: o.Options, DataType: o.DataType, Data: o.Data, Accept: r.Accept,
			})
		} else {
			answer, err = plugin.ReadInPieces(ctx, &dmiv1.ReadRequest{Handle: h.ForPlugin(), Resource: o.Resource(), Accept: r.Accept}, nil)
		}
		return err
	})
	return answer, err
}

// send makes one call to a handle's plugin, and never repeats it. Each plugin
// has its own cap on concurrent calls, so that a slow one holds up no other.
func (s *Service) send(ctx context.Context, h *inventory.Handle, r Request, call func(context.Context) error) error {
	limits, done := s.Calls.Use(h.Plugins.ForData())
	defer done()
	owner := budget.Owner{Client: access.From(ctx).Name()}
	slot, err := acquire(ctx, limits.Fixed, owner, queueTimeout)
	if err != nil {
		return err
	}
	defer slot.Release()
	ctx = dmi.WithReceiver(ctx, r.Memory)
	if r.Writes() {
		return s.sendWrite(ctx, limits.Adaptive[calls.Writes()], owner, h, r, call)
	}
	r.Memory.Cost = budget.Times(1)
	return call(ctx)
}

func acquire(ctx context.Context, pluginCalls *budget.Pool, owner budget.Owner, timeout time.Duration) (*budget.Grant, error) {
	if slot, ok := pluginCalls.TryAcquire(owner, 1); ok {
		return slot, nil // without the cost of a timer
	}
	queueing, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	slot, err := pluginCalls.Acquire(queueing, owner, 1)
	if err != nil {
		return nil, errPluginBusy
	}
	return slot, nil
}

// sendWrite waits here for what the plugin can serve. In the plugin's own queue it could time out, and be in doubt.
func (s *Service) sendWrite(ctx context.Context, limiter *calls.Limiter, owner budget.Owner, h *inventory.Handle, r Request, call func(context.Context) error) error {
	queueing, cancel := context.WithTimeout(ctx, s.PluginCalls.Timeout)
	defer cancel()
	slot, err := limiter.Acquire(queueing, owner)
	if err != nil {
		return errPluginBusy
	}
	defer func() { slot.Release(time.Now()) }()

	started := time.Now()
	slot.Begin(started)
	var failure *dmi.Error
	if err = call(ctx); err != nil {
		failure = dmi.AsError(err)
	}
	slot.End(failure, time.Now())
	s.Records.Add(ctx, writeRecord(ctx, r, h, started, calls.WriteCode(failure)))
	return err
}
