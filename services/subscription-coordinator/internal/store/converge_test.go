package store

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/selector"
	"example.com/ncmp/services/subscription-coordinator/internal/request"
	"example.com/ncmp/services/subscription-coordinator/internal/subscription"
)

var seeds = flag.Int("seeds", 16, "how many histories TestPluginsConverge runs")

var (
	pluginNames = []string{"http://a", "http://b"}
	handleNames = []string{"h1", "h2", "h3"}
	clientNames = []string{"s1", "s2", "s3", "s#4"}
)

// A world is clients, plugins and an inventory around the real decisions and
// store. It knows of subscriptions only what a client would: its requests and their outcomes.
type world struct {
	*rig
	random *rand.Rand
	// calm ends all faults.
	calm bool

	inventory     map[string]subscription.Handle
	registrations int64
	plugins       map[string]*plugin
	replies       []kafka.Record
	// live has the units of each target of each subscription that is not deleted.
	live map[string]map[string][]string
	told map[string]subscription.Outcome
	// owed counts the results that requests have yet to get.
	owed map[string]int
}

type plugin struct {
	inbox    []kafka.Record
	holds    map[string]bool
	verdicts map[string]bool
}

func unitName(plugin, handle, datastore, path string) string {
	return strings.Join([]string{plugin, handle, datastore, path}, " ")
}

func pick[T any](w *world, from []T) T {
	return from[w.random.IntN(len(from))]
}

func (w *world) some(from ...string) []string {
	w.random.Shuffle(len(from), func(i, j int) { from[i], from[j] = from[j], from[i] })
	return from[:1+w.random.IntN(len(from))]
}

func (w *world) fault(oneIn int) bool {
	return !w.calm && w.random.IntN(oneIn) == 0
}

func (w *world) hear(effects subscription.Effects) {
	for _, o := range effects.Outcomes {
		w.told[o.Subscription] = o
		w.owed[o.Subscription] = max(0, w.owed[o.Subscription]-1)
	}
}

func (w *world) subscribe() {
	r, units := request.Request{ID: pick(w, clientNames), Wish: request.Wish{Form: request.Merging}}, map[string][]string{}
	if w.random.IntN(3) == 0 {
		r.Form = request.DataJob
		for _, id := range w.some(slices.Clone(handleNames)...) {
			text := `/Node[id="` + id + `"]` + pick(w, []string{"", "/Cell"})
			r.Selectors, units[text] = append(r.Selectors, text), []string{unitName(w.inventory[id].Plugin, "", "", text)}
		}
	}
	for n := 1 + w.random.IntN(2); n > 0 && r.Form == request.Merging; n-- {
		p := events.Predicate{
			Targets: w.some("h1", "h2", "/Node=h2", "h3", "nobody"),
			Scope:   events.Scope{Datastore: pick(w, []string{dmi.Running, dmi.Running, dmi.Operational}), Paths: w.some("/a", "/b", "/c")},
		}
		r.Predicates = append(r.Predicates, p)
		for _, name := range p.Targets {
			h := w.inventory[strings.TrimPrefix(name, "/Node=")]
			for _, path := range p.Scope.Paths {
				units[name] = append(units[name], unitName(h.Plugin, h.ID, p.Scope.Datastore, path))
			}
		}
	}
	both := []request.Form{request.Merging, request.DataJob}
	resolved := subscription.Resolve(r, slices.Collect(maps.Values(w.inventory)), map[string][]request.Form{"http://a": both, "http://b": both})
	for again := true; again; again = w.fault(4) {
		w.hear(w.step(func(d *subscription.Draft) {
			_, repeated, err := d.Create(resolved)
			require.Equal(w.t, w.live[r.ID] != nil, repeated || err != nil, "%v", err)
			if w.live[r.ID] == nil {
				w.live[r.ID] = units
				w.owed[r.ID]++
			}
		}))
	}
}

func (w *world) unsubscribe(id string) {
	w.hear(w.step(func(d *subscription.Draft) {
		_, err := d.Delete(request.Request{ID: id, Delete: true})
		if w.live[id] != nil {
			require.NoError(w.t, err)
			w.owed[id]++
		}
		delete(w.live, id)
	}))
}

// publish may crash before it has noted what it sent, which is then sent again.
func (w *world) publish(name string) {
	messages, err := w.Messages(w.t.Context(), name)
	require.NoError(w.t, err)
	for _, message := range messages {
		require.LessOrEqual(w.t, message.Record.Size(), w.policy.MaxRecordBytes(name))
		w.plugins[name].inbox = append(w.plugins[name].inbox, message.Record)
	}
	if len(messages) > 0 && !w.fault(5) {
		require.NoError(w.t, w.Delete(w.t.Context(), messages))
	}
}

// serve may drop a request, reject it, or apply it and lose or repeat the reply.
func (w *world) serve(name string) {
	p := w.plugins[name]
	if len(p.inbox) == 0 {
		return
	}
	record, attributes := p.inbox[0], events.ReadCloudEvent(p.inbox[0])
	if p.inbox = p.inbox[1:]; w.fault(6) {
		return
	}
	body, err := events.DecodePluginSubscription(record.Value)
	require.NoError(w.t, err)
	for _, h := range body.Handles {
		require.Equal(w.t, map[string]string{"for": name}, h.Private)
	}
	if _, seen := p.verdicts[attributes.ID]; !seen {
		p.verdicts[attributes.ID] = !w.fault(5)
	}
	if p.verdicts[attributes.ID] {
		for _, unit := range unitsIn(name, body) {
			if delete(p.holds, unit); attributes.Type == events.SubscriptionCreateRequest {
				p.holds[unit] = true
			}
		}
	}
	for again := !w.fault(6); again; again = w.fault(4) {
		w.replies = append(w.replies, events.NewSubscriptionReply(p.verdicts[attributes.ID]).Record("", attributes, "reply", w.now))
	}
}

