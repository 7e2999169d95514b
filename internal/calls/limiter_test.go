package calls

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/pkg/dmi"
)

const (
	timeout  = time.Minute
	maxCalls = 256
	plenty   = 100_000
	// never is the time that a silent device takes.
	never = 24 * time.Hour
)

// A workload is the calls of one batch, or as many requests of one call each.
type workload struct {
	calls   int
	singles bool
	// takes gives the time that a call takes once the plugin has started it.
	takes func(call int) time.Duration
	// travels, if set, gives the time that a call takes to reach the plugin.
	travels func() time.Duration
	start   time.Duration
	replica int

	sent, timedOut int
	// sentAt and endedAt have an entry for each call.
	sentAt, endedAt []time.Duration
}

func each(d time.Duration) func(int) time.Duration {
	return func(int) time.Duration { return d }
}

func (w *workload) took() time.Duration {
	return slices.Max(w.endedAt) - w.start
}

type event struct {
	at  time.Duration
	run func()
}

// A simulation is replicas that call a plugin with some slots and a queue.
// The plugin also serves the calls whose caller has given up.
type simulation struct {
	now      time.Duration
	events   []event
	slots    int
	queue    []func()
	limiters [2]*Limiter
	open     int
}

func (s *simulation) clock() time.Time { return time.Unix(0, 0).Add(s.now) }

func (s *simulation) after(d time.Duration, run func()) {
	place, _ := slices.BinarySearchFunc(s.events, s.now+d+1, func(e event, at time.Duration) int { return cmp.Compare(e.at, at) })
	s.events = slices.Insert(s.events, place, event{s.now + d, run})
}

func (s *simulation) call(w *workload, slot *Slot) {
	number, ended := w.sent, false
	w.sent, w.sentAt = w.sent+1, append(w.sentAt, s.now)
	end := func(failure *dmi.Error) {
		if ended {
			return
		}
		ended, w.endedAt[number] = true, s.now
		s.open--
		if failure != nil {
			w.timedOut++
		}
		slot.End(failure, s.clock())
		slot.Release(s.clock())
	}
	slot.Begin(s.clock())
	s.after(timeout, func() { end(&dmi.Error{Kind: dmi.TimedOut}) })
	arrive := func() {
		s.queue = append(s.queue, func() {
			s.after(w.takes(number), func() {
				s.slots++
				end(nil)
			})
		})
	}
	if w.travels == nil {
		arrive()
	} else {
		s.after(w.travels(), arrive)
	}
}

func simulate(kind Kind, slots int, workloads ...*workload) {
	s := &simulation{slots: slots}
	for i := range s.limiters {
		s.limiters[i] = NewLimiter(kind, dmi.Settings{MaxCalls: maxCalls, Timeout: timeout})
	}
	for _, w := range workloads {
		s.open, w.endedAt = s.open+w.calls, make([]time.Duration, w.calls)
	}
	var poll func()
	poll = func() {
		for _, limiter := range s.limiters {
			limiter.Advance(s.clock())
		}
		s.after(250*time.Millisecond, poll)
	}
	for poll(); s.open > 0; {
		s.sendAll(workloads)
		for ; s.slots > 0 && len(s.queue) > 0; s.queue = s.queue[1:] {
			s.slots--
			s.queue[0]()
		}
		next := s.events[0]
		s.now, s.events = next.at, s.events[1:]
		next.run()
	}
}

func (s *simulation) sendAll(workloads []*workload) {
	for sent := true; sent; {
		sent = false
		for i, w := range workloads {
			owner := budget.Owner{Request: fmt.Sprint(i)}
			if w.singles {
				owner.Request = ""
			}
			if w.sent == w.calls || s.now < w.start {
				continue
			}
			if slot := s.limiters[w.replica].TryAcquire(owner); slot != nil {
				s.call(w, slot)
				sent = true
			}
		}
	}
}

func TestNoWriteTimesOutInTheQueueOfASmallPlugin(t *testing.T) {
	for _, takes := range []time.Duration{100 * time.Millisecond, time.Second, 3 * time.Second, 7 * time.Second, timeout / 5} {
		for _, singles := range []bool{false, true} {
			for seed := range uint64(5) {
				random := rand.New(rand.NewPCG(seed, 0))
				varying := func(int) time.Duration { return takes - time.Duration(random.Float64()*float64(takes)*float64(seed)/8) }
				w := &workload{calls: 400, singles: singles, takes: varying}
				simulate(Writes(), 5, w)
				assert.Zero(t, w.timedOut, "%s, singles %t, seed %d", takes, singles, seed)
				assert.Less(t, w.took(), 400/5*takes*11/10, "the plugin is kept busy")
			}
		}
	}
}

func TestCallsThatOvertakeEachOtherDoNotHideAQueue(t *testing.T) {
	for _, takes := range []time.Duration{time.Second, 3 * time.Second, 7 * time.Second} {
		for _, singles := range []bool{false, true} {
			for seed := range uint64(10) {
				random := rand.New(rand.NewPCG(seed, 0))
				w := &workload{calls: 400, singles: singles, takes: each(takes), travels: func() time.Duration { return time.Duration(random.Int64N(int64(takes / 3))) }}
				simulate(Writes(), 5, w)
				assert.Zero(t, w.timedOut, "%s, singles %t, seed %d", takes, singles, seed)
			}
		}
	}
}

