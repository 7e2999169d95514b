package subscription

import (
	"maps"
	"slices"

	"example.com/ncmp/services/subscription-coordinator/internal/request"
)

// askForWanted makes changes for the units that a subscription waits for, unless one is outstanding.
func (d *Draft) askForWanted(e *edit) {
	if e.Deleting {
		return
	}
	targets := e.where((*Target).undecided)
	slots := d.slotsOf(e, targets)
	for i := range slots {
		slots[i] = slices.DeleteFunc(slots[i], func(s *slot) bool { return s.Held == Yes || s.Change != "" && !s.Parked })
	}
	d.loadHandlesOf(slices.Concat(slots...))
	template := Change{Form: e.Form, Subscription: e.ID, Owner: e.Nonce, Data: e.Data, Resumed: e.resumed}
	byPlugin, taken := map[string][]*slot{}, map[*slot]bool{}
	var tooLarge []*Target
	for i, t := range targets {
		needed := slices.DeleteFunc(slots[i], func(s *slot) bool { return taken[s] })
		if len(needed) == 0 {
			continue
		}
		if template.Plugin = t.Plugin; !d.eachFits(template, needed) {
			tooLarge = append(tooLarge, t)
			continue
		}
		for _, s := range needed {
			taken[s] = true
		}
		byPlugin[t.Plugin] = append(byPlugin[t.Plugin], needed...)
	}
	d.reject(e, tooLarge, reasonTooLarge)
	for _, plugin := range slices.Sorted(maps.Keys(byPlugin)) {
		template.Plugin = plugin
		d.open(template, byPlugin[plugin])
	}
}

// eachFits tells whether the longest of a handle's units fits a record of its own.
func (d *Draft) eachFits(c Change, slots []*slot) bool {
	longest := slices.MaxFunc(slots, func(a, b *slot) int { return len(a.Path) - len(b.Path) })
	size := len(longest.Path) + 2*len(longest.Handle) + 2*len(c.Subscription) + len(c.Plugin)
	for name, value := range d.handle(c.Plugin, longest.Handle).Private {
		size += len(name) + len(value) + 1
	}
	// Encoding costs more than all else, and JSON grows a text sixfold at worst.
	const growth, envelope = 6, 1024
	maxBytes := d.policy.MaxRecordBytes(c.Plugin)
	if c.Data.Types == nil && c.Data.Filter == nil && growth*size+envelope <= maxBytes {
		return true
	}
	c.ID, c.Sent = changeID(d.policy.NewID()), d.now
	d.fill(&c, []*slot{longest})
	return c.Record().Size() <= maxBytes
}

// dropUnwanted makes changes for the units that have lost their last subscriber, unless one is outstanding.
func (d *Draft) dropUnwanted() {
	type addressee struct {
		form           request.Form
		plugin, leaver string
	}
	var order []addressee
	unwanted := map[addressee][]*slot{}
	for _, s := range d.slots {
		if s.Subscribers == 0 && s.Held != No && s.Change == "" {
			to := addressee{s.Form, s.Plugin, s.leaver}
			if unwanted[to] == nil {
				order = append(order, to)
			}
			unwanted[to] = append(unwanted[to], s)
		}
	}
	for _, to := range order {
		d.open(Change{Delete: true, Form: to.form, Plugin: to.plugin, Subscription: to.leaver}, unwanted[to])
	}
}

// open sends units in one change, or in as many as the plugin's topic needs.
func (d *Draft) open(template Change, slots []*slot) {
	c := template
	c.ID, c.Sent = changeID(d.policy.NewID()), d.now
	d.fill(&c, slots)
	if size, maxBytes := c.Record().Size(), d.policy.MaxRecordBytes(c.Plugin); size > maxBytes && len(slots) > 1 {
		parts := size/maxBytes + 1
		for part := range slices.Chunk(slots, (len(slots)+parts-1)/parts) {
			d.open(template, part)
		}
		return
	}
	for _, s := range slots {
		s.Change, s.Parked = c.ID, false
	}
	d.send(&c)
}

func (d *Draft) loadHandlesOf(slots []*slot) {
	ids := make([]string, len(slots))
	for i, s := range slots {
		ids[i] = s.Handle
	}
	d.loadHandles(ids)
}

func (d *Draft) fill(c *Change, slots []*slot) {
	d.loadHandlesOf(slots)
	units, listed := make([]Unit, len(slots)), map[string]bool{}
	c.Handles = nil
	for i, s := range slots {
		if units[i] = s.Unit; !listed[s.Handle] {
			listed[s.Handle], c.Handles = true, append(c.Handles, d.handle(c.Plugin, s.Handle))
		}
	}
	c.Predicates = predicatesOf(units)
}

func (d *Draft) send(c *Change) {
	c.Attempt, c.Unreachable = min(c.Attempt+1, lastAttempt), false
	c.Sent, c.Due = d.now, d.now.Add(d.policy.resendDelay(c.Attempt))
	d.effects.Changes, d.effects.Sent = append(d.effects.Changes, c), append(d.effects.Sent, c)
}
