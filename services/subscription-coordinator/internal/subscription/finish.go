package subscription

import (
	"maps"
	"slices"
	"time"
)

// Effects are all that a step comes to. They must be stored together, and only then published.
type Effects struct {
	Saved   []*Subscription
	Removed []string
	// Growth is the change in the number of subscriptions.
	Growth int
	// Rerouted have a new Route.
	Rerouted []*Subscription

	Handles      []Handle
	Joined, Left []Link
	Units        []UnitEffect

	// Changes are stored, Sent are published too, and Ended are deleted last, with their Waits.
	Changes, Sent []*Change
	Ended         []string
	Waits         []Wait

	// Outcomes go to the client in this order.
	Outcomes []Outcome
}

// Link says that a subscription wants something of a handle.
type Link struct {
	Handle, Subscription string
}

// Wait says that a subscription waits for a change. It may be stored already.
type Wait struct {
	Change, Subscription string
}

// UnitEffect is a unit whose Holding has changed.
type UnitEffect struct {
	Unit          Unit
	Before, After Holding
}

// Finish asks plugins for whatever the step has left to do, decides the
// targets that it has touched, and reports to the clients that are due a report.
func (d *Draft) Finish() (Effects, error) {
	for i := 0; i < len(d.edits); i++ { // which may grow
		d.hasten(d.edits[i])
	}
	for _, e := range d.edits {
		d.askForWanted(e)
	}
	d.dropUnwanted()
	for _, e := range d.edits {
		d.review(e)
		d.report(e)
		d.save(e)
	}
	for _, s := range d.slots {
		if s.Holding != s.before {
			d.effects.Units = append(d.effects.Units, UnitEffect{s.Unit, s.before, s.Holding})
		}
	}
	if d.err != nil {
		return Effects{}, d.err
	}
	return d.effects, nil
}

// hasten keeps a new request from waiting for the next attempt at a device that was down.
func (d *Draft) hasten(e *edit) {
	if !e.begun {
		return
	}
	changes := map[string]bool{}
	for _, slots := range d.slotsOf(e, e.where((*Target).pending)) {
		for _, s := range slots {
			changes[s.Change] = true
		}
	}
	delete(changes, "")
	for _, id := range slices.Sorted(maps.Keys(changes)) {
		if c := d.change(id); c != nil && c.Unreachable {
			d.resend(c)
		}
	}
}

// review accepts the targets that have nothing left to wait for.
func (d *Draft) review(e *edit) {
	targets, waits := e.where((*Target).undecided), map[string]bool{}
	for i, slots := range d.slotsOf(e, targets) {
		t := targets[i]
		t.Waits = nil
		for _, s := range slots {
			othersWantIt := e.Deleting && s.Subscribers > 0
			if s.Change != "" && !othersWantIt && !slices.Contains(t.Waits, s.Change) {
				t.Waits, waits[s.Change] = append(t.Waits, s.Change), true
			}
		}
		if len(t.Waits) == 0 {
			d.conclude(e, t, Accepted)
		}
	}
	for _, change := range slices.Sorted(maps.Keys(waits)) {
		d.effects.Waits = append(d.effects.Waits, Wait{change, e.ID})
	}
}

func (d *Draft) report(e *edit) {
	waiting := e.waitingFor()
	if e.begun {
		if e.Asked = slices.Sorted(maps.Keys(waiting)); e.twoStep {
			d.tell(e, Ack)
		}
	}
	if first := !e.Deadline.IsZero(); first && len(waiting) == 0 || !first && e.moved {
		e.Deadline = time.Time{}
		d.tell(e, Result)
	}
}

func (d *Draft) save(e *edit) {
	if !e.dirty {
		return
	}
	effects := &d.effects
	if e.Deleting && len(e.where((*Target).pending)) == 0 {
		effects.Removed, effects.Growth = append(effects.Removed, e.ID), effects.Growth-1
	} else {
		effects.Saved = append(effects.Saved, e.Subscription)
	}
	if !e.stored {
		effects.Growth++
	}
	if !e.rerouted {
		return
	}
	effects.Rerouted = append(effects.Rerouted, e.Subscription)
	wanted := e.handles()
	effects.Joined = append(effects.Joined, linksOnlyIn(wanted, e.linked, e.ID)...)
	effects.Left = append(effects.Left, linksOnlyIn(e.linked, wanted, e.ID)...)
}

func linksOnlyIn(these, those map[string]bool, subscription string) (links []Link) {
	for _, handle := range slices.Sorted(maps.Keys(these)) {
		if !those[handle] {
			links = append(links, Link{handle, subscription})
		}
	}
	return links
}

// waitingFor returns the plugins that have yet to say anything of some target.
func (s *Subscription) waitingFor() map[string]bool {
	plugins := map[string]bool{}
	for _, t := range s.where(func(t *Target) bool { return t.pending() && !t.unreachable() }) {
		plugins[t.Plugin] = true
	}
	return plugins
}
