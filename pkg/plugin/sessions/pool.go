// Package sessions pools a plugin's connections to devices. They are opened on
// demand, capped for each device and overall, and closed when they are idle.
package sessions

import (
	"container/list"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"example.com/ncmp/pkg/plugin"
)

// Session is a connection to a device.
type Session interface {
	// Alive is false once the session is known to be broken. It must not block.
	Alive() bool
	// Close should return quickly.
	Close() error
}

// Limits must all be above zero.
type Limits struct {
	// PerDevice and Total cap the sessions that are open, whether in use or idle.
	PerDevice, Total int
	// Idle is how long an unused session stays open.
	Idle time.Duration
}

// Pool is safe for concurrent use.
type Pool[S Session] struct {
	limits Limits
	dial   func(context.Context, plugin.Device) (S, error)
	// Only leases hold permits. So whoever has one and finds a cap reached also finds an idle session to close.
	permits *semaphore.Weighted

	mu      sync.Mutex
	devices map[string]*device[S]
	idle    list.List // of *pooled[S], the longest idle first
	open    int
	closed  bool
}

type device[S Session] struct {
	id      string
	permits *semaphore.Weighted
	idle    []*pooled[S]
	// callers hold a lease, or wait for one.
	open, callers int
	// generation rises with each Forget, and tells the sessions that were opened before.
	generation int
}

type pooled[S Session] struct {
	session    S
	device     *device[S]
	properties map[string]string
	generation int
	// While the session is idle:
	position *list.Element
	expiry   *time.Timer
}

// New returns a pool that opens its sessions with dial.
func New[S Session](limits Limits, dial func(context.Context, plugin.Device) (S, error)) *Pool[S] {
	return &Pool[S]{limits: limits, dial: dial, permits: semaphore.NewWeighted(int64(limits.Total)), devices: map[string]*device[S]{}}
}

// Lease is the sole use of a session, until Release or Discard. Only the first call of either counts.
type Lease[S Session] struct {
	Session S
	// Reused tells that the session had been idle, and so may have broken unnoticed.
	Reused bool

	pool   *Pool[S]
	pooled *pooled[S]
}

// Get leases an idle session that was opened with the same properties, or else a new one.
// At a cap, callers wait in the order of their arrival.
func (p *Pool[S]) Get(ctx context.Context, target plugin.Device) (*Lease[S], error) {
	return p.lease(ctx, target, true)
}

// GetNew is Get, but always opens a session.
func (p *Pool[S]) GetNew(ctx context.Context, target plugin.Device) (*Lease[S], error) {
	return p.lease(ctx, target, false)
}

func (p *Pool[S]) lease(ctx context.Context, target plugin.Device, reuse bool) (*Lease[S], error) {
	d, err := p.enter(ctx, target.ID)
	if err != nil {
		return nil, err
	}
	s, reused, unwanted := p.reserve(d, target.Properties, reuse)
	closeAll(unwanted)
	if !reused {
		if s.session, err = p.dial(ctx, target); err != nil {
			p.giveBack(s, false)
			return nil, err
		}
	}
	return &Lease[S]{Session: s.session, Reused: reused, pool: p, pooled: s}, nil
}

// enter takes the device's permit first, so that a queue for one device holds none of the pool's.
func (p *Pool[S]) enter(ctx context.Context, id string) (*device[S], error) {
	p.mu.Lock()
	d := p.devices[id]
	if d == nil {
		d = &device[S]{id: id, permits: semaphore.NewWeighted(int64(p.limits.PerDevice))}
		p.devices[id] = d
	}
	d.callers++
	p.mu.Unlock()

	err := d.permits.Acquire(ctx, 1)
	if err == nil {
		if err = p.permits.Acquire(ctx, 1); err == nil {
			return d, nil
		}
		d.permits.Release(1)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	d.callers--
	p.dropIfUnused(d)
	return nil, err
}

// reserve picks an idle session, or counts a new one as open and names those that must close for it.
func (p *Pool[S]) reserve(d *device[S], properties map[string]string, reuse bool) (s *pooled[S], reused bool, unwanted []S) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for reuse && len(d.idle) > 0 {
		s = d.idle[len(d.idle)-1]
		if s.session.Alive() && maps.Equal(s.properties, properties) {
			p.endIdling(s)
			return s, true, unwanted
		}
		unwanted = append(unwanted, p.evict(s))
	}
	if d.open == p.limits.PerDevice {
		unwanted = append(unwanted, p.evict(d.idle[0]))
	} else if p.open == p.limits.Total {
		unwanted = append(unwanted, p.evict(p.idle.Front().Value.(*pooled[S])))
	}
	d.open++
	p.open++
	return &pooled[S]{device: d, properties: properties, generation: d.generation}, false, unwanted
}

