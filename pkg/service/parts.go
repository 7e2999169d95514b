package service

import (
	"context"
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"
)

// Go adds background work, which may end by itself and must return when its context
// ends. The context carries a logger. Parts stop one by one in reverse order, after
// the listeners have drained, so add a part after those that it depends on.
// In a running service a part starts at once, and in a stopping one not at all.
// A part that panics stops the service.
func (rt *Runtime) Go(name string, run func(context.Context)) {
	rt.parts.add(&part{name: name, run: run})
}

// Supervise is Go for work that the service cannot do without. If that returns
// before its context has ended, the service stops with an error, to be restarted.
func (rt *Runtime) Supervise(name string, run func(context.Context)) {
	rt.parts.add(&part{name: name, run: run, essential: true})
}

// Close releases a resource at its turn in the order of Go.
func (rt *Runtime) Close(name string, resource io.Closer) {
	rt.Go(name, func(ctx context.Context) {
		<-ctx.Done()
		if err := resource.Close(); err != nil {
			zerolog.Ctx(ctx).Warn().Err(err).Msg("close failed")
		}
	})
}

// Reserve keeps this place in the order of Go for parts that are not known yet.
// The returned function puts there those that add adds. Call it before the service runs.
func (rt *Runtime) Reserve() func(add func() error) error {
	place := rt.parts.len()
	return func(add func() error) error {
		first := rt.parts.len()
		err := add()
		rt.parts.moveLast(first, place)
		return err
	}
}

// parts are a service's background work.
type parts struct {
	// failed has the first panic, or early end of an essential part.
	failed chan error

	mu       sync.Mutex
	all      []*part
	base     context.Context // nil until the start
	stopping bool
}

type part struct {
	name      string
	run       func(context.Context)
	essential bool
	// late parts were added to a running service. There can be any number, so each is dropped when it returns.
	late bool
	stop func()
}

func newParts() *parts {
	return &parts{failed: make(chan error, 1)}
}

func (ps *parts) len() int {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	return len(ps.all)
}

func (ps *parts) moveLast(first, to int) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.all = slices.Concat(ps.all[:to], ps.all[first:], ps.all[to:first])
}

func (ps *parts) add(p *part) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.stopping {
		return
	}
	if ps.all, p.late = append(ps.all, p), ps.base != nil; p.late {
		ps.launch(p)
	}
}

// start takes the logger from base.
func (ps *parts) start(base context.Context) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.base = base
	for _, p := range ps.all {
		ps.launch(p)
	}
}

func (ps *parts) launch(p *part) {
	ctx, cancel := context.WithCancel(zerolog.Ctx(ps.base).With().Str("part", p.name).Logger().WithContext(ps.base))
	done := make(chan struct{})
	p.stop = func() {
		defer Watchdog(ctx, "stopping", 5*time.Second)()
		cancel()
		<-done
	}
	go func() {
		defer close(done)
		if err := p.watch(ctx); err != nil {
			select {
			case ps.failed <- err:
			default:
			}
		}
		if p.late {
			cancel()
			ps.drop(p)
		}
	}()
}

func (ps *parts) drop(p *part) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.all = slices.DeleteFunc(ps.all, func(other *part) bool { return other == p })
}

func (p *part) watch(ctx context.Context) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			zerolog.Ctx(ctx).Error().Interface("panic", cause).Bytes("stack", debug.Stack()).Msg("panicked")
			err = fmt.Errorf("the part %q panicked: %v", p.name, cause)
		}
	}()
	switch p.run(ctx); {
	case ctx.Err() != nil:
	case p.essential:
		zerolog.Ctx(ctx).Error().Msg("ended early")
		return fmt.Errorf("the part %q ended early", p.name)
	default:
		zerolog.Ctx(ctx).Info().Msg("ended")
	}
	return nil
}

// stop also ends the context of a part that has returned, which may have left work running on it.
func (ps *parts) stop() {
	ps.mu.Lock()
	ps.stopping = true
	all := slices.Clone(ps.all)
	ps.mu.Unlock()
	for _, p := range slices.Backward(all) {
		p.stop()
	}
}
