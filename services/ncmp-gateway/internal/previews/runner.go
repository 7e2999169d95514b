// Package previews runs and stores previews. A preview.Program says what each kind of preview does.
package previews

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/rs/zerolog"

	"example.com/ncmp/internal/lease"
	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/preview"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/settings"
	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/pkg/trace"
)

const (
	// renewInterval is how soon a run notices that it was stopped.
	renewInterval = 500 * time.Millisecond
	purgeInterval = 10 * time.Minute
)

// Settings bound previews.
type Settings struct {
	MaxRuns     int            `envconfig:"NCMP_PREVIEW_MAX_RUNS" default:"4"`
	Timeout     time.Duration  `envconfig:"NCMP_PREVIEW_TIMEOUT" default:"15m"`
	Retention   time.Duration  `envconfig:"NCMP_PREVIEW_RETENTION" default:"24h"`
	StoredBytes settings.Bytes `envconfig:"NCMP_PREVIEW_STORED_BYTES" default:"1GiB"`
	Lease       time.Duration  `envconfig:"NCMP_PREVIEW_LEASE" zero:"allowed"`
}

// Validate refuses a lease that would run out between two renewals.
func (s Settings) Validate() error {
	if s.Lease != 0 && s.Lease < 4*renewInterval {
		return fmt.Errorf("NCMP_PREVIEW_LEASE must be at least %s", 4*renewInterval)
	}
	return nil
}

// Runner runs the previews that are started on this replica. Run must be running.
type Runner struct {
	Store
	settings Settings
	leases   lease.Holder
	programs map[string]preview.Program
	finished service.Signal

	mu       sync.Mutex
	stopping bool
	cancels  map[string]context.CancelCauseFunc
	runs     sync.WaitGroup
}

// NewRunner takes a Program for each of preview.Programs.
func NewRunner(store Store, s Settings, leases lease.Settings, programs map[string]preview.Program) *Runner {
	holder := leases.Strict()
	holder.Duration, holder.RenewEvery = cmp.Or(s.Lease, holder.Duration), renewInterval
	return &Runner{Store: store, settings: s, leases: holder, programs: programs, finished: service.NewSignal(), cancels: map[string]context.CancelCauseFunc{}}
}

// An ending is why a run was cut short.
type ending struct {
	state   State
	failure string
}

func (e ending) Error() string {
	return string(e.state)
}

// Run purges until ctx ends, and then fails the previews that still run.
func (r *Runner) Run(ctx context.Context) {
	service.Loop(ctx, purgeInterval, r.finished, func(ctx context.Context) error {
		removed, err := r.purge(ctx, int64(r.settings.StoredBytes))
		if removed > 0 && err == nil {
			r.finished.Wake() // there may be more
		}
		return err
	})
	r.mu.Lock()
	r.stopping = true
	for _, cancel := range r.cancels {
		cancel(ending{RuntimeFailed, "The gateway replica that ran it was shut down."})
	}
	r.mu.Unlock()
	r.runs.Wait()
}

// Start returns a preview's id once it is stored. It then runs on its own.
func (r *Runner) Start(ctx context.Context, scope Scope, request Request) (string, error) {
	id, err := uuid.NewV7()
	if err != nil {
		return "", err
	}
	now := time.Now()
	p := Preview{ID: id.String(), Namespace: scope.Namespace, Program: request.program(), Submitted: now.UnixMilli()}
	running, release, err := r.admit(ctx, p.ID)
	if err != nil {
		return "", err
	}
	if err := r.add(ctx, p, scope.Owner, request.Body, r.leases.Next().Until, now.Add(r.settings.Retention)); err != nil {
		release()
		r.runs.Done()
		return "", err
	}
	go func() {
		defer r.runs.Done()
		r.supervise(running, p.ID, request, release)
	}()
	return p.ID, nil
}

