package service

import (
	"sync"
	"time"

	"google.golang.org/grpc/balancer"
	"google.golang.org/grpc/balancer/base"
)

const (
	// balancingPolicy is round robin over the replicas that answer. A frozen one keeps
	// its connection, so plain round robin would have every other call wait for it.
	balancingPolicy = "ncmp_answering"
	// silentAfter is how long a replica may answer none of its calls before it is passed over.
	silentAfter = time.Second
	// retrySilentAfter gives it a call all the same, since those that it has may only be slow.
	retrySilentAfter = 5 * time.Second
	// replaceSilentAfter is how long a connection may answer none of its calls before new calls get a new one.
	// Keepalive pings would tell silent from slow, but a server with gRPC's defaults closes a connection that sends them.
	replaceSilentAfter = 10 * time.Second
)

func init() {
	balancer.Register(base.NewBalancerBuilder(balancingPolicy, pickerBuilder{}, base.Config{}))
}

type pickerBuilder struct{}

func (pickerBuilder) Build(info base.PickerBuildInfo) balancer.Picker {
	if len(info.ReadySCs) == 0 {
		return base.NewErrPicker(balancer.ErrNoSubConnAvailable)
	}
	p := &picker{}
	for conn, ready := range info.ReadySCs {
		p.replicas = append(p.replicas, newReplica(conn, connectionOf(ready.Address).replace))
	}
	return p
}

type picker struct {
	mu       sync.Mutex
	replicas []*replica
	last     int
}

type replica struct {
	conn balancer.SubConn
	// owesSince is the time of its first call since its last answer, or zero.
	owesSince, lastCalled time.Time
	calls                 int
	// silence runs from the last answer while calls are open, and from the first call otherwise.
	silence *time.Timer
	timing  bool
}

func newReplica(conn balancer.SubConn, replace func()) *replica {
	r := &replica{conn: conn, silence: time.AfterFunc(replaceSilentAfter, replace)}
	r.silence.Stop()
	return r
}

func (p *picker) Pick(balancer.PickInfo) (balancer.PickResult, error) {
	chosen := p.next(time.Now())
	return balancer.PickResult{SubConn: chosen.conn, Done: func(done balancer.DoneInfo) { p.ended(chosen, done.BytesReceived) }}, nil
}

// next takes them in turn, too, while all are silent.
func (p *picker) next(now time.Time) *replica {
	p.mu.Lock()
	defer p.mu.Unlock()
	for range len(p.replicas) + 1 {
		p.last = (p.last + 1) % len(p.replicas)
		if r := p.replicas[p.last]; r.owesSince.IsZero() || now.Sub(r.owesSince) < silentAfter || now.Sub(r.lastCalled) >= retrySilentAfter {
			break
		}
	}
	chosen := p.replicas[p.last]
	chosen.calls++
	chosen.lastCalled = now
	if chosen.owesSince.IsZero() {
		chosen.owesSince = now
	}
	if !chosen.timing {
		chosen.timing = true
		chosen.silence.Reset(replaceSilentAfter)
	}
	return chosen
}

// ended leaves the silence running after a call that timed out or was cancelled.
func (p *picker) ended(r *replica, answered bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	r.calls--
	if !answered {
		return
	}
	r.owesSince, r.timing = time.Time{}, r.calls > 0
	if r.timing {
		r.silence.Reset(replaceSilentAfter)
	} else {
		r.silence.Stop()
	}
}
