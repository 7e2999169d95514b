package budget

import (
	"container/list"
	"context"
	"sync"
)

// Pool is a weighted semaphore that admits claims by the rule of Usage.
//
// Waiting claims take turns, round-robin over clients and then over a client's
// requests. The one whose turn it is has a reservation: others may overtake it,
// but only into capacity that it will not need. So it is admitted at the latest
// when the grants that preceded its turn are released, and meanwhile small
// claims still pass.
//
// Do not wait for a Pool while holding a Grant of it: if all holders did, none
// would go on. Take the sum at once, or use Grant.TryGrow.
type Pool struct {
	mu             sync.Mutex
	capacity, used int64
	clients        map[string]*account
	queue          list.List // of the clients that have waiting claims
	waiting        int

	reserved *Grant // the waiting claim whose turn it is
	turn     uint64 // counts the reservations
	overtook int64  // held by the grants that were admitted during this turn
}

// An account is what a client, or one of its requests, holds and waits for.
type account struct {
	name     string
	held     int64
	grants   int                 // held or waiting; the account is dropped with the last
	requests map[string]*account // of a client
	queue    list.List           // a client's requests that wait, or a request's claims
	place    *list.Element       // in the queue above it
}

// Grant is a part of a Pool. A nil Grant holds nothing.
type Grant struct {
	pool            *Pool
	client, request *account
	size            int64
	turn            uint64
	released        bool

	place    *list.Element // in its request's queue, while it waits
	admitted chan struct{} // nil if it never waited
}

// Stats is a Pool's state at one moment.
type Stats struct {
	Capacity, Used int64
	// Waiting counts claims, not their sizes.
	Waiting int
}

// NewPool returns an unused Pool.
func NewPool(capacity int64) *Pool {
	return &Pool{capacity: capacity, clients: map[string]*account{}}
}

// Acquire waits for n, and fails only with ctx. A claim above three quarters of
// the capacity counts as that much, so it runs beside small ones only.
func (p *Pool) Acquire(ctx context.Context, owner Owner, n int64) (*Grant, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	g := p.Enqueue(owner, n)
	if g.Admitted() {
		return g, nil
	}
	select {
	case <-g.admitted:
		return g, nil
	case <-ctx.Done():
		g.Release()
		return nil, ctx.Err()
	}
}

// Enqueue is Acquire for a caller that polls: the Grant waits its turn, and holds
// n once it is Admitted. Release it in either case.
func (p *Pool) Enqueue(owner Owner, n int64) *Grant {
	p.mu.Lock()
	defer p.mu.Unlock()
	g := p.open(owner, n)
	if !p.admitNow(g) {
		p.enqueue(g)
	}
	return g
}

// Admitted tells whether a Grant from Enqueue has stopped waiting.
func (g *Grant) Admitted() bool {
	select {
	case <-g.admitted:
		return true
	default:
		return g.admitted == nil
	}
}

// TryAcquire is Acquire without the wait. It gets no reservation, so where
// small claims never pause, a large one should call Acquire with a short timeout.
func (p *Pool) TryAcquire(owner Owner, n int64) (*Grant, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	g := p.open(owner, n)
	if !p.admitNow(g) {
		p.close(g)
		return nil, false
	}
	return g, true
}

// SetCapacity takes nothing back: above a lowered capacity, new claims wait.
func (p *Pool) SetCapacity(capacity int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if capacity != p.capacity {
		p.capacity = capacity
		p.admitWaiting()
	}
}

// Stats returns the Pool's state.
func (p *Pool) Stats() Stats {
	p.mu.Lock()
	defer p.mu.Unlock()
	return Stats{Capacity: p.capacity, Used: p.used, Waiting: p.waiting}
}

// Release gives the Grant back. Further calls do nothing.
func (g *Grant) Release() {
	if g == nil {
		return
	}
	p := g.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if g.released {
		return
	}
	if g.place != nil {
		p.dequeue(g)
	} else {
		p.resize(g, 0)
	}
	p.close(g)
	p.admitWaiting()
}

// Size is what the Grant holds.
func (g *Grant) Size() int64 {
	if g == nil {
		return 0
	}
	g.pool.mu.Lock()
	defer g.pool.mu.Unlock()
	return g.size
}

// Shrink gives back all but n.
func (g *Grant) Shrink(n int64) {
	if g == nil {
		return
	}
	g.pool.mu.Lock()
	defer g.pool.mu.Unlock()
	if n < g.size {
		g.pool.resize(g, max(0, n))
		g.pool.admitWaiting()
	}
}

// TryGrow adds n to the Grant if the rule admits that now. It never waits, so holders cannot deadlock.
func (g *Grant) TryGrow(n int64) bool {
	p := g.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if g.released || !p.mayOvertake(g, n) {
		return false
	}
	p.resize(g, g.size+n)
	return true
}

