package runner

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/services/config-manager/internal/rollout"
	"example.com/ncmp/services/config-manager/internal/store"
)

// parallelSteps lets some devices be read while others are written.
const parallelSteps = 4

// A job runs one roll-out.
type job struct {
	*Runner
	id      string
	spec    rollout.Spec
	intents *rollout.Intents
	sizing  sizing
	// limiter is nil without a rate.
	limiter *rate.Limiter
	ended   atomic.Bool

	mu sync.Mutex
	// revision is the one on which the work under way was decided, and interrupt ends that work.
	revision  int
	interrupt context.CancelFunc
}

// errUnwanted ends a step that has sent nothing, since a command, the failures or the window are against it.
var errUnwanted = errors.New("the roll-out is to begin nothing more")

// A refusal is a request that NCMP would refuse again.
type refusal struct {
	*problem.Problem
}

func (j *job) noteRevision(revision int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if revision > j.revision && j.interrupt != nil {
		j.interrupt()
	}
}

// runUntilRest returns once only a command could move the roll-out on.
func (j *job) runUntilRest(ctx context.Context) {
	defer j.Wake.Wake()
	defer j.ended.Store(true)
	ctx = zerolog.Ctx(ctx).With().Str("rollout", j.id).Logger().WithContext(ctx)
	for failures := 1; ; failures++ {
		err := j.run(ctx)
		if p, isOurs := errors.AsType[*problem.Problem](err); err == nil || ctx.Err() != nil || isOurs && p.Status == http.StatusNotFound {
			return
		}
		zerolog.Ctx(ctx).Warn().Err(err).Int("failures", failures).Msg("the roll-out will go on from what is stored")
		backoff.Outage().Wait(ctx, failures)
	}
}

func (j *job) run(ctx context.Context) error {
	r, err := j.Store.TakeOverRollout(ctx, j.id)
	if err == nil && j.intents == nil {
		err = j.load(ctx)
	}
	for err == nil && slices.Contains(rollout.Working, r.State) {
		var next rollout.Action
		before := r.Stage()
		if r, next, err = j.Store.AdvanceRollout(ctx, r); err != nil {
			return err
		}
		if j.Queued.Wake(); r.Stage() != before {
			zerolog.Ctx(ctx).Info().Str("state", string(r.State)).Str("phase", string(r.Phase)).Int("wave", r.Wave).Msg("roll-out")
		}
		err = j.act(ctx, r, next)
		if refused, ok := errors.AsType[refusal](err); ok && r.State != rollout.Stopping {
			_, err = j.Store.SaveProgress(ctx, r, nil, func(r *rollout.Rollout) error {
				r.Halt(refused.Error())
				return nil
			})
		}
	}
	return err
}

func (j *job) load(ctx context.Context) (err error) {
	if j.spec, err = j.Store.RolloutSpec(ctx, j.id); err != nil {
		return err
	}
	if perMinute := int(j.spec.PerMinute); perMinute > 0 {
		j.limiter = rate.NewLimiter(rate.Limit(perMinute)/60, max(1, perMinute/60))
	}
	j.intents, err = rollout.NewIntents(j.spec)
	return err
}

// A pass is one action, which a command can interrupt.
type pass struct {
	*job
	seen *rollout.Rollout
	// wanted ends once nothing more is to be begun. What has been sent is settled all the same.
	wanted    context.Context
	interrupt context.CancelFunc
}

func (j *job) act(ctx context.Context, r *rollout.Rollout, action rollout.Action) error {
	p := pass{job: j, seen: r}
	p.wanted, p.interrupt = context.WithCancel(ctx)
	defer p.interrupt()
	j.mu.Lock()
	j.revision, j.interrupt = r.Revision, p.interrupt
	j.mu.Unlock()

	switch action {
	case rollout.Rest:
		p.rest()
	case rollout.Recover:
		p.wanted = ctx
		return cmp.Or(p.each(ctx, rollout.Writing, 0, (*step).recover), p.each(ctx, rollout.Restoring, 0, (*step).recover))
	case rollout.Revert:
		p.wanted = ctx
		return p.each(ctx, rollout.Partial, 0, (*step).undo)
	case rollout.PlanDevices:
		return p.each(ctx, rollout.Pending, 0, (*step).plan)
	case rollout.WriteWave:
		return p.each(ctx, rollout.Pending, r.Wave, (*step).write)
	case rollout.CheckWave:
		return p.checkWave(ctx)
	case rollout.UndoDevices:
		return p.each(ctx, rollout.UndoPending, 0, (*step).undo)
	case rollout.Again:
	}
	return ctx.Err()
}

func (p pass) rest() {
	switch {
	case !slices.Contains(rollout.Working, p.seen.State):
	case p.seen.Until.IsZero():
		<-p.wanted.Done()
	default:
		backoff.Sleep(p.wanted, time.Until(p.seen.Until))
	}
}

func (p pass) checkWave(ctx context.Context) error {
	if err := p.each(ctx, rollout.Changed, p.seen.Wave, (*step).check); err != nil || p.wanted.Err() != nil {
		return err
	}
	_, err := p.Store.SaveProgress(ctx, p.seen, nil, func(r *rollout.Rollout) error {
		r.Checked()
		return nil
	})
	return err
}

// each divides the devices in a state, of one wave or with 0 of all, into steps.
func (p pass) each(ctx context.Context, state rollout.DeviceState, wave int, work func(*step, context.Context, []*task) error) error {
	var steps errgroup.Group
	slots := make(chan struct{}, parallelSteps)
	limited := p.limiter != nil && state == rollout.Pending && wave > 0
	for cursor := (store.DeviceCursor{RolloutID: p.id, State: state, Wave: wave}); ; {
		slots <- struct{}{}
		size := p.sizing.devices()
		if limited {
			size = min(size, p.limiter.Burst())
		}
		devices, err := p.Store.NextDevices(ctx, &cursor, size)
		if limited && err == nil {
			_ = p.limiter.WaitN(p.wanted, len(devices)) // it fails only when interrupted
		}
		if err != nil || len(devices) == 0 || p.wanted.Err() != nil {
			return cmp.Or(steps.Wait(), err)
		}
		steps.Go(func() error {
			defer func() { <-slots }()
			err := p.runStep(ctx, devices, work)
			if err != nil {
				p.interrupt()
			}
			if errors.Is(err, errUnwanted) {
				return nil
			}
			return err
		})
	}
}
