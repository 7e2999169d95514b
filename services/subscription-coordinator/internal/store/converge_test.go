package store

import (
	"encoding/json"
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

var seeds = flag.Int("seeds", 24, "how many histories TestPluginsConverge runs")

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
	// diverges lets plugins lose and gain watches, and has them reconciled.
	diverges bool

	inventory     map[string]subscription.Handle
	registrations int64
	plugins       map[string]*plugin
	replies       []kafka.Record
	// live has the units of each target of each subscription that is not deleted.
	live map[string]map[string][]string
	told map[string]subscription.Outcome
	// queries has the ids that each subscription by query would choose.
	queries map[string][]string
	// refusals are the devices that a verdict of their own has rejected.
	refusals map[string]bool
	// owed counts the results that requests have yet to get.
	owed map[string]int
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
	var chosen []string
	if r.Form == request.Merging && w.random.IntN(4) == 0 {
		chosen, r.Predicates, r.Queries = w.some(slices.Clone(handleNames)...), r.Predicates[:1], []json.RawMessage{json.RawMessage("{}")}
		r, units = w.choose(r, chosen)
	}
	resolved := w.resolve(r)
	for again := true; again; again = w.fault(4) {
		w.hear(w.step(func(d *subscription.Draft) {
			_, repeated, err := d.Create(resolved)
			require.Equal(w.t, w.live[r.ID] != nil, repeated || err != nil, "%v", err)
			if w.live[r.ID] == nil {
				w.live[r.ID], w.queries[r.ID] = units, chosen
				w.owed[r.ID]++
			}
		}))
	}
}

func (w *world) resolve(r request.Request) subscription.Resolved {
	both := []request.Form{request.Merging, request.DataJob}
	return subscription.Resolve(r, slices.Collect(maps.Values(w.inventory)), map[string][]request.Form{"http://a": both, "http://b": both})
}

// choose runs a query that would choose some ids, if they were registered.
func (w *world) choose(r request.Request, ids []string) (_ request.Request, units map[string][]string) {
	ids, units = slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return w.inventory[id].ID == "" }), map[string][]string{}
	for _, id := range ids {
		for _, path := range r.Predicates[0].Scope.Paths {
			units[id] = append(units[id], unitName(w.inventory[id].Plugin, id, r.Predicates[0].Scope.Datastore, path))
		}
	}
	r.Wish = r.WithTargets([][]string{ids})
	return r, units
}

func (w *world) stored(id string) *subscription.Subscription {
	s, err := w.Read(w.t.Context()).Subscription(id)
	require.NoError(w.t, err)
	return s
}

// follow may first change the devices so that the query chooses others.
func (w *world) follow(id string) {
	if w.live[id] == nil || w.queries[id] == nil {
		return
	}
	if w.fault(2) {
		w.queries[id] = w.some(slices.Clone(handleNames)...)
	}
	s := w.stored(id)
	r, units := w.choose(s.Querying(), w.queries[id])
	w.live[id] = units
	w.hear(w.step(func(d *subscription.Draft) { d.Follow(s.Nonce, w.resolve(r)) }))
}

func (w *world) retry(id string) {
	if w.live[id] == nil {
		return
	}
	r, err := w.stored(id).Retrying(nil)
	require.NoError(w.t, err)
	resolved := w.resolve(r)
	for _, target := range resolved.Targets { // its handle may be another plugin's now
		for i, unit := range w.live[id][target.Name] {
			fields := strings.Split(unit, " ")
			if fields[0] = target.Plugin; r.Form == request.Merging {
				fields[1] = target.Handle
			}
			w.live[id][target.Name][i] = strings.Join(fields, " ")
		}
	}
	w.owed[id]++
	w.hear(w.step(func(d *subscription.Draft) {
		_, err := d.Retry(resolved)
		require.NoError(w.t, err)
	}))
}

// diverge has a plugin lose a watch, or hold one that NCMP knows nothing of.
func (w *world) diverge(name string) {
	if holds := w.plugins[name].holds; len(holds) > 0 && w.random.IntN(2) == 0 {
		delete(holds, pick(w, slices.Sorted(maps.Keys(holds))))
	} else {
		holds[unitName(name, pick(w, handleNames), dmi.Running, pick(w, []string{"/a", "/forgotten"}))] = true
	}
}

// reconcile compares once, so it also acts on differences that are only on their way. It tells whether it found any.
func (w *world) reconcile(name string) bool {
	own, held := func(plugin string) bool { return plugin == name }, map[subscription.Watch]bool{}
	for unit := range w.plugins[name].holds {
		fields := strings.Split(unit, " ")
		watch := subscription.Watch{Form: request.Merging, Handle: fields[1], Datastore: fields[2], Path: fields[3]}
		if watch.Handle == "" {
			watch.Form = request.DataJob
		}
		held[watch] = true
	}
	surplus, missing := maps.Clone(held), map[subscription.Watch]bool{}
	for _, id := range clientNames {
		if s := w.stored(id); s != nil {
			s.EachWatch(own, func(watch subscription.Watch, accepted bool) {
				if delete(surplus, watch); accepted && !held[watch] {
					missing[watch] = true
				}
			})
		}
	}
	w.hear(w.step(func(d *subscription.Draft) {
		for _, id := range clientNames {
			d.Resume(id, own, missing)
		}
		for _, watch := range slices.SortedFunc(maps.Keys(surplus), func(a, b subscription.Watch) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) }) {
			d.DropSurplus(name, own, []subscription.Watch{watch}, []string{deviceOf(unitName(name, watch.Handle, watch.Datastore, watch.Path))})
		}
	}))
	return len(surplus)+len(missing) > 0
}

func deviceOf(unit string) string {
	fields := strings.Split(unit, " ")
	if fields[1] == "" {
		return selector.Objects(fields[3])[0].ID
	}
	return fields[1]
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
	switch n := w.random.IntN(112) - 12; {
	case n < -8:
		w.retry(pick(w, clientNames))
	case n < -4:
		w.follow(pick(w, clientNames))
	case n < 0 && !w.diverges:
	case n < -2:
		w.diverge(pick(w, pluginNames))
	case n < 0:
		w.reconcile(pick(w, pluginNames))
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
	for _, id := range clientNames {
		w.follow(id)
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
		if due.Empty() && (!w.diverges || !slices.ContainsFunc(pluginNames, w.reconcile)) {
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
			for _, target := range w.stored(id).Targets {
				if device, refused := strings.CutSuffix(target.Reason, " refuses"); refused {
					require.True(w.t, device == target.Handle && w.refusals[device], "%s has the reason %q", target.Name, target.Reason)
				} else if target.State == subscription.Rejected && w.plugins[target.Plugin] != nil && w.plugins[target.Plugin].perDevice {
					require.Contains(w.t, target.Reason, "cm handle", "%s is rejected for another's fault", target.Name)
				}
			}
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
				queries: map[string][]string{}, refusals: map[string]bool{}, diverges: seed%4 >= 2,
			}
			w.policy.NewID = func() string {
				return fmt.Sprintf("%08x-0000-4000-8000-%012x", w.random.Uint32(), w.random.Uint64()>>16)
			}
			if seed%2 == 1 { // most requests must then be split
				w.policy.MaxRecordBytes = func(string) int { return 830 }
			}
			for _, name := range pluginNames {
				w.plugins[name] = &plugin{holds: map[string]bool{}, rejects: map[string]bool{}, perDevice: name == "http://a" || seed%3 == 0}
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
