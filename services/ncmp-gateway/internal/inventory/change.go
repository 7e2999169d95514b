package inventory

import (
	"math"
	"time"
)

// A change is the next version of the inventory while it is being decided. It does no I/O.
type change struct {
	base   *mirror
	limits Limits
	now    time.Time

	head         head
	trust        Trust
	trustChanged bool
	// overlay hides base. A reference that was given up is there as nil.
	overlay   Index
	revisions []*revision
	bySerial  map[int64]*revision
	// learned holds the module sets of tags that this change has looked up or synced.
	learned map[string]string

	jobGrowth map[string]int
	joined    map[string]*Handle
	events    map[Stream][]Event
}

// A revision is one registration before and after a change. Either may be nil.
type revision struct {
	stored, next *Handle
}

func newChange(base *mirror, limits Limits, now time.Time) *change {
	c := &change{
		base: base, limits: limits, now: now.Truncate(time.Millisecond),
		overlay: Index{}, bySerial: map[int64]*revision{}, learned: map[string]string{},
		jobGrowth: map[string]int{}, joined: map[string]*Handle{}, events: map[Stream][]Event{},
	}
	c.head, c.trust = base.current()
	return c
}

func (c *change) find(reference string) *Handle {
	if h, hidden := c.overlay[reference]; hidden {
		return h
	}
	return c.base.find(reference)
}

func (c *change) byID(id string) *Handle {
	if h := c.find(id); h != nil && h.ID == id {
		return h
	}
	return nil
}

// stored lists the handles as they were before the change.
func (c *change) stored() []*Handle {
	return c.base.between(0, math.MaxInt64-1, math.MaxInt)
}

// setOf is empty for a tag that needs a sync.
func (c *change) setOf(tag string) string {
	set, asked := c.learned[tag]
	if !asked {
		set = append(c.base.setsOf(tag), "")[0]
		c.learned[tag] = set
	}
	return set
}

// edit replaces a handle with a changed copy.
func (c *change) edit(old *Handle, edit func(*Handle)) *Handle {
	next := *old
	edit(&next)
	c.replace(old, &next)
	return &next
}

func (c *change) enter(old *Handle, state State, lockReason, lockDetails string) *Handle {
	return c.edit(old, func(h *Handle) {
		h.State, h.StateChanged, h.LockReason, h.LockDetails = state, c.now, lockReason, lockDetails
	})
}

// replace is the one way that a handle changes, so that no event or sync job
// can be forgotten. old is nil for a creation, and next for a removal.
func (c *change) replace(old, next *Handle) {
	var serial int64
	var left string
	if old != nil {
		serial, left = old.Serial, old.syncJob
		c.overlay[old.ID], c.overlay[old.AlternateID] = nil, nil
		if left != "" {
			c.jobGrowth[left]--
		}
	}
	if next != nil {
		serial, next.syncJob = next.Serial, syncJobID(next)
		c.overlay.add(next)
		if next.syncJob != "" {
			if c.jobGrowth[next.syncJob]++; next.syncJob != left {
				c.joined[next.syncJob] = next
			}
		}
	}
	if c.bySerial[serial] == nil {
		c.bySerial[serial] = &revision{stored: old}
		c.revisions = append(c.revisions, c.bySerial[serial])
	}
	c.bySerial[serial].next = next
	c.noteLifecycle(old, next)
	c.noteTrust(old, next)
}
