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

// call makes one call to a handle's plugin, and never repeats it. Each plugin
// has its own cap on concurrent calls, so that a slow one holds up no other.
func (s *Service) call(ctx context.Context, h *inventory.Handle, r Request) (dmi.Answer, error) {
	limits, done := s.Calls.Use(h.Plugins.ForData())
	defer done()
	owner := budget.Owner{Client: access.From(ctx).Name()}
	queueing, cancel := context.WithTimeout(ctx, queueTimeout)
	defer cancel()
	slot, err := limits.Fixed.Acquire(queueing, owner, 1)
	if err != nil {
		return dmi.Answer{}, errPluginBusy
	}
	defer slot.Release()

	plugin, err := s.Plugins.At(h.Plugins.ForData())
	if err != nil {
		return dmi.Answer{}, err
	}
	ctx = dmi.WithReceiver(ctx, r.Memory)
	if r.Writes() {
		return s.write(ctx, plugin, limits.Adaptive[calls.Writes()], owner, h, r)
	}
	r.Memory.Cost = budget.Times(1)
	return plugin.ReadInPieces(ctx, &dmiv1.ReadRequest{Handle: h.ForPlugin(), Resource: r.Operations[0].Resource(), Accept: r.Accept}, nil)
}

// write waits here for what the plugin can serve. In the plugin's own queue it could time out, and be in doubt.
func (s *Service) write(ctx context.Context, plugin dmi.Client, limiter *calls.Limiter, owner budget.Owner, h *inventory.Handle, r Request) (dmi.Answer, error) {
	queueing, cancel := context.WithTimeout(ctx, s.PluginCalls.Timeout)
	defer cancel()
	slot, err := limiter.Acquire(queueing, owner)
	if err != nil {
		return dmi.Answer{}, errPluginBusy
	}
	defer func() { slot.Release(time.Now()) }()

	o, started := r.Operations[0], time.Now()
	slot.Begin(started)
	answer, err := plugin.Write(ctx, &dmiv1.WriteRequest{
		Handle: h.ForPlugin(), Operation: o.Write(), ResourceIdentifier: o.Identifier, Options: o.Options, DataType: o.DataType, Data: o.Data, Accept: r.Accept,
	})
	var failure *dmi.Error
	if err != nil {
		failure = dmi.AsError(err)
	}
	slot.End(failure, time.Now())
	s.Records.Add(ctx, writeRecord(ctx, r, h, started, failure))
	return answer, err
}
