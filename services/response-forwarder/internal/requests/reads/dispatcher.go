// Package reads takes chunks of reads from the ledger's queue to their plugins.
// A plugin either publishes the results itself or, failing that, is asked by plain calls.
package reads

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/rs/zerolog"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/internal/calls"
	"example.com/ncmp/internal/lease"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/services/response-forwarder/internal/requests/ledger"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

// pollInterval is how soon a replica notices work that another has left.
const pollInterval = 250 * time.Millisecond

// Settings shape dispatch.
type Settings struct {
	MaxUnanswered int `envconfig:"NCMP_PLUGIN_MAX_UNANSWERED" default:"10000"`
	// PlainCalls lists plugin URLs, or is "all".
	PlainCalls []string `envconfig:"NCMP_PLAIN_CALLS"`
}

// Validate refuses an entry that could match no plugin.
func (s Settings) Validate() error {
	for _, entry := range s.PlainCalls {
		if _, err := dmi.ParseURL(entry); err != nil && entry != "all" {
			return fmt.Errorf(`NCMP_PLAIN_CALLS takes "all" or plugin URLs; as to %q, %w`, entry, err)
		}
	}
	return nil
}

// ChunkSize is small enough for a request to fit in its share of a plugin.
func (s Settings) ChunkSize() int {
	return max(1, min(500, s.MaxUnanswered/4))
}

// WantsPlainCalls tells whether a plugin is to get no async reads.
func (s Settings) WantsPlainCalls(plugin string) bool {
	return slices.Contains(s.PlainCalls, "all") || slices.Contains(s.PlainCalls, plugin)
}

// Config is what a Dispatcher works with.
type Config struct {
	Settings  Settings
	Calls     dmi.Settings
	Leases    lease.Holder
	Ledger    *ledger.Ledger
	Plugins   *dmi.Plugins
	Memory    *budget.Memory
	Metrics   promauto.Factory
	Publisher Publisher
	// Backpressure is that of settling. The plain calls of bulk requests wait for it.
	Backpressure *budget.Backpressure
}

// Publisher puts results on the result topic, as results.Publisher does.
type Publisher interface {
	Data(ctx context.Context, r *request.Request, position int, answer dmi.Answer) error
	Fail(ctx context.Context, r *request.Request, positions []int, failure request.Result) error
}

// Dispatcher claims chunks of reads in loops that never wait for a plugin, and
// gives each a goroutine. The cap on unanswered targets bounds those.
type Dispatcher struct {
	Config
	limits     *calls.Plugins
	processors *budget.Processors
	leases     *leases
	running    running
	workers    sync.WaitGroup
	lastPoll   time.Time
	bypassed   chan ledger.Work
	// Each has a loop of its own, so that a small request waits for no large one's claims to other plugins.
	small, bulk *claimQueue

	mu         sync.Mutex
	quotas     map[string]*bypassQuota
	backlogged map[string]bool // plugins that are full, with chunks still queued
}

// New returns a Dispatcher.
func New(c Config) *Dispatcher {
	return &Dispatcher{
		Config: c, limits: calls.NewPlugins(c.Calls, c.Metrics, calls.BatchReads(), calls.SingleReads()), processors: budget.NewProcessors(),
		leases: newLeases(c.Leases, c.Ledger), running: running{jobs: map[string]map[*job]context.CancelCauseFunc{}},
		small: newClaimQueue(), bulk: newClaimQueue(),
		bypassed: make(chan ledger.Work, 256), quotas: map[string]*bypassQuota{},
		backlogged: map[string]bool{},
	}
}

// Queued says that a plugin has new chunks queued, and whether their request is small.
func (d *Dispatcher) Queued(plugin string, small bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.quotas, plugin)
	if small {
		d.small.add(plugin)
	} else {
		d.bulk.add(plugin)
	}
}

// Answered says that plugins may have free capacity again.
func (d *Dispatcher) Answered(plugins ...string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, plugin := range plugins {
		if d.backlogged[plugin] {
			d.bulk.add(plugin)
		}
	}
}

