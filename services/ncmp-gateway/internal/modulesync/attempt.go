package modulesync

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/sqldb"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
)

// devicesPerAttempt must all fail before the handles of a tag are LOCKED.
const devicesPerAttempt = 3

// attempt fails only with the store. A plugin's failure is a result.
func (s *Syncer) attempt(ctx context.Context, job inventory.SyncJob) (result inventory.SyncResult, unreachable bool, err error) {
	// This stands only if the handles were removed, and their job with them.
	err = errors.New("no cm handle is left to ask")
	result.Job = job
	for _, h := range s.store.HandlesToAsk(job, devicesPerAttempt) {
		if result.Set, result.Sources, err = s.fetch(ctx, job, h); err == nil || errors.Is(err, sqldb.ErrUnavailable) {
			return result, false, err
		}
		result.LastHandle = h.ID
		if unreachable = dmi.AsError(err).Kind == dmi.Unreachable; unreachable {
			break
		}
	}
	zerolog.Ctx(ctx).Warn().Err(err).Str("plugin", job.Plugin).Str("tag", job.Tag).Str("handle", result.LastHandle).Msg("module sync failed")
	result.Failure, result.RetryAt = err.Error(), time.Now().Add(s.retry.Delay(job.Attempts+1))
	if failure, ok := errors.AsType[*dmi.Error](err); ok {
		result.Failure = failure.Summary()
	}
	if unreachable {
		result.RetryAt = time.Now() // the plugin's lane sets the pace
	}
	return result, unreachable, nil
}

func (s *Syncer) fetch(ctx context.Context, job inventory.SyncJob, h *inventory.Handle) (set inventory.ModuleSet, sources map[string]string, err error) {
	client, err := s.plugins.At(h.Plugins.ForModel())
	if err != nil {
		return set, nil, err
	}
	device := h.ForPlugin()
	device.ModuleSetTag = job.Tag // in an upgrade, the tag to come
	listed, err := client.ListModules(ctx, device)
	if err != nil {
		return set, nil, err
	}
	modules := make([]inventory.Module, len(listed))
	for i, m := range listed {
		modules[i] = inventory.Module{Name: m.GetName(), Revision: m.GetRevision(), Namespace: m.GetNamespace()}
	}
	if set, err = inventory.NewModuleSet(modules); err != nil {
		return set, nil, err
	}
	missing := set.Modules()
	if !job.Refresh {
		missing, err = s.store.MissingSources(ctx, set)
	}
	if err != nil || len(missing) == 0 {
		return set, nil, err
	}
	wanted := make([]*dmiv1.Module, len(missing))
	for i, m := range missing {
		wanted[i] = &dmiv1.Module{Name: m.Name, Revision: m.Revision}
	}
	fetched, err := client.ModuleSources(ctx, device, wanted)
	sources = make(map[string]string, len(fetched))
	for _, source := range fetched {
		sources[inventory.Module{Name: source.GetName(), Revision: source.GetRevision()}.Key()] = source.GetYang()
	}
	if err != nil {
		return set, nil, err
	}
	for _, m := range missing {
		if _, given := sources[m.Key()]; !given {
			return set, nil, fmt.Errorf("the dmi plugin lists the module %.100s@%.20s, but did not give its text", m.Name, m.Revision)
		}
	}
	return set, sources, nil
}
