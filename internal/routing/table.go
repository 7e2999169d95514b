// Package routing finds the subscriptions that name a change's handle, and a path that it touches.
package routing

import (
	"slices"
	"strings"
	"sync"

	"example.com/ncmp/pkg/yang/datapath"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
)

// Table is a copy of the coordinator's routes, arranged for matching. The zero value is empty.
type Table struct {
	mu            sync.RWMutex
	subscriptions map[string]*Subscription
	handles       map[string]handle
}

// Subscription is one in a Table.
type Subscription struct {
	ID, Topic string
	handles   []string
}

type filter struct {
	subscription *Subscription
	paths        datapath.Filter
}

type handle struct {
	audience    *audience
	alternateID datapath.Path
}

// An audience is the filters on a handle. It never changes, and handles with
// the same filters share one, so that memory does not grow with handles times paths.
type audience struct {
	filters []*filter
	paths   func() *datapath.Index[*Subscription]
}

func newAudience(filters []*filter) *audience {
	return &audience{filters, sync.OnceValue(func() *datapath.Index[*Subscription] {
		index := &datapath.Index[*Subscription]{}
		for _, f := range filters {
			index.Add(f.paths, f.subscription)
		}
		return index
	})}
}

// Apply takes changes from the coordinator's feed, all at once.
func (t *Table) Apply(fromScratch bool, routes []*ncmpv1.Route) {
	if !fromScratch && len(routes) == 0 {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if fromScratch || t.handles == nil {
		t.subscriptions, t.handles = map[string]*Subscription{}, map[string]handle{}
	}
	for _, route := range routes {
		if old := t.subscriptions[route.GetSubscriptionId()]; old != nil {
			t.remove(old)
		}
		if !route.GetRemoved() {
			t.add(route)
		}
	}
}

func (t *Table) add(route *ncmpv1.Route) {
	sub := &Subscription{ID: route.GetSubscriptionId(), Topic: route.GetTopic()}
	t.subscriptions[sub.ID] = sub
	listKeys := map[string][]string{}
	for _, list := range route.GetListKeys() {
		listKeys[list.GetList()] = list.GetKeys()
	}
	for _, given := range route.GetFilters() {
		f := &filter{subscription: sub}
		for _, path := range given.GetPaths() {
			paths, _ := datapath.ParseFilter(path) // the subscription shows what is wrong with it
			f.paths = append(f.paths, paths.WithListKeys(listKeys)...)
		}
		successors := map[*audience]*audience{nil: newAudience([]*filter{f})}
		for _, named := range given.GetHandles() {
			h := t.handles[named.GetId()]
			if successors[h.audience] == nil {
				successors[h.audience] = newAudience(append(slices.Clip(h.audience.filters), f))
			}
			if h.audience = successors[h.audience]; named.GetAlternateId() != "" {
				h.alternateID = datapath.AppendTarget(nil, named.GetAlternateId())
			}
			t.handles[named.GetId()], sub.handles = h, append(sub.handles, named.GetId())
		}
	}
	slices.Sort(sub.handles)
	sub.handles = slices.Compact(sub.handles)
}

func (t *Table) remove(sub *Subscription) {
	delete(t.subscriptions, sub.ID)
	successors := map[*audience]*audience{}
	for _, id := range sub.handles {
		h := t.handles[id]
		if successors[h.audience] == nil {
			successors[h.audience] = newAudience(slices.DeleteFunc(slices.Clone(h.audience.filters), func(f *filter) bool { return f.subscription == sub }))
		}
		if h.audience = successors[h.audience]; len(h.audience.filters) > 0 {
			t.handles[id] = h
		} else {
			delete(t.handles, id)
		}
	}
}

// Len counts the subscriptions.
func (t *Table) Len() int {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return len(t.subscriptions)
}

// Has tells whether any subscription names a handle.
func (t *Table) Has(id []byte) bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.handles[string(id)].audience != nil
}

// Match returns the subscriptions that want a change, each once, in order of id.
// targets is called only if the handle has any.
func (t *Table) Match(id []byte, targets func() []string) []*Subscription {
	t.mu.RLock()
	h, watched := t.handles[string(id)]
	t.mu.RUnlock()
	if !watched {
		return nil
	}
	var matched []*Subscription
	var room [8]datapath.Step
	index := h.audience.paths()
	for _, text := range targets() {
		target := datapath.AppendTarget(room[:0], text)
		matched = index.Match(matched, target)
		// 3GPP devices name a target from the top of the network, and data jobs' paths start at the handle.
		if below, found := target.CutPrefix(h.alternateID); found && len(h.alternateID) > 0 {
			matched = index.Match(matched, below)
		}
		if len(matched) > 4*len(h.audience.filters) { // many edits must not multiply the matches
			matched = distinct(matched)
		}
	}
	return distinct(matched)
}

func distinct(subs []*Subscription) []*Subscription {
	slices.SortFunc(subs, func(a, b *Subscription) int { return strings.Compare(a.ID, b.ID) })
	return slices.Compact(subs)
}