func unitsIn(plugin string, body events.PluginSubscription) (units []string) {
	for _, p := range body.Predicates {
		for _, handle := range p.Targets {
			for _, path := range p.Scope.Paths {
				units = append(units, unitName(plugin, handle, p.Scope.Datastore, path))
			}
		}
	}
	if body.Job != nil {
		for _, text := range selector.Split(body.Job.Target.Selectors) {
			units = append(units, unitName(plugin, "", "", text))
		}
	}
	return units
}

// deliver hands over a few replies, in any order.
func (w *world) deliver() {
	w.random.Shuffle(len(w.replies), func(i, j int) { w.replies[i], w.replies[j] = w.replies[j], w.replies[i] })
	count := min(len(w.replies), 1+w.random.IntN(4))
	w.hear(w.step(func(d *subscription.Draft) {
		for _, record := range w.replies[:count] {
			reply, err := subscription.ReadReply(record)
			require.NoError(w.t, err)
			require.NoError(w.t, d.Reply(reply))
		}
	}))
	w.replies = w.replies[count:]
}

// register replaces any handle with the id, perhaps on another plugin.
func (w *world) register(id string) {
	w.registrations++
	name := pick(w, pluginNames)
	w.inventory[id] = subscription.Handle{ID: id, AlternateID: "/Node=" + id, Registration: w.registrations, Plugin: name, Private: map[string]string{"for": name}}
}

// sweep may leave a removed handle in some of its subscriptions.
func (w *world) sweep() (complete bool) {
	stored, err := w.Handles(w.t.Context(), "", len(handleNames))
	require.NoError(w.t, err)
	w.hear(w.step(func(d *subscription.Draft) { complete = d.Reconcile(stored, w.inventory, 1+w.random.IntN(3)) }))
	return complete
}

func (w *world) act() {
	switch n := w.random.IntN(100); {
	case n < 14:
		w.subscribe()
	case n < 23:
		w.unsubscribe(pick(w, clientNames))
	case n < 38:
		w.publish(pick(w, pluginNames))
	case n < 68:
		w.serve(pick(w, pluginNames))
	case n < 85:
		w.deliver()
	case n < 93:
		w.hear(w.wait(time.Duration(w.random.IntN(60)) * time.Second))
	case n < 95:
		w.register(pick(w, handleNames))
	case n < 96:
		delete(w.inventory, pick(w, handleNames))
	case n < 99:
		w.sweep()
	default:
		require.NoError(w.t, w.db.Close())
		w.open()
	}
}

func (w *world) settle() {
	w.calm = true
	for complete := false; !complete; {
		complete = w.sweep()
	}
	for rounds := 0; ; rounds++ {
		require.Less(w.t, rounds, 50, "it does not come to rest")
		for _, name := range pluginNames {
			for w.publish(name); len(w.plugins[name].inbox) > 0; {
				w.serve(name)
			}
		}
		for len(w.replies) > 0 {
			w.deliver()
		}
		due, err := w.Due(w.t.Context(), w.now.Add(time.Hour))
		require.NoError(w.t, err)
		if due.Empty() {
			w.calm = false
			return
		}
		w.hear(w.wait(time.Hour))
	}
}

func (w *world) check() {
	wanted, held := map[string]bool{}, map[string]bool{}
	for id, outcome := range w.told {
		require.Equal(w.t, w.live[id] == nil, outcome.Delete, id)
		for _, target := range outcome.Targets {
			require.NotEqual(w.t, subscription.Pending, target.State, "%s of %s", target.Name, id)
			for _, unit := range w.live[id][target.Name] {
				if target.State == subscription.Accepted {
					wanted[unit] = true
				}
			}
		}
		if !outcome.Delete {
			require.Len(w.t, outcome.Targets, len(w.live[id]))
		}
	}
	for id, owed := range w.owed {
		require.Zero(w.t, owed, "results owed to %s", id)
	}
	for _, p := range w.plugins {
		maps.Copy(held, p.holds)
	}
	require.Equal(w.t, slices.Sorted(maps.Keys(wanted)), slices.Sorted(maps.Keys(held)))
}

func TestPluginsConverge(t *testing.T) {
	for seed := range uint64(*seeds) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			w := &world{
				rig: newRig(t), random: rand.New(rand.NewPCG(seed, 4)), inventory: map[string]subscription.Handle{}, plugins: map[string]*plugin{},
				live: map[string]map[string][]string{}, told: map[string]subscription.Outcome{}, owed: map[string]int{},
			}
			w.policy.NewID = func() string {
				return fmt.Sprintf("%08x-0000-4000-8000-%012x", w.random.Uint32(), w.random.Uint64()>>16)
			}
			if seed%2 == 1 { // most requests must then be split
				w.policy.MaxRecordBytes = func(string) int { return 760 }
			}
			for _, name := range pluginNames {
				w.plugins[name] = &plugin{holds: map[string]bool{}, verdicts: map[string]bool{}}
			}
			for _, id := range handleNames {
				w.register(id)
			}
			for range 2 {
				for range 100 {
					w.act()
				}
				w.settle()
				w.check()
			}
			for _, id := range clientNames {
				w.unsubscribe(id)
			}
			w.settle()
			w.check()
			w.requireEmpty()
		})
	}
}