// admit counts a run against NCMP_PREVIEW_MAX_RUNS. Its context keeps the request's values, and outlives it.
func (r *Runner) admit(ctx context.Context, id string) (running context.Context, release func(), err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopping {
		return nil, nil, problem.Unavailable("The gateway is shutting down", "Send the request again.")
	}
	if len(r.cancels) >= r.settings.MaxRuns {
		return nil, nil, problem.Overloaded("Too many previews are running", "NCMP_PREVIEW_MAX_RUNS")
	}
	running, r.cancels[id] = context.WithCancelCause(context.WithoutCancel(ctx))
	r.runs.Add(1)
	return running, func() {
		r.cancel(id, nil)
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.cancels, id)
	}, nil
}

func (r *Runner) cancel(id string, cause error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if cancel := r.cancels[id]; cancel != nil {
		cancel(cause)
	}
}

func (r *Runner) supervise(ctx context.Context, id string, request Request, release func()) {
	// The lease is held until the trace is stored.
	storing, stored := service.WithGrace(ctx, r.leases.Duration)
	var renewer sync.WaitGroup
	defer renewer.Wait()
	defer stored()
	renewer.Go(func() {
		r.leases.Keep(storing, func(ctx context.Context, term lease.Term) error {
			wanted, err := r.renew(ctx, id, term.Until)
			if err == nil && !wanted {
				r.cancel(id, ending{state: Killed})
			}
			return err
		})
	})

	ctx, recorder := trace.Start(ctx, request.maxRecords())
	end := endingOf(ctx, r.execute(ctx, id, request, recorder))
	if end.state == Completed {
		recorder.Infof("ended as %s", end.state)
	} else {
		recorder.Warnf("%s", strings.TrimSpace("ended as "+string(end.state)+". "+end.failure))
	}
	// Before the state shows, so that a client that has seen the end can start another.
	release()
	for failures := 1; ; failures++ {
		err := r.finish(storing, id, end.state, strings.ReplaceAll(end.failure, "\x00", ""), recorder.Trace())
		if err == nil {
			r.finished.Wake()
			return
		}
		if errors.Is(err, sqldb.ErrRejected) || r.isStopping() || !backoff.Outage().Wait(storing, failures) {
			zerolog.Ctx(ctx).Warn().Err(err).Str("preview", id).Msg("cannot store a preview's end")
			return
		}
	}
}

func (r *Runner) isStopping() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.stopping
}

func (r *Runner) execute(ctx context.Context, id string, request Request, recorder *trace.Recorder) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	timeout, err := request.check(r.settings.Timeout)
	if err != nil {
		return err
	}
	// A timer and no deadline, which gRPC would pass on for the other side to reach first.
	defer time.AfterFunc(timeout, func() { r.cancel(id, ending{KilledByTimer, fmt.Sprintf("It ran for %s.", timeout)}) }).Stop()
	run, err := preview.Deploy(recorder, request.Preview.Program, request.Config.Input, request.Config.App, request.Preview.Args)
	if err != nil {
		return err
	}
	run.ID = id
	recorder.Infof("%s runs %s", run.Program.ID, strings.Join(run.Shown(), ", "))
	return r.programs[run.Program.ID](ctx, run)
}

func endingOf(ctx context.Context, err error) ending {
	if cut, ok := errors.AsType[ending](context.Cause(ctx)); ok && err != nil {
		return cut
	}
	if fault, ok := errors.AsType[preview.Fault](err); ok {
		return ending{DeployFailed, string(fault)}
	}
	if outage, ok := errors.AsType[preview.Outage](err); ok {
		return ending{RuntimeFailed, string(outage)}
	}
	switch {
	case err == nil:
		return ending{state: Completed}
	case errors.Is(err, sqldb.ErrUnavailable):
		return ending{RuntimeFailed, "The inventory store is unavailable."}
	default:
		zerolog.Ctx(ctx).Error().Err(err).Msg("a preview failed")
		return ending{RuntimeFailed, "Internal error. The services' logs have the cause, under request_id " + service.RequestID(ctx) + "."}
	}
}
