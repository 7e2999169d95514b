// Package writes takes writes from the ledger to their plugins, each at most once.
package writes

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"example.com/ncmp/internal/lease"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/services/response-forwarder/internal/requests/ledger"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

const (
	// pollInterval is how soon a replica notices writes that another has accepted or freed.
	pollInterval = 250 * time.Millisecond
	// writeGrace is long, since a write that a shutdown cuts short is unknown.
	writeGrace = 10 * time.Second
)

// Dispatcher sends writes. One loop claims them and records their ends, in as
// large groups as have formed, and each call has a goroutine.
type Dispatcher struct {
	calls   dmi.Settings
	holder  lease.Holder
	ledger  *ledger.Ledger
	plugins *dmi.Plugins
	ended   func()

	wake              service.Signal
	lines             map[string]*ledger.WriteLine
	out               map[string]*ledger.WriteLine // by the id of each write whose end is not recorded
	lastPoll, renewed time.Time

	mu    sync.Mutex
	woken map[string]bool
	ends  []ledger.WriteEnd
}

// New returns a Dispatcher, which calls ended when there are results to publish.
func New(calls dmi.Settings, holder lease.Holder, l *ledger.Ledger, plugins *dmi.Plugins, ended func()) *Dispatcher {
	return &Dispatcher{
		calls: calls, holder: holder, ledger: l, plugins: plugins, ended: ended, wake: service.NewSignal(),
		lines: map[string]*ledger.WriteLine{}, out: map[string]*ledger.WriteLine{}, woken: map[string]bool{},
	}
}

// Queued says that a plugin may have writes ready.
func (w *Dispatcher) Queued(plugin string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.woken[plugin] = true
	w.wake.Wake()
}

// Run sends writes until ctx ends, and then waits for those that are out.
func (w *Dispatcher) Run(ctx context.Context) {
	calling, stopCalling := service.WithGrace(ctx, writeGrace)
	defer stopCalling()
	recording, stop := service.WithGrace(calling, 2*time.Second)
	defer stop()
	defer context.AfterFunc(ctx, w.wake.Wake)()

	service.Loop(recording, pollInterval, w.wake, func(recording context.Context) error {
		if ctx.Err() != nil && len(w.out) == 0 {
			stop()
			return nil
		}
		if err := w.record(recording); err != nil {
			return err
		}
		if err := w.renew(recording); err != nil || ctx.Err() != nil {
			return err
		}
		return w.claim(calling)
	})
}

func (w *Dispatcher) record(ctx context.Context) error {
	w.mu.Lock()
	ends := slices.Clip(w.ends)
	w.mu.Unlock()
	if len(ends) == 0 {
		return nil
	}
	if err := w.ledger.EndWrites(ctx, ends, time.Now()); err != nil {
		return err
	}
	w.ended()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ends = slices.Clone(w.ends[len(ends):])
	for _, end := range ends {
		line := w.out[end.ID]
		line.Load.Add(end.Request.ID, -1, end.BodyBytes)
		w.woken[line.Plugin] = true
		delete(w.out, end.ID)
	}
	w.wake.Wake()
	return nil
}

func (w *Dispatcher) renew(ctx context.Context) error {
	now := time.Now()
	if now.Sub(w.renewed) < w.holder.RenewEvery {
		return nil
	}
	if len(w.out) > 0 {
		if err := w.ledger.RenewWrites(ctx, slices.Collect(maps.Keys(w.out)), now.Add(w.holder.Duration)); err != nil {
			return err
		}
	}
	w.renewed = now
	return nil
}

func (w *Dispatcher) claim(ctx context.Context) error {
	w.mu.Lock()
	woken := w.woken
	w.woken = map[string]bool{}
	w.mu.Unlock()
	if time.Since(w.lastPoll) >= pollInterval {
		waiting, err := w.ledger.PluginsWithWrites(ctx)
		if err != nil {
			return err
		}
		for _, plugin := range waiting {
			woken[plugin] = true
		}
		maps.DeleteFunc(w.lines, func(plugin string, line *ledger.WriteLine) bool { return !woken[plugin] && line.Load.Requests() == 0 })
		w.lastPoll = time.Now()
	}
	for plugin := range woken {
		if err := w.claimFor(ctx, plugin); err != nil {
			return err // the next poll finds these plugins again
		}
	}
	return nil
}

func (w *Dispatcher) claimFor(ctx context.Context, plugin string) error {
	line := w.lines[plugin]
	if line == nil {
		line = &ledger.WriteLine{Plugin: plugin, Load: request.NewWriteLoad(w.calls.MaxCalls)}
		w.lines[plugin] = line
	}
	if line.Load.Room() == 0 {
		return nil
	}
	term := w.holder.Next()
	term.Owner = uuid.NewString()
	writes, err := w.ledger.ClaimWrites(ctx, line, term)
	for _, write := range writes {
		line.Load.Add(write.Request.ID, 1, write.BodyBytes)
		w.out[write.ID] = line
		go func() {
			result := sendWrite(service.WithRequestID(write.Request.Trace.Into(ctx), write.Request.ID), w.plugins, plugin, write, term.Until)
			w.mu.Lock()
			defer w.mu.Unlock()
			w.ends = append(w.ends, ledger.WriteEnd{Write: write, Result: result})
			w.wake.Wake()
		}()
	}
	return err
}
