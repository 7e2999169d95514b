package chaos

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/test/chaos/history"
)

// A fault's inject returns once it is undone.
type fault struct {
	kind   string
	inject func(*client) (victim string)
}

// A lane injects its faults one at a time, in a new order each round. Lanes
// overlap, and no two have a victim in common.
type lane struct {
	rest   time.Duration
	faults []fault
}

// pastLeases is longer than any lease, session or lock of a replica.
const pastLeases = 17 * time.Second

func (r *run) lanes() []lane {
	pluginLinks := []link{r.moody[0].link, r.moody[1].link, r.moody[2].link}
	lanes := []lane{
		{12 * time.Second, []fault{
			{"kill -9 a broker", restartOne(r.brokers, syscall.SIGKILL)},
			{"SIGTERM a broker", restartOne(r.brokers, syscall.SIGTERM)},
			{"kill -9 all brokers", restartAll(r.brokers, syscall.SIGKILL)},
		}},
		{16 * time.Second, []fault{
			{"crash the database", restartDatabase(syscall.SIGQUIT)},
			{"restart the database", restartDatabase(syscall.SIGINT)},
			{"fail over to a standby", (*client).failOver},
		}},
		{8 * time.Second, []fault{
			{"cut off a broker", cutOne(r.brokerLinks)},
			{"cut off the database", cutOne(r.databaseLinks)},
			{"cut gRPC", cutOne(r.grpcLinks)},
			{"cut off a plugin", cutOne(pluginLinks)},
			{"silence gRPC connections", silenceOne(r.grpcLinks)},
			{"silence other connections", silenceOne(slices.Concat(r.brokerLinks, r.databaseLinks, pluginLinks))},
		}},
		{10 * time.Second, []fault{
			{"slow plugin", upset(slow)}, {"silent plugin", upset(silent)},
			{"plugin answers twice", upset(twice)}, {"plugin answers rubbish", upset(rubbish)},
		}},
		{8 * time.Second, []fault{
			{"delete a client's topic", (*client).deleteTopic}, {"add a partition", (*client).addPartition},
			{"create topics again", (*client).recreateTopics},
		}},
		{35 * time.Second, []fault{{"flood", (*client).flood}}},
	}
	for _, service := range serviceNames() {
		replicas := processesOf(r.services[service])
		faults := []fault{
			{"kill -9 " + service, func(c *client) string {
				if c.oneIn(4) {
					return restartAll(replicas, syscall.SIGKILL)(c)
				}
				return restartOne(replicas, syscall.SIGKILL)(c)
			}},
			{"SIGTERM " + service, restartOne(replicas, syscall.SIGTERM)},
			{"SIGSTOP " + service, freezeOne(replicas)},
		}
		if service != stub && service != configManager {
			faults = append(faults, fault{"lost offsets of " + service, loseOffsets(service)})
		}
		lanes = append(lanes, lane{10 * time.Second, faults})
	}
	for _, l := range lanes {
		if at := slices.IndexFunc(l.faults, func(f fault) bool { return f.kind == r.Only }); at >= 0 {
			return []lane{{time.Second, l.faults[at : at+1]}}
		}
	}
	return lanes
}

// injectFaults returns the kinds of fault, once the plan is fulfilled and all are undone.
// It stops the load early if the last faults drag on, as they do on a machine that cannot keep up.
func (r *run) injectFaults(stopLoad func()) (kinds []string) {
	ctx, enough := context.WithTimeout(r.ctx, r.Limit)
	defer enough()
	var injecting sync.WaitGroup
	defer injecting.Wait()
	var injected, untried atomic.Int64
	for _, l := range r.lanes() {
		for _, f := range l.faults {
			kinds = append(kinds, f.kind)
		}
		untried.Add(int64(len(l.faults)))
		c := r.newClient()
		injecting.Go(func() {
			for round := 0; ctx.Err() == nil; round++ {
				deck := slices.Clone(l.faults)
				for len(deck) > 0 && backoff.Sleep(ctx, c.about(l.rest)) {
					c.inject(takeOne(c.dice, &deck))
					if injected.Add(1); round == 0 {
						untried.Add(-1)
					}
				}
			}
		})
	}
	for backoff.Sleep(ctx, time.Second) && (untried.Load() > 0 || injected.Load() < int64(r.Faults) || r.targets.Load() < int64(r.Targets)) {
		continue
	}
	enough()
	time.AfterFunc(pastLeases, stopLoad)
	return kinds
}

func (c *client) inject(f fault) {
	done := history.Fault{Kind: f.kind, Began: time.Now()}
	done.Victim, done.Healed = f.inject(c), time.Now()
	c.t.Logf("%s to %s  %s: %s (%d targets so far)", done.Began.Format(time.TimeOnly), done.Healed.Format(time.TimeOnly), f.kind, done.Victim, c.targets.Load())
	c.record(func(h *history.History) { h.Faults = append(h.Faults, done) })
}

func restartOne(processes []*process, signal syscall.Signal) func(*client) string {
	return func(c *client) string {
		p := pick(c.dice, processes)
		restartAll([]*process{p}, signal)(c)
		return p.name
	}
}

func restartAll(processes []*process, signal syscall.Signal) func(*client) string {
	return func(c *client) string {
		for _, p := range processes {
			p.stop(signal)
		}
		backoff.Sleep(c.ctx, c.about(2*time.Second))
		c.startAll(processes...)
		return "all"
	}
}

func freezeOne(processes []*process) func(*client) string {
	return func(c *client) string {
		p := pick(c.dice, processes)
		p.signal(syscall.SIGSTOP)
		backoff.Sleep(c.ctx, pastLeases)
		p.signal(syscall.SIGCONT)
		return p.name
	}
}

func cutOne(links []link) func(*client) string {
	return func(c *client) string {
		l := pick(c.dice, links)
		l.Cut()
		backoff.Sleep(c.ctx, c.about(3*time.Second))
		l.Restore()
		return l.name
	}
}

// silenceOne is never undone: NCMP must give those connections up.
func silenceOne(links []link) func(*client) string {
	return func(c *client) string {
		l := pick(c.dice, links)
		l.Silence()
		return l.name
	}
}

func upset(to mood) func(*client) string {
	return func(c *client) string {
		p := pick(c.dice, c.moody)
		p.mood.Store(int32(to))
		backoff.Sleep(c.ctx, c.about(5*time.Second))
		p.mood.Store(int32(well))
		return p.link.name
	}
}
