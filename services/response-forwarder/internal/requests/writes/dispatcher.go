// Package writes takes writes from the ledger to their plugins, each at most once.
package writes

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/rs/zerolog"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/internal/calls"
	"example.com/ncmp/internal/lease"
	"example.com/ncmp/internal/policy"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/services/response-forwarder/internal/requests/ledger"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

const (
	// pollInterval is how soon a replica notices writes that another has accepted or freed.
	pollInterval = 250 * time.Millisecond
	// shutdownGrace is long, since a write that a shutdown cuts short is unknown.
	shutdownGrace = 10 * time.Second
)

// Config is what a Dispatcher works with.
type Config struct {
	Calls   dmi.Settings
	Leases  lease.Holder
	Ledger  *ledger.Ledger
	Plugins *dmi.Plugins
	Memory  *budget.Pool
	// Policy is nil without an executor.
	Policy  *policy.Executor
	Metrics promauto.Factory
	// Ended is called when there are results to publish.
	Ended func()
}

// Dispatcher sends writes. One loop claims them and records their results, in
// as large groups as have formed, and each call has a goroutine.
type Dispatcher struct {
	Config
	limits  *prometheus.GaugeVec
	wake    service.Signal
	callers sync.WaitGroup

	// Only the loop uses these.
	queues   map[string]*queue
	lastPoll time.Time

	mu    sync.Mutex
	woken map[string]bool // plugins to claim for at the next turn
	open  map[string]*openWrite
	ends  []ledger.WriteEnd
}

type queue struct {
	ledger.WriteQueue
	scheduler *Scheduler
	lastUsed  time.Time
}

// An openWrite is marked as sent, and its result is not recorded yet.
type openWrite struct {
	plugin      string
	permit      Permit
	leasedUntil time.Time
}

// New returns a Dispatcher.
func New(c Config) *Dispatcher {
	return &Dispatcher{
		Config: c, limits: calls.NewLimitGauge(c.Metrics, calls.Writes()), wake: service.NewSignal(),
		queues: map[string]*queue{}, woken: map[string]bool{}, open: map[string]*openWrite{},
	}
}

// Queued says that a plugin may have writes ready.
func (d *Dispatcher) Queued(plugin string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.woken[plugin] = true
	d.wake.Wake()
}

// Run sends writes until ctx ends, and then waits for those that are open.
func (d *Dispatcher) Run(ctx context.Context) {
	defer d.callers.Wait()
	calling, stopCalling := service.WithGrace(ctx, shutdownGrace)
	defer stopCalling()
	recording, stop := service.WithGrace(calling, 2*time.Second)
	defer stop()
	defer context.AfterFunc(ctx, d.wake.Wake)()

	// Apart from the loop, which can wait long for the ledger's lock on writes.
	d.callers.Go(func() { d.Leases.Keep(recording, d.renew) })
	service.Loop(recording, pollInterval, d.wake, func(recording context.Context) error {
		switch err := d.record(recording); {
		case err != nil:
			return err
		case ctx.Err() == nil:
			return d.claim(calling)
		case len(d.openIDs()) == 0:
			stop()
		}
		return nil
	})
}

func (d *Dispatcher) openIDs() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Collect(maps.Keys(d.open))
}

func (d *Dispatcher) renew(ctx context.Context, term lease.Term) error {
	renewed, err := d.Ledger.RenewWrites(ctx, d.openIDs(), term.Until)
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, id := range renewed {
		if write := d.open[id]; write != nil {
			write.leasedUntil = term.Until
		}
	}
	return err
}

func (d *Dispatcher) record(ctx context.Context) error {
	d.mu.Lock()
	ends := slices.Clip(d.ends)
	d.mu.Unlock()
	if len(ends) == 0 {
		return nil
	}
	if err := d.store(ctx, ends); err != nil {
		return err
	}
	d.Ended()
	d.mu.Lock()
	defer d.mu.Unlock()
	d.ends = slices.Clone(d.ends[len(ends):])
	for _, end := range ends {
		write := d.open[end.ID]
		write.permit.Release(time.Now())
		d.woken[write.plugin] = true
		delete(d.open, end.ID)
	}
	return nil
}

