package subscription

import (
	"maps"
	"math"
)

// Reconcile brings stored handles up to date. asked are as they were stored
// when the inventory was asked about them, and current is its answer, by id.
// It edits at most limit subscriptions, and tells whether that was enough.
func (d *Draft) Reconcile(asked []Handle, current map[string]Handle, limit int) (complete bool) {
	d.loadHandles(IDs(asked))
	var removed []string
	for _, before := range asked {
		stored := d.stored[before.ID]
		if stored == nil || !stored.sameRegistration(before) {
			continue // a create has brought newer word
		}
		if h, exists := current[before.ID]; exists && h.sameRegistration(before) {
			d.keep(h)
		} else {
			removed = append(removed, before.ID)
		}
	}
	return d.evict(removed, limit)
}

// adopt stores a create's handles. It returns those that the create knows only an earlier registration of.
func (d *Draft) adopt(handles []Handle) (outdated map[string]bool) {
	d.loadHandles(IDs(handles))
	outdated = map[string]bool{}
	var replaced []string
	for _, h := range handles {
		if stored := d.stored[h.ID]; stored != nil && stored.Registration > h.Registration {
			outdated[h.ID] = true
		} else if stored != nil && !stored.sameRegistration(h) {
			replaced = append(replaced, h.ID)
		}
	}
	d.evict(replaced, math.MaxInt)
	for _, h := range handles {
		if !outdated[h.ID] {
			d.keep(h)
		}
	}
	return outdated
}

func (d *Draft) keep(h Handle) {
	if stored := d.stored[h.ID]; stored == nil || !stored.Equal(h) {
		d.stored[h.ID], d.effects.Handles = &h, append(d.effects.Handles, h)
	}
}

// evict takes loaded handles out of up to limit subscriptions. A handle stays stored until the last has let go.
func (d *Draft) evict(ids []string, limit int) (complete bool) {
	if len(ids) == 0 {
		return true
	}
	gone := map[string]bool{}
	for _, id := range ids {
		h := d.stored[id]
		gone[id], d.departed[pluginHandle{h.Plugin, id}], d.stored[id] = true, *h, nil
	}
	subscribers := read(d, func() ([]string, error) { return d.source.Subscribers(ids) })
	for _, id := range subscribers[:min(limit, len(subscribers))] {
		e := d.subscription(id)
		if e == nil {
			continue
		}
		targets := e.where(func(t *Target) bool { return gone[t.Handle] && e.wants(t) })
		for _, slots := range d.slotsOf(e, targets) {
			for _, s := range slots {
				// The plugin may have forgotten the device, so whoever wants its next registration must ask again.
				s.Held = min(s.Held, Maybe)
			}
		}
		if e.Queries == nil {
			d.reject(e, targets, reasonRemoved)
		} else if !e.Deleting {
			d.remove(e, func(t *Target) bool { return gone[t.Handle] })
		}
	}
	return len(subscribers) <= limit
}

// Equal tells whether two handles are alike in every field.
func (h Handle) Equal(other Handle) bool {
	return h.ID == other.ID && h.AlternateID == other.AlternateID && h.ModuleSet == other.ModuleSet &&
		h.sameRegistration(other) && maps.Equal(h.Private, other.Private)
}

func (h Handle) sameRegistration(other Handle) bool {
	return h.Registration == other.Registration && h.Plugin == other.Plugin
}

// IDs returns those of handles.
func IDs(handles []Handle) []string {
	ids := make([]string, len(handles))
	for i, h := range handles {
		ids[i] = h.ID
	}
	return ids
}
