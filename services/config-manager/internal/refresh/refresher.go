// Package refresh keeps copies current. It finds the devices that need one, notices their changes, and reads them.
package refresh

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/groupcommit"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/services/config-manager/internal/copies"
	"example.com/ncmp/services/config-manager/internal/gateway"
	"example.com/ncmp/services/config-manager/internal/store"
)

const (
	// pollInterval is how soon the leader notices what another replica has stored.
	pollInterval = 250 * time.Millisecond
	dueAtOnce    = 256
	// outagePause keeps a read that NCMP itself could not make or store from being tried again at once.
	outagePause = time.Second
)

// Settings spare the plugins.
type Settings struct {
	// PluginCalls is shared by a plugin's queues, of which each gets half at most.
	PluginCalls int `envconfig:"NCMP_CONFIG_PLUGIN_CALLS" default:"32"`
}

// Refresher reads the copies that are due. One replica runs it at a time.
type Refresher struct {
	Settings
	Store   *store.Store
	Gateway *gateway.Client
	Memory  *budget.Memory
	Reads   *prometheus.CounterVec
	// Wake says that a copy may be due.
	Wake service.Signal
	// Stored is told of each read that has been.
	Stored func(copies.Datastore)
}

type key struct {
	datastore copies.Datastore
	handleID  string
}

// A term is one run of a Refresher.
type term struct {
	*Refresher
	commits *groupcommit.Group[*store.Reading]
	workers sync.WaitGroup

	mu       sync.Mutex
	draining map[store.Queue]bool
	reading  map[key]bool
}

// Run reads until ctx ends.
func (r *Refresher) Run(ctx context.Context) {
	t := &term{Refresher: r, commits: groupcommit.New(dueAtOnce, r.Store.Commit), draining: map[store.Queue]bool{}, reading: map[key]bool{}}
	defer t.workers.Wait()
	t.workers.Go(func() { t.commits.Run(ctx) })
	calls, rescheduled := map[string]*budget.Pool{}, false
	service.Loop(ctx, pollInterval, r.Wake, func(ctx context.Context) error {
		if !rescheduled {
			if err := r.Store.Reschedule(ctx, copies.Now()); err != nil {
				return err
			}
			rescheduled = true
		}
		queues, err := r.Store.DueQueues(ctx, copies.Now())
		for _, q := range queues {
			if calls[q.Plugin] == nil {
				calls[q.Plugin] = budget.NewPool(int64(r.PluginCalls))
			}
			pool := calls[q.Plugin]
			once(t, t.draining, q, func() { t.drain(ctx, q, pool) })
		}
		return err
	})
}

// once starts work, unless that for the same key is under way.
func once[K comparable](t *term, underWay map[K]bool, k K, work func()) (started bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if underWay[k] {
		return false
	}
	underWay[k] = true
	t.workers.Go(func() {
		work()
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(underWay, k)
	})
	return true
}

// drain starts the reads of a queue, as calls to its plugin come free.
func (t *term) drain(ctx context.Context, q store.Queue, calls *budget.Pool) {
	for more := true; more; {
		// Taken before the query, which shows as due what is stored meanwhile.
		t.mu.Lock()
		underWay := maps.Clone(t.reading)
		t.mu.Unlock()
		due, _ := t.Store.Due(ctx, q, copies.Now(), dueAtOnce+t.PluginCalls) // Run reports an outage
		more = false
		for _, c := range due {
			k := key{c.Datastore, c.HandleID}
			if underWay[k] {
				continue
			}
			call, err := calls.Acquire(ctx, budget.Owner{Request: string(q.Priority)}, 1)
			if err != nil {
				return
			}
			if more = true; !once(t, t.reading, k, func() {
				defer call.Release()
				t.refresh(ctx, c)
			}) {
				call.Release()
			}
		}
	}
}

func (t *term) refresh(ctx context.Context, c copies.Copy) {
	memory := t.Memory.NewBuffer(budget.Owner{Request: c.Plugin})
	memory.Cost = budget.Times(answerCopies)
	reading, err := t.read(ctx, c, memory)
	if err == nil {
		err = t.commits.Do(ctx, reading)
	}
	memory.Release()
	outcome := "unchanged"
	switch {
	case err != nil:
		zerolog.Ctx(ctx).Debug().Err(err).Str("handle", c.HandleID).Msg("a read is postponed")
		t.Reads.WithLabelValues("postponed").Inc()
		backoff.Sleep(ctx, outagePause)
		return
	case reading.Failure != "":
		if outcome = "failed"; c.Failures == 0 {
			zerolog.Ctx(ctx).Warn().Str("handle", c.HandleID).Str("reason", reading.Failure).Msg("cannot read a device; its last copy stays")
		}
	case reading.Changed:
		outcome = "changed"
	}
	t.Reads.WithLabelValues(outcome).Inc()
	t.Stored(c.Datastore)
}
