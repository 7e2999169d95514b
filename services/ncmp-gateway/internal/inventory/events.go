package inventory

import "time"

// Stream is a kind of event. Each has a topic and an order of its own.
type Stream string

// The streams.
const (
	LifecycleStream Stream = "lifecycle"
	TrustStream     Stream = "trust"
)

// Event is a change of one handle, in no wire format yet. The tags are a storage format.
type Event struct {
	// ID and Time are set on an event that was read from the outbox.
	ID   string    `json:"-"`
	Time time.Time `json:"-"`

	Handle string `json:"handle"`
	// Old is zero for a new handle.
	Old Facts `json:"old,omitzero"`
	New Facts `json:"new"`
}

// Facts are what an event tells of a handle. A trust event has only Trust.
type Facts struct {
	State        State  `json:"state,omitempty"`
	AlternateID  string `json:"alternateId,omitempty"`
	ModuleSetTag string `json:"tag,omitempty"`
	DataProducer string `json:"producer,omitempty"`
	// Public is left out where it has not changed.
	Public Properties `json:"public,omitempty"`
	Trust  string     `json:"trust,omitempty"`
}

func factsOf(h *Handle, state State) Facts {
	return Facts{State: state, AlternateID: h.AlternateID, ModuleSetTag: h.ModuleSetTag, DataProducer: h.DataProducer}
}

func (c *change) note(stream Stream, id string, old, next Facts) {
	c.events[stream] = append(c.events[stream], Event{Handle: id, Old: old, New: next})
}

// noteLifecycle follows upstream, where properties and a first alternate id are no event by themselves.
func (c *change) noteLifecycle(old, next *Handle) {
	switch {
	case old == nil:
		created := factsOf(next, next.State)
		created.Public = next.Public
		c.note(LifecycleStream, next.ID, Facts{}, created)
	case next == nil:
		c.note(LifecycleStream, old.ID, factsOf(old, old.State), factsOf(old, Deleting))
		c.note(LifecycleStream, old.ID, Facts{State: Deleting}, factsOf(old, Deleted))
	case old.State != next.State, old.DataProducer != next.DataProducer, old.AlternateID != next.AlternateID && old.AlternateID != "":
		before, after := factsOf(old, old.State), factsOf(next, next.State)
		if old.Public != next.Public {
			before.Public, after.Public = old.Public, next.Public
		}
		c.note(LifecycleStream, old.ID, before, after)
	}
}

func (c *change) noteTrust(old, next *Handle) {
	switch {
	case next == nil:
	case old != nil:
		c.noteTrustLevels(next.ID, c.trust.Of(old), c.trust.Of(next))
	case c.trust.Of(next) == TrustNone:
		c.noteTrustLevels(next.ID, "", TrustNone)
	}
}

func (c *change) noteTrustLevels(id, old, next string) {
	if old != next {
		c.note(TrustStream, id, Facts{Trust: old}, Facts{Trust: next})
	}
}
