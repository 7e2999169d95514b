package subscription

import (
	"fmt"
	"maps"
	"slices"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/selector"
	"example.com/ncmp/services/subscription-coordinator/internal/request"
)

// The reasons for which NCMP itself rejects a target.
const (
	reasonNotFound = "cm handle not found"
	reasonNoObject = `the selector does not start with a device's name, such as /SubNetwork[id="1"]/ManagedElement[id="7"]`
	reasonNoPlugin = "the cm handle was registered without a plugin"
	reasonRemoved  = "the cm handle was removed"
	reasonTooLarge = "the cm handle with its private properties is too large for the plugin's topic"
)

// Resolved is a valid create whose targets have been looked up.
type Resolved struct {
	Request request.Request
	Scopes  []events.Scope
	// Targets are pending, or rejected where no plugin can serve them.
	Targets []Target
	// Handles are those of the pending targets, each once.
	Handles []Handle
	// These may be filled in afterwards, for the Subscription.
	ListKeys map[string][]string
	Chosen   map[string]string
}

// Paths are those that changes are matched against.
func (r Resolved) Paths() []string {
	return (&Subscription{Form: r.Request.Form, Scopes: r.Scopes, Targets: r.Targets}).Paths()
}

// References are the ids and alternate ids that Resolve will look for.
func References(r request.Request) []string {
	if r.Form == request.Merging {
		return r.Targets()
	}
	var names []string
	seen := map[string]bool{}
	for _, text := range r.Selectors {
		for _, object := range selector.Objects(text) {
			if !seen[object.Name] {
				seen[object.Name], names = true, append(names, object.Name)
			}
		}
	}
	return names
}

// Resolve finds each target's handle among those that the inventory returned
// for References. forms has the forms that each of their plugins reads.
func Resolve(r request.Request, found []Handle, forms map[string][]request.Form) Resolved {
	index := map[string]*Handle{}
	for i, h := range found {
		if index[h.ID] = &found[i]; h.AlternateID != "" {
			index[h.AlternateID] = &found[i]
		}
	}
	resolved, listed := outline(r), map[string]bool{}
	for i := range resolved.Targets {
		t := &resolved.Targets[i]
		h, reason := locate(r.Form, t, index)
		if h != nil {
			t.Handle, t.AlternateID, t.Plugin = h.ID, h.AlternateID, h.Plugin
			if r.Queries != nil {
				t.Registration = h.Registration
			}
			if h.Plugin == "" {
				reason = reasonNoPlugin
			} else if !slices.Contains(forms[h.Plugin], r.Form) {
				reason = fmt.Sprintf("the plugin %s does not read %s subscriptions", h.Plugin, r.Form)
			}
		}
		if reason != "" {
			t.State, t.Reason = Rejected, reason
		} else if !listed[h.ID] {
			listed[h.ID], resolved.Handles = true, append(resolved.Handles, *h)
		}
	}
	return resolved
}

// outline brings both forms into one model.
func outline(r request.Request) Resolved {
	resolved, places := Resolved{Request: r}, map[string]int{}
	add := func(names []string, scope events.Scope) {
		for _, name := range names {
			i, seen := places[name]
			if !seen {
				i, places[name] = len(resolved.Targets), len(resolved.Targets)
				resolved.Targets = append(resolved.Targets, Target{Name: name, State: Pending})
			}
			resolved.Targets[i].Scopes = append(resolved.Targets[i].Scopes, len(resolved.Scopes))
		}
		resolved.Scopes = append(resolved.Scopes, scope)
	}
	for _, p := range r.Predicates {
		add(p.Targets, p.Scope)
	}
	for _, text := range r.Selectors {
		add([]string{text}, events.Scope{Paths: []string{text}})
	}
	return resolved
}

// locate gives a selector to the innermost object on its way that is a handle.
func locate(form request.Form, t *Target, index map[string]*Handle) (h *Handle, reason string) {
	if form == request.Merging {
		if h = index[t.Name]; h == nil {
			return nil, reasonNotFound
		}
		return h, ""
	}
	reason = reasonNoObject
	for _, object := range slices.Backward(selector.Objects(t.Name)) {
		if h, reason = index[object.Name], reasonNotFound; h != nil {
			t.Below = object.Below
			return h, ""
		}
	}
	return nil, reason
}

// Retrying returns a request for the rejected among some targets, or among all, for Resolve and then Draft.Retry.
// It fails with a *problem.Problem for a name that is no target.
func (s *Subscription) Retrying(names []string) (request.Request, error) {
	states := make(map[string]State, len(s.Targets))
	for _, t := range s.Targets {
		states[t.Name] = t.State
	}
	if i := slices.IndexFunc(names, func(name string) bool { return states[name] == "" }); i >= 0 {
		return request.Request{}, request.Invalid("the subscription has no target %.300q", names[i])
	}
	if len(names) == 0 {
		names = slices.Sorted(maps.Keys(states))
	}
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return states[name] != Rejected })
	r := request.Request{ID: s.ID, Wish: request.Wish{Form: s.Form, Queries: s.Queries}}
	if s.Form == request.DataJob {
		r.Selectors = names
	} else {
		r.Predicates = []events.Predicate{{Targets: names, Scope: events.Scope{Paths: s.Paths()}}}
	}
	return r, nil
}
