package operation

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/dmi"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
)

// queueTimeout lets a burst through, and turns callers away from a plugin that is stuck.
const queueTimeout = 2 * time.Second

// call makes one call to a handle's plugin, and never repeats it. Each plugin
// has its own cap on concurrent calls, so that a slow one holds up no other.
func (s *Service) call(ctx context.Context, h *inventory.Handle, r Request) (answer dmi.Answer, err error) {
	entry, _ := s.slots.LoadOrStore(h.Plugins.ForData(), semaphore.NewWeighted(int64(s.PluginCalls.MaxCalls)))
	slots := entry.(*semaphore.Weighted)
	queueing, cancel := context.WithTimeout(ctx, queueTimeout)
	defer cancel()
	if slots.Acquire(queueing, 1) != nil {
		return answer, problem.Overloaded("Too many calls are waiting for the dmi plugin", "NCMP_PLUGIN_MAX_CALLS")
	}
	defer slots.Release(1)

	plugin, err := s.Plugins.At(h.Plugins.ForData())
	switch o := r.Operations[0]; {
	case err != nil:
	case o.IsWrite():
		answer, err = plugin.Write(ctx, &dmiv1.WriteRequest{
			Handle: h.ForPlugin(), Operation: o.Write(), ResourceIdentifier: o.Identifier, Options: o.Options,
			DataType: o.DataType, Data: o.Data, Accept: r.Accept,
		})
	default:
		answer, err = plugin.Read(ctx, &dmiv1.ReadRequest{Handle: h.ForPlugin(), Resource: o.Resource(), Accept: r.Accept})
	}
	if err != nil {
		return dmi.Answer{}, dmi.AsError(err)
	}
	return answer, nil
}