// Release returns the session to the pool, unless it has broken.
func (l *Lease[S]) Release() {
	l.end(l.pooled != nil && l.Session.Alive())
}

// Discard closes the session. It suits one whose state on the device is in doubt.
func (l *Lease[S]) Discard() {
	l.end(false)
}

func (l *Lease[S]) end(keep bool) {
	s := l.pooled
	if s == nil {
		return
	}
	l.pooled = nil
	if !keep {
		_ = s.session.Close() // before its permit lets another be opened
	}
	if kept := l.pool.giveBack(s, keep); keep && !kept {
		_ = s.session.Close()
	}
}

func (p *Pool[S]) giveBack(s *pooled[S], keep bool) (kept bool) {
	d := s.device
	defer d.permits.Release(1)
	defer p.permits.Release(1)
	p.mu.Lock()
	defer p.mu.Unlock()
	d.callers--
	if !keep || p.closed || s.generation != d.generation {
		p.uncount(d)
		return false
	}
	position := p.idle.PushBack(s)
	s.position, d.idle = position, append(d.idle, s)
	s.expiry = time.AfterFunc(p.limits.Idle, func() {
		p.closeIdle(func() []*pooled[S] {
			if s.position != position {
				return nil // it was leased as the timer fired
			}
			return []*pooled[S]{s}
		})
	})
	return true
}

// Forget closes a device's idle sessions at once, and those in use when they are released.
func (p *Pool[S]) Forget(deviceID string) {
	p.closeIdle(func() []*pooled[S] {
		d := p.devices[deviceID]
		if d == nil {
			return nil
		}
		d.generation++
		return slices.Clone(d.idle)
	})
}

// Close is Forget for all devices, now and from now on.
func (p *Pool[S]) Close() error {
	p.closeIdle(func() (all []*pooled[S]) {
		p.closed = true
		for _, d := range p.devices {
			all = append(all, d.idle...)
		}
		return all
	})
	return nil
}

// Open counts the sessions that are open, or being opened.
func (p *Pool[S]) Open() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.open
}

// closeIdle calls choose under the lock, and closes what it chose outside it.
func (p *Pool[S]) closeIdle(choose func() []*pooled[S]) {
	var unwanted []S
	p.mu.Lock()
	for _, s := range choose() {
		unwanted = append(unwanted, p.evict(s))
	}
	p.mu.Unlock()
	closeAll(unwanted)
}

func (p *Pool[S]) endIdling(s *pooled[S]) {
	s.expiry.Stop()
	p.idle.Remove(s.position)
	s.position = nil
	s.device.idle = slices.DeleteFunc(s.device.idle, func(other *pooled[S]) bool { return other == s })
}

func (p *Pool[S]) evict(s *pooled[S]) S {
	p.endIdling(s)
	p.uncount(s.device)
	return s.session
}

func (p *Pool[S]) uncount(d *device[S]) {
	d.open--
	p.open--
	p.dropIfUnused(d)
}

func (p *Pool[S]) dropIfUnused(d *device[S]) {
	if d.open == 0 && d.callers == 0 {
		delete(p.devices, d.id)
	}
}

func closeAll[S Session](sessions []S) {
	for _, s := range sessions {
		_ = s.Close()
	}
}