func (p *Pool) open(owner Owner, n int64) *Grant {
	client := p.clients[owner.Client]
	if client == nil {
		client = &account{name: owner.Client, requests: map[string]*account{}}
		p.clients[owner.Client] = client
	}
	request := client.requests[owner.Request]
	if request == nil {
		request = &account{name: owner.Request}
		if owner.Request != "" {
			client.requests[owner.Request] = request
		}
	}
	client.grants++
	request.grants++
	return &Grant{pool: p, client: client, request: request, size: max(0, n)}
}

func (p *Pool) close(g *Grant) {
	g.released = true
	g.request.grants--
	if g.request.grants == 0 {
		delete(g.client.requests, g.request.name)
	}
	g.client.grants--
	if g.client.grants == 0 {
		delete(p.clients, g.client.name)
	}
}

// charge is what a waiting claim will count for.
func (p *Pool) charge(g *Grant) int64 {
	return min(g.size, p.capacity-p.capacity/4)
}

func (p *Pool) usage(client *account, requestHeld int64) Usage {
	u := Usage{Capacity: p.capacity, Total: p.used, Request: requestHeld}
	if client.name != "" {
		u.Client = client.held
	}
	return u
}

// mayOvertake tells whether g may take n out of turn.
func (p *Pool) mayOvertake(g *Grant, n int64) bool {
	return p.usage(g.client, g.request.held).Admits(n) && (p.reserved == nil || p.overtook+n <= p.capacity-p.charge(p.reserved))
}

func (p *Pool) admitNow(g *Grant) bool {
	if g.request.queue.Len() > 0 || !p.mayOvertake(g, p.charge(g)) {
		return false
	}
	p.admit(g)
	return true
}

func (p *Pool) admit(g *Grant) {
	charge := p.charge(g)
	g.size, g.turn = 0, p.turn
	p.resize(g, charge)
	if g.place != nil {
		p.dequeue(g)
		close(g.admitted)
	}
}

func (p *Pool) resize(g *Grant, size int64) {
	change := size - g.size
	g.size = size
	g.request.held += change
	g.client.held += change
	p.used += change
	if g.turn == p.turn {
		p.overtook += change
	}
}

func (p *Pool) enqueue(g *Grant) {
	g.admitted = make(chan struct{})
	g.place = g.request.queue.PushBack(g)
	if g.request.place == nil {
		g.request.place = g.client.queue.PushBack(g.request)
	}
	if g.client.place == nil {
		g.client.place = p.queue.PushBack(g.client)
	}
	p.waiting++
	if p.reserved == nil {
		p.admitWaiting()
	}
}

func (p *Pool) dequeue(g *Grant) {
	if g == p.reserved {
		p.reserved = nil
		g.client.queue.MoveToBack(g.request.place)
		p.queue.MoveToBack(g.client.place)
	}
	g.request.queue.Remove(g.place)
	g.place = nil
	if g.request.queue.Len() == 0 {
		g.client.queue.Remove(g.request.place)
		g.request.place = nil
	}
	if g.client.queue.Len() == 0 {
		p.queue.Remove(g.client.place)
		g.client.place = nil
	}
	p.waiting--
}

func (p *Pool) admitWaiting() {
	for p.waiting > 0 {
		if p.reserved == nil {
			p.reserved = first[*Grant](&first[*account](&first[*account](&p.queue).queue).queue)
			p.turn++
			p.overtook = 0
		}
		g := p.reserved
		onlyOvertakersLeft := p.used == p.overtook
		if !onlyOvertakersLeft && !p.usage(g.client, g.request.held).Admits(p.charge(g)) {
			p.admitOvertakers()
			return
		}
		p.admit(g)
	}
}

func (p *Pool) admitOvertakers() {
	for client := range accounts(&p.queue) {
		for request := range accounts(&client.queue) {
			if !p.usage(client, 0).Admits(1) {
				break // spares a walk through a long queue on each release
			}
			for request.queue.Len() > 0 {
				g := first[*Grant](&request.queue)
				if g == p.reserved || !p.mayOvertake(g, p.charge(g)) {
					break
				}
				p.admit(g)
			}
		}
	}
}

func first[T any](queue *list.List) T {
	return queue.Front().Value.(T)
}

// accounts walks a queue, from which the current account may be removed meanwhile.
func accounts(queue *list.List) func(yield func(*account) bool) {
	return func(yield func(*account) bool) {
		for at := queue.Front(); at != nil; {
			next := at.Next()
			if !yield(at.Value.(*account)) {
				return
			}
			at = next
		}
	}
}
