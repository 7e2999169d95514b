package subscription

import (
	"maps"
	"slices"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/services/subscription-coordinator/internal/request"
)

// Querying returns the request that a subscription by query was made from, without targets.
func (s *Subscription) Querying() request.Request {
	r := request.Request{ID: s.ID, Wish: request.Wish{Form: s.Form, Queries: s.Queries}}
	for _, scope := range s.Scopes {
		r.Predicates = append(r.Predicates, events.Predicate{Scope: scope})
	}
	return r
}

// Follow makes a subscription's targets those that its queries choose now. A target that stays keeps its state.
func (d *Draft) Follow(nonce string, resolved Resolved) {
	e := d.following(resolved.Request.ID, nonce)
	if e == nil {
		return
	}
	d.Warn(e.ID, nonce, resolved.Chosen, "")
	joining := make(map[string]*Target, len(resolved.Targets))
	for i := range resolved.Targets {
		joining[resolved.Targets[i].Name] = &resolved.Targets[i]
	}
	leaving := map[string]bool{}
	for _, t := range e.Targets {
		if now := joining[t.Name]; now != nil && now.Registration == t.Registration && slices.Equal(now.Scopes, t.Scopes) {
			delete(joining, t.Name)
		} else {
			leaving[t.Name] = true
		}
	}
	outdated := d.adopt(slices.DeleteFunc(slices.Clone(resolved.Handles), func(h Handle) bool { return joining[h.ID] == nil }))
	d.remove(e, func(t *Target) bool { return leaving[t.Name] })
	for _, t := range resolved.Targets {
		if joining[t.Name] != nil && !outdated[t.Handle] {
			e.Targets, e.dirty, e.rerouted = append(e.Targets, t), true, true
			e.moved = e.moved || t.State == Rejected
		}
	}
	d.enrol(e, e.where(func(t *Target) bool { return joining[t.Name] != nil && e.wants(t) }), nil)
	d.AddListKeys(e.ID, resolved.ListKeys)
}

// Warn notes what a subscription's queries have chosen, and why it cannot follow them.
func (d *Draft) Warn(id, nonce string, chosen map[string]string, warning string) {
	if e := d.following(id, nonce); e != nil && (e.Warning != warning || !maps.Equal(e.Chosen, chosen)) {
		e.Warning, e.Chosen, e.dirty = warning, chosen, true
	}
}

func (d *Draft) following(id, nonce string) *edit {
	if e := d.subscription(id); e != nil && e.Nonce == nonce && !e.Deleting {
		return e
	}
	return nil
}

// remove forgets targets that a query no longer chooses. Pointers to targets are invalid afterwards.
func (d *Draft) remove(e *edit, leaves func(*Target) bool) {
	leaving := e.where(leaves)
	if len(leaving) == 0 {
		return
	}
	d.release(e, slices.DeleteFunc(leaving, func(t *Target) bool { return !e.wants(t) }))
	e.Targets = slices.DeleteFunc(e.Targets, func(t Target) bool { return leaves(&t) })
	e.dirty, e.moved, e.rerouted = true, true, true
}
