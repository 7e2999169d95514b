package subscription

import (
	"slices"

	"example.com/ncmp/services/subscription-coordinator/internal/request"
)

// SurplusID stands for the subscription in a request to drop what no subscription wants.
const SurplusID = "ncmp-reconciliation"

// Watch is a unit as its plugin knows it. A data job's has only its selector, as Path.
type Watch struct {
	Form                    request.Form
	Handle, Datastore, Path string
}

func (u Unit) watch() Watch {
	if u.Form == request.DataJob {
		return Watch{Form: u.Form, Path: u.Path}
	}
	return Watch{u.Form, u.Handle, u.Datastore, u.Path}
}

// EachWatch visits those that a subscription wants of some plugins, and says which it takes them to hold.
func (s *Subscription) EachWatch(of func(plugin string) bool, visit func(w Watch, accepted bool)) {
	for _, t := range s.where(func(t *Target) bool { return s.wants(t) && of(t.Plugin) }) {
		for _, u := range s.units(t) {
			visit(u.watch(), t.State == Accepted)
		}
	}
}

// Resume asks again for a subscription's accepted targets of which some plugins lack a watch.
func (d *Draft) Resume(id string, of func(plugin string) bool, missing map[Watch]bool) {
	e := d.subscription(id)
	if e == nil || e.Deleting {
		return
	}
	isMissing := func(u Unit) bool { return missing[u.watch()] }
	targets := e.where(func(t *Target) bool {
		return t.State == Accepted && of(t.Plugin) && slices.ContainsFunc(e.units(t), isMissing)
	})
	for i, slots := range d.slotsOf(e, targets) {
		for _, s := range slots {
			if isMissing(s.Unit) {
				s.Held = min(s.Held, Maybe)
			}
		}
		targets[i].State, e.dirty, e.resumed = Pending, true, true
	}
}

// DropSurplus has a plugin drop watches that nobody wants. Each comes with the id of its handle, as the plugin has it.
func (d *Draft) DropSurplus(plugin string, of func(plugin string) bool, watches []Watch, handles []string) {
	d.loadHandles(handles)
	units := make([]Unit, len(watches))
	for i, w := range watches {
		units[i] = Unit{w.Form, plugin, handles[i], w.Datastore, w.Path}
		// Requests for one handle must go to one of the plugin's URLs, or they would not stay in order.
		if h := d.stored[handles[i]]; h != nil && of(h.Plugin) {
			units[i].Plugin = h.Plugin
		}
	}
	for _, s := range d.load(units) {
		if s.Subscribers == 0 && s.Change == "" {
			s.Held, s.leaver = Maybe, SurplusID
		}
	}
}
