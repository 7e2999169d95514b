package subscription

import (
	"slices"
	"time"
)

// Source is the stored state, for reading only. What is not stored is left out, or nil.
type Source interface {
	Count() (int, error)
	Subscription(id string) (*Subscription, error)
	// Holdings returns one for each unit, in order.
	Holdings(units []Unit) ([]Holding, error)
	Change(id string) (*Change, error)
	// Correlated returns the ids of up to two changes of a kind with a ce_correlationid.
	Correlated(correlation string, deletes bool) ([]string, error)
	// Waiting returns the ids of the subscriptions that may be waiting for a change.
	Waiting(change string) ([]string, error)
	// Handles returns those that some subscription wants something of.
	Handles(ids []string) ([]Handle, error)
	// Subscribers returns the ids of the subscriptions that want something of any of the handles.
	Subscribers(handles []string) ([]string, error)
}

// Policy is what decisions depend on, beside the stored state and the time.
type Policy struct {
	Timeout, MaxResendDelay time.Duration
	// Mode is the response mode of a request that names none.
	Mode             string
	MaxSubscriptions int
	// MaxRecordBytes is the size of the largest record that a plugin's topic takes.
	MaxRecordBytes func(plugin string) int
	// NewID returns a random UUID.
	NewID func() string
}

// Draft works out one step: one client's request, or any number of replies,
// timers or removals. It reads only what the step touches, and writes nothing.
// Once the Source has failed it reads as empty, and Finish returns the error.
type Draft struct {
	source Source
	policy Policy
	now    time.Time
	err    error

	// The slices keep the order of first use, so that equal input gives equal Effects.
	edits    []*edit
	byID     map[string]*edit
	slots    []*slot
	byUnit   map[Unit]*slot
	changes  map[string]*Change // nil for one that has ended
	stored   map[string]*Handle // nil for one that is not stored
	departed map[pluginHandle]Handle

	effects Effects
}

// An edit is a subscription in a Draft.
type edit struct {
	*Subscription
	stored bool
	// linked are the handles that it wanted something of when it was read.
	linked map[string]bool
	// begun is set where the step is its request, and twoStep where that is to be acknowledged.
	begun, twoStep bool
	// dirty needs storing, moved has a target in a new state, and rerouted has a new route.
	dirty, moved, rerouted bool
	// resumed is set where the step asks for what a plugin has lost.
	resumed bool
	// silent is set where the step is an import, of which the client is not told.
	silent bool
}

// A slot is a unit in a Draft.
type slot struct {
	Unit
	Holding
	before Holding
	// leaver is the subscription in whose name a delete would go.
	leaver string
}

type pluginHandle struct{ plugin, id string }

// NewDraft starts a step at a time.
func NewDraft(source Source, policy Policy, now time.Time) *Draft {
	return &Draft{
		source: source, policy: policy, now: now,
		byID: map[string]*edit{}, byUnit: map[Unit]*slot{}, changes: map[string]*Change{},
		stored: map[string]*Handle{}, departed: map[pluginHandle]Handle{},
	}
}

// read makes one call to the Source, unless an earlier one has failed.
func read[T any](d *Draft, call func() (T, error)) (value T) {
	if d.err != nil {
		return value
	}
	found, err := call()
	if d.err = err; err != nil {
		return value
	}
	return found
}

func (d *Draft) subscription(id string) *edit {
	if e, known := d.byID[id]; known {
		return e
	}
	s := read(d, func() (*Subscription, error) { return d.source.Subscription(id) })
	if s == nil {
		return nil
	}
	return d.track(&edit{Subscription: s, stored: true, linked: s.handles()})
}

func (d *Draft) track(e *edit) *edit {
	d.edits, d.byID[e.ID] = append(d.edits, e), e
	return e
}

// load returns a slot for each unit, in order.
func (d *Draft) load(units []Unit) []*slot {
	slots, first := make([]*slot, len(units)), len(d.slots)
	var missing []Unit
	for i, u := range units {
		if slots[i] = d.byUnit[u]; slots[i] == nil {
			slots[i], missing = &slot{Unit: u}, append(missing, u)
			d.slots, d.byUnit[u] = append(d.slots, slots[i]), slots[i]
		}
	}
	if len(missing) > 0 {
		for i, h := range read(d, func() ([]Holding, error) { return d.source.Holdings(missing) }) {
			d.slots[first+i].Holding, d.slots[first+i].before = h, h
		}
	}
	return slots
}

// slotsOf returns the slots of each target, with one read for them all.
func (d *Draft) slotsOf(e *edit, targets []*Target) [][]*slot {
	var units []Unit
	ends := make([]int, len(targets))
	for i, t := range targets {
		units = append(units, e.units(t)...)
		ends[i] = len(units)
	}
	slots, each, start := d.load(units), make([][]*slot, len(targets)), 0
	for i, end := range ends {
		each[i], start = slots[start:end], end
	}
	return each
}

func (d *Draft) change(id string) *Change {
	c, known := d.changes[id]
	if !known {
		if c = read(d, func() (*Change, error) { return d.source.Change(id) }); c != nil {
			for _, h := range c.Handles {
				d.departed[pluginHandle{h.Plugin, h.ID}] = h
			}
		}
		d.changes[id] = c
	}
	return c
}

// members are the units that a change still has.
func (d *Draft) members(c *Change) []*slot {
	return slices.DeleteFunc(d.load(c.units()), func(s *slot) bool { return s.Change != c.ID })
}

func (d *Draft) loadHandles(ids []string) {
	var missing []string
	for _, id := range ids {
		if _, known := d.stored[id]; !known {
			d.stored[id], missing = nil, append(missing, id)
		}
	}
	if len(missing) > 0 {
		for _, h := range read(d, func() ([]Handle, error) { return d.source.Handles(missing) }) {
			d.stored[h.ID] = &h
		}
	}
}

// handle is what a plugin is told of a loaded handle. One that has moved to
// another plugin must not show its new private properties to the old one.
func (d *Draft) handle(plugin, id string) Handle {
	if h := d.stored[id]; h != nil && h.Plugin == plugin {
		return *h
	}
	h := d.departed[pluginHandle{plugin, id}]
	h.ID, h.Plugin = id, plugin
	return h
}

// resendDelay starts at the timeout, and doubles.
func (p Policy) resendDelay(attempt int) time.Duration {
	delay := p.Timeout
	for ; attempt > 1 && delay < p.MaxResendDelay; attempt-- {
		delay *= 2
	}
	return min(delay, p.MaxResendDelay)
}