// store drops a result that the database rejects, so that it holds no other up. That write's lease then expires.
func (d *Dispatcher) store(ctx context.Context, ends []ledger.WriteEnd) error {
	err := d.Ledger.EndWrites(ctx, ends, time.Now())
	switch half := len(ends) / 2; {
	case !errors.Is(err, sqldb.ErrRejected):
		return err
	case half > 0:
		return errors.Join(d.store(ctx, ends[:half]), d.store(ctx, ends[half:]))
	default:
		zerolog.Ctx(ctx).Error().Err(err).Str("write", ends[0].ID).Msg("cannot record a result; the write will be unknown")
		return nil
	}
}

func (d *Dispatcher) claim(ctx context.Context) error {
	if time.Since(d.lastPoll) >= pollInterval {
		if err := d.poll(ctx); err != nil {
			return err
		}
	}
	d.mu.Lock()
	woken := d.woken
	d.woken = map[string]bool{}
	d.mu.Unlock()
	for plugin := range woken {
		if err := d.claimFor(ctx, plugin); err != nil {
			return err // the next poll finds these plugins again
		}
	}
	return nil
}

func (d *Dispatcher) poll(ctx context.Context) error {
	waiting, err := d.Ledger.PluginsWithWrites(ctx)
	if err != nil {
		return err
	}
	d.lastPoll = time.Now()
	for plugin, q := range d.queues {
		stats := q.scheduler.Advance(d.lastPoll)
		d.limits.WithLabelValues(plugin).Set(float64(stats.Capacity))
		if stats.Used > 0 {
			q.lastUsed = d.lastPoll
		} else if d.lastPoll.Sub(q.lastUsed) > calls.ForgetAfter {
			delete(d.queues, plugin)
			d.limits.DeleteLabelValues(plugin)
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, plugin := range waiting {
		d.woken[plugin] = true
	}
	return nil
}

func (d *Dispatcher) claimFor(ctx context.Context, plugin string) error {
	q := d.queues[plugin]
	if q == nil {
		q = &queue{WriteQueue: ledger.WriteQueue{Plugin: plugin}, scheduler: NewScheduler(d.Calls, d.Memory, d.policyCalls())}
		d.queues[plugin] = q
	}
	term := d.Leases.Next()
	term.Owner, q.lastUsed = uuid.NewString(), term.Now
	stats := q.scheduler.Advance(term.Now)
	if stats.Used >= stats.Capacity {
		return nil
	}
	permits := map[string][]Permit{} // by request
	writes, err := d.Ledger.ClaimWrites(ctx, &q.WriteQueue, stats, term, func(queue []request.ReadyWrites) (counts []int) {
		for i, dealt := range q.scheduler.Deal(queue, time.Now()) {
			id := queue[i].Owner.Request
			permits[id], counts = append(permits[id], dealt...), append(counts, len(dealt))
		}
		return counts
	})
	for _, write := range writes {
		id := write.Request.ID
		d.start(ctx, write, &openWrite{plugin: plugin, permit: permits[id][0], leasedUntil: term.Until})
		permits[id] = permits[id][1:]
	}
	for _, unused := range slices.Concat(slices.Collect(maps.Values(permits))...) {
		unused.Release(time.Now())
	}
	return err
}

func (d *Dispatcher) start(ctx context.Context, write ledger.Write, open *openWrite) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.open[write.ID] = open
	isLeased := func() bool {
		d.mu.Lock()
		defer d.mu.Unlock()
		return time.Now().Before(open.leasedUntil)
	}
	d.callers.Go(func() {
		ctx := service.WithRequestID(write.Request.Trace.Into(ctx), write.Request.ID)
		result, allowed := d.checkPolicy(ctx, write, open)
		started := time.Now()
		if allowed {
			var failure *dmi.Error
			open.permit.Begin(started)
			result, failure = send(ctx, d.Plugins, request.PluginOf(open.plugin), write, isLeased)
			open.permit.End(failure, time.Now())
		}
		finished := time.Now()
		d.mu.Lock()
		defer d.mu.Unlock()
		d.ends = append(d.ends, ledger.WriteEnd{Write: write, Result: result, Started: started, Finished: finished})
		d.wake.Wake()
	})
}
