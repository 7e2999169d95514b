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
	// retrySilentAfter gives it a call all the same, since those that it has may be long polls.
	retrySilentAfter = 5 * time.Second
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
	for conn := range info.ReadySCs {
		p.replicas = append(p.replicas, &replica{conn: conn})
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
}

func (p *picker) Pick(balancer.PickInfo) (balancer.PickResult, error) {
	chosen := p.next(time.Now())
	return balancer.PickResult{SubConn: chosen.conn, Done: func(done balancer.DoneInfo) {
		if done.BytesReceived {
			p.answered(chosen)
		}
	}}, nil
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
	if chosen.lastCalled = now; chosen.owesSince.IsZero() {
		chosen.owesSince = now
	}
	return chosen
}

func (p *picker) answered(r *replica) {
	p.mu.Lock()
	defer p.mu.Unlock()
	r.owesSince = time.Time{}
}