// Run dispatches until ctx ends, and then hands its unfinished chunks to the other replicas.
func (d *Dispatcher) Run(ctx context.Context) {
	keeping, stopKeeping := context.WithCancel(context.WithoutCancel(ctx))
	var keeper sync.WaitGroup
	keeper.Go(func() { d.leases.keep(keeping) })
	keeper.Go(func() { d.limits.Run(keeping) })

	// Most calls end within this, and then need not be made again.
	working, stopWorking := service.WithGrace(ctx, 2*time.Second)
	defer stopWorking()
	d.workers.Go(func() {
		for {
			select {
			case work := <-d.bypassed:
				d.start(working, []ledger.Work{work})
			case <-ctx.Done():
				return
			}
		}
	})
	d.workers.Go(func() {
		service.Loop(ctx, time.Hour, d.small.wake, func(context.Context) error { return d.claim(working, d.small) })
	})
	service.Loop(ctx, pollInterval, d.bulk.wake, func(context.Context) error { return d.turn(working) })

	d.workers.Wait()
	stopKeeping()
	keeper.Wait()
}

func (d *Dispatcher) turn(ctx context.Context) error {
	if time.Since(d.lastPoll) >= pollInterval {
		if err := d.poll(ctx); err != nil {
			return err
		}
		d.lastPoll = time.Now()
	}
	return d.claim(ctx, d.bulk)
}

func (d *Dispatcher) claim(ctx context.Context, queue *claimQueue) error {
	plugin, found := queue.next()
	if !found {
		return nil
	}
	work, free, more, err := d.Ledger.Claim(ctx, plugin, d.Settings.MaxUnanswered, d.leases.Next())
	if err != nil {
		return err // the next poll finds the plugin again
	}
	d.start(ctx, work)
	d.mu.Lock()
	if more {
		d.backlogged[plugin] = true
		delete(d.quotas, plugin)
	} else {
		delete(d.backlogged, plugin)
		d.quotas[plugin] = &bypassQuota{granted: free / bypassDivisor, left: free / bypassDivisor, seen: time.Now()}
	}
	d.mu.Unlock()
	if more && len(work) > 0 {
		d.bulk.add(plugin)
	}
	return nil
}

func (d *Dispatcher) poll(ctx context.Context) error {
	waiting, err := d.Ledger.WaitingPlugins(ctx)
	if err != nil {
		return err
	}
	d.mu.Lock()
	maps.DeleteFunc(d.quotas, func(_ string, a *bypassQuota) bool { return time.Since(a.seen) > bypassLife })
	for _, plugin := range waiting {
		d.bulk.add(plugin)
	}
	d.mu.Unlock()

	cancelled, err := d.Ledger.Cancelled(ctx, d.running.requestIDs())
	if err != nil {
		return err
	}
	d.running.cancel(cancelled)

	due, err := d.Ledger.Due(ctx, time.Now())
	for more := due.Calling; more && err == nil; {
		var orphans []ledger.Work
		if orphans, err = d.Ledger.TakeOver(ctx, d.leases.Next()); len(orphans) > 0 {
			zerolog.Ctx(ctx).Info().Int("chunks", len(orphans)).Msg("taking over")
		}
		d.start(ctx, orphans)
		more = len(orphans) > 0
	}
	return err
}

func (d *Dispatcher) start(ctx context.Context, chunks []ledger.Work) {
	for _, work := range chunks {
		// After a database outage a replica can take over from itself.
		if d.leases.hold(work) {
			d.workers.Go(func() { d.work(ctx, work) })
		}
	}
}

func (d *Dispatcher) work(ctx context.Context, work ledger.Work) {
	work, err := d.Ledger.Complete(ctx, work)
	if err == nil && len(work.Open) == 0 {
		d.leases.drop(work.ChunkID)
		return
	}
	var due time.Time
	if err == nil {
		limits, done := d.limits.Use(work.Plugin)
		defer done()
		ctx = service.WithRequestID(work.Request.Trace.Into(ctx), work.Request.ID)
		due, err = (&job{Work: work, Config: &d.Config, limits: limits, processors: d.processors}).run(ctx, &d.running)
	}
	if err == nil {
		d.leases.finish(work, due)
	} else if ctx.Err() == nil {
		zerolog.Ctx(ctx).Error().Err(err).Msg("cannot read a chunk or publish its results; it will be sent again")
		d.leases.drop(work.ChunkID)
	}
}
