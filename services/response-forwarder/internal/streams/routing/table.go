// Package routing delivers a change to each subscription that names a topic,
// its handle, and a path that it touches.
package routing

import (
	"slices"
	"strings"
	"sync"

	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
)

// Table is a copy of the coordinator's routes, arranged for matching. The zero value is empty.
type Table struct {
	mu            sync.RWMutex
	subscriptions map[string]*subscription
	handles       map[string]handle
}

type subscription struct {
	id, topic string
	handles   []string
}

type filter struct {
	subscription *subscription
	paths        [][]step
}

type handle struct {
	audience    *audience
	alternateID []step
}

// An audience is the filters on a handle. It never changes, and handles with
// the same filters share one, so that memory does not grow with handles times paths.
type audience struct {
	filters []*filter
	paths   func() *node
}

func newAudience(filters []*filter) *audience {
	return &audience{filters, sync.OnceValue(func() *node {
		root := &node{}
		for _, f := range filters {
			for _, path := range f.paths {
				root.insert(path, f.subscription)
			}
		}
		return root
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
		t.subscriptions, t.handles = map[string]*subscription{}, map[string]handle{}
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
	sub := &subscription{id: route.GetSubscriptionId(), topic: route.GetTopic()}
	t.subscriptions[sub.id] = sub
	for _, given := range route.GetFilters() {
		f := &filter{subscription: sub}
		for _, path := range given.GetPaths() {
			f.paths = append(f.paths, parseFilter(path)...)
		}
		successors := map[*audience]*audience{nil: newAudience([]*filter{f})}
		for _, named := range given.GetHandles() {
			h := t.handles[named.GetId()]
			if successors[h.audience] == nil {
				successors[h.audience] = newAudience(append(slices.Clip(h.audience.filters), f))
			}
			if h.audience = successors[h.audience]; named.GetAlternateId() != "" {
				h.alternateID = appendTarget(nil, named.GetAlternateId())
			}
			t.handles[named.GetId()], sub.handles = h, append(sub.handles, named.GetId())
		}
	}
	slices.Sort(sub.handles)
	sub.handles = slices.Compact(sub.handles)
}

func (t *Table) remove(sub *subscription) {
	delete(t.subscriptions, sub.id)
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

// match returns the subscriptions that want a change, each once, in order of id.
// targets is called only if the handle has any.
func (t *Table) match(id []byte, targets func() []string) []*subscription {
	t.mu.RLock()
	h, watched := t.handles[string(id)]
	t.mu.RUnlock()
	if !watched {
		return nil
	}
	var matched []*subscription
	var room [8]step
	root := h.audience.paths()
	for _, text := range targets() {
		target := appendTarget(room[:0], text)
		matched = root.match(matched, target)
		// 3GPP devices name a target from the top of the network, and data jobs' paths start at the handle.
		if n := len(h.alternateID); n > 0 && len(target) >= n && slices.Equal(target[:n], h.alternateID) {
			matched = root.match(matched, target[n:])
		}
		if len(matched) > 4*len(h.audience.filters) { // many edits must not multiply the matches
			matched = distinct(matched)
		}
	}
	return distinct(matched)
}

func distinct(subs []*subscription) []*subscription {
	slices.SortFunc(subs, func(a, b *subscription) int { return strings.Compare(a.id, b.id) })
	return slices.Compact(subs)
}