func TestReplicasShareASmallPlugin(t *testing.T) {
	for _, takes := range []time.Duration{time.Second, 3 * time.Second, timeout / 12} {
		for _, singles := range []bool{false, true} {
			for _, lag := range []time.Duration{0, 50 * time.Second} {
				a, b := &workload{calls: 400, singles: singles, takes: each(takes)}, &workload{calls: 400, singles: singles, takes: each(takes), replica: 1, start: lag}
				simulate(Writes(), 5, a, b)
				assert.Zero(t, a.timedOut+b.timedOut, "%s, singles %t, lag %s", takes, singles, lag)
			}
		}
	}
}

func TestReadsFollowASmallPlugin(t *testing.T) {
	batch, singles := &workload{calls: 400, takes: each(10 * time.Second)}, &workload{calls: 400, singles: true, takes: each(3 * time.Second)}
	simulate(BatchReads(), 5, batch)
	simulate(SingleReads(), 5, singles)
	assert.Zero(t, batch.timedOut+singles.timedOut)
}

func TestAPluginRecoversFromAnOverload(t *testing.T) {
	for _, singles := range []bool{false, true} {
		w := &workload{calls: 400, singles: singles, takes: each(timeout / 4)}
		simulate(Writes(), 1, w)
		assert.Less(t, w.timedOut, 40, "only the first calls are too many")
		assert.Less(t, w.endedAt[399]-w.sentAt[399], timeout)
	}
}

func TestALargePluginIsSoonUsedInFull(t *testing.T) {
	for _, kind := range []Kind{SingleReads(), Writes()} {
		for takes, rounds := range map[time.Duration]int{time.Millisecond: 3, 2 * time.Second: 3, 15 * time.Second: 6, 35 * time.Second: 10, 55 * time.Second: 10} {
			w := &workload{calls: 20 * maxCalls / 2, takes: each(takes)}
			simulate(kind, plenty, w)
			assert.Zero(t, w.timedOut)
			assert.LessOrEqual(t, w.took(), time.Duration(20+rounds)*takes, "%ss of %s, for which a fixed limit needs 20 rounds", kind.name, takes)
		}
	}
}

func TestTheLimitGoesDownAndUpWithThePlugin(t *testing.T) {
	const slowFrom, slowTo, count = 2000, 3000, 6000
	w := &workload{calls: count, takes: func(call int) time.Duration {
		if call >= slowFrom && call < slowTo {
			return 5 * time.Second
		}
		return 10 * time.Millisecond
	}}
	simulate(Writes(), 5, w)
	assert.Less(t, w.timedOut, 150, "little more than the calls that were out when the plugin slowed down")
	for call := slowFrom + 300; call < count; call++ {
		assert.Less(t, w.endedAt[call]-w.sentAt[call], timeout, "call %d", call)
	}
	assert.InDelta(t, maxCalls/2, (w.endedAt[count-1]-w.sentAt[count-1])/(2*time.Millisecond), 5, "the calls ahead of the last one")
}

func TestSlowAndSilentDevicesDoNotHoldHealthyOnesBack(t *testing.T) {
	const healthy = 100 * time.Millisecond
	for _, kind := range []Kind{SingleReads(), Writes()} {
		for _, bad := range []time.Duration{25 * time.Second, 55 * time.Second, never} {
			name := fmt.Sprint(kind.name, "s beside devices that take ", bad)
			for _, start := range []time.Duration{0, 30 * time.Second, 200 * time.Second} {
				neighbour := &workload{calls: 1000, takes: each(healthy), start: start}
				simulate(kind, plenty, &workload{calls: 2000, takes: each(bad)}, neighbour)
				assert.LessOrEqual(t, neighbour.took(), 20*healthy, "%s, from %s", name, start) // 64 at a time need 16 rounds
			}

			mixed := &workload{calls: 2000, takes: func(call int) time.Duration {
				if call%20 == 0 {
					return bad
				}
				return healthy
			}}
			simulate(kind, plenty, mixed)
			assert.Less(t, mixed.sentAt[1999], 50*healthy, name)
		}
	}
}

func TestSilenceOpensTheWindow(t *testing.T) {
	for kind, within := range map[Kind]time.Duration{SingleReads(): 3 * time.Second, Writes(): 40 * time.Second} {
		neighbour := &workload{calls: 1, takes: each(time.Millisecond), start: time.Millisecond}
		simulate(kind, plenty, &workload{calls: 50, singles: true, takes: each(never)}, neighbour)
		assert.Less(t, neighbour.took(), within)

		silent := &workload{calls: 10 * maxCalls / 2, takes: each(never)}
		simulate(kind, plenty, silent)
		assert.Less(t, silent.took(), 12*timeout, "a fixed limit needs 10")
	}
}
