// Package modulesync takes handles from ADVISED to READY, by asking their plugins for their YANG modules.
package modulesync

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"example.com/ncmp/internal/lease"
	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/groupcommit"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
)

const (
	// pollInterval is how soon retries, and jobs that another replica left, are noticed.
	pollInterval = 250 * time.Millisecond
	// resultsAtOnce share a transaction. As many may wait for one, per plugin, without holding a call up.
	resultsAtOnce = 500
)

// Settings shape module sync.
type Settings struct {
	Calls      int           `envconfig:"NCMP_SYNC_CALLS" default:"64"`
	MaxBackoff time.Duration `envconfig:"NCMP_SYNC_MAX_BACKOFF" default:"1m"`
}

// Syncer claims jobs in one loop, which never waits for a plugin, and gives each a goroutine.
type Syncer struct {
	calls   int
	retry   backoff.Policy
	leases  lease.Holder
	store   *inventory.Store
	plugins *dmi.Plugins

	wake    service.Signal
	results *groupcommit.Group[inventory.SyncResult]
	workers sync.WaitGroup

	mu    sync.Mutex
	lanes map[string]*lane
}

// A lane is the work on one plugin.
type lane struct {
	running map[inventory.SyncJob]bool
	// answered counts the running jobs that only wait to be stored.
	answered int
	// While the plugin cannot be reached, one job at a time probes it, ever more rarely.
	outages     int
	pausedUntil time.Time
}

// New returns a Syncer.
func New(s Settings, leases lease.Settings, store *inventory.Store, plugins *dmi.Plugins) *Syncer {
	return &Syncer{
		calls: s.Calls, retry: backoff.Policy{Min: 500 * time.Millisecond, Max: s.MaxBackoff}, store: store, plugins: plugins,
		leases: leases.Standard(), wake: store.Watch(), results: groupcommit.New(resultsAtOnce, store.FinishSyncJobs), lanes: map[string]*lane{},
	}
}

// Run syncs until ctx ends, and then hands its unfinished jobs to the other replicas.
func (s *Syncer) Run(ctx context.Context) {
	working, stopped := context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer stopped()
		s.workers.Go(func() { s.results.Run(ctx) })
		service.Loop(ctx, pollInterval, s.wake, s.turn)
		s.workers.Wait()
	}()
	s.leases.Keep(working, func(ctx context.Context, term lease.Term) error {
		return s.store.RenewSyncJobs(ctx, s.running(), term.Until)
	})
}

func (s *Syncer) turn(ctx context.Context) error {
	now := time.Now()
	plugins, err := s.store.PluginsToSync(ctx, now)
	if err != nil {
		return err
	}
	for _, plugin := range plugins {
		room := s.room(plugin, now)
		if room <= 0 {
			continue
		}
		jobs, err := s.store.ClaimSyncJobs(ctx, plugin, room, now, s.leases.Next().Until)
		if err != nil {
			return err
		}
		for _, job := range jobs {
			s.begin(job)
			s.workers.Go(func() { s.work(ctx, job) })
		}
	}
	return nil
}

func (s *Syncer) work(ctx context.Context, job inventory.SyncJob) {
	result, unreachable, err := s.attempt(ctx, job)
	// A result with YANG text keeps its place, which bounds the text in memory.
	answered := err == nil && result.Failure == "" && len(result.Sources) == 0
	if answered {
		s.noteAnswer(job)
	}
	if err == nil && ctx.Err() == nil {
		err = s.save(ctx, result)
	}
	if ctx.Err() != nil {
		return
	}
	if err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("cannot store a module sync; it will be repeated")
	}
	s.end(job, answered, unreachable)
	s.wake.Wake()
}

// save turns a result that the database rejects into a failed sync, which an operator can see.
func (s *Syncer) save(ctx context.Context, result inventory.SyncResult) error {
	err := s.results.Do(ctx, result)
	if errors.Is(err, sqldb.ErrRejected) {
		// The fault may lie with another result of the same transaction.
		err = s.store.FinishSyncJobs(ctx, []inventory.SyncResult{result})
	}
	if errors.Is(err, sqldb.ErrRejected) {
		zerolog.Ctx(ctx).Warn().Err(err).Str("plugin", result.Job.Plugin).Str("tag", result.Job.Tag).Msg("module sync failed")
		err = s.results.Do(ctx, inventory.SyncResult{
			Job: result.Job, Failure: "the database cannot store the plugin's answer", RetryAt: time.Now().Add(s.retry.Delay(result.Job.Attempts + 1)),
		})
	}
	return err
}

func (s *Syncer) running() (jobs []inventory.SyncJob) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.lanes {
		jobs = slices.AppendSeq(jobs, maps.Keys(l.running))
	}
	return jobs
}

func (s *Syncer) room(plugin string, now time.Time) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch l := s.lanes[plugin]; {
	case l == nil:
		return s.calls
	case l.outages == 0:
		return s.calls - len(l.running) + min(l.answered, resultsAtOnce)
	case now.Before(l.pausedUntil):
		return 0
	default:
		return 1 - len(l.running)
	}
}

func (s *Syncer) begin(job inventory.SyncJob) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lanes[job.Plugin] == nil {
		s.lanes[job.Plugin] = &lane{running: map[inventory.SyncJob]bool{}}
	}
	s.lanes[job.Plugin].running[job] = true
}

func (s *Syncer) noteAnswer(job inventory.SyncJob) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lanes[job.Plugin].answered++
	s.wake.Wake()
}

func (s *Syncer) end(job inventory.SyncJob, answered, unreachable bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.lanes[job.Plugin]
	if delete(l.running, job); answered {
		l.answered--
	}
	switch now := time.Now(); {
	case !unreachable && len(l.running) == 0:
		delete(s.lanes, job.Plugin)
	case !unreachable:
		l.outages = 0
	case now.After(l.pausedUntil):
		l.outages++
		// A probe is cheap, and a plugin that is back should not wait long.
		l.pausedUntil = now.Add(min(s.retry.Delay(l.outages), 5*time.Second))
	}
}
