package inventory

import (
	"cmp"
	"context"

	"example.com/ncmp/pkg/events"
)

// Registration is a plugin's changes. They are made in the order of the fields.
type Registration struct {
	Plugins          Plugins
	Removed          []string
	Created, Updated []Entry
	Upgraded         []string
	UpgradeTag       string
	// Scope is the existing handles that it may touch.
	Scope Scope
}

// Entry is a handle as its plugin describes it. A nil property is one to delete.
type Entry struct {
	ID, AlternateID, ModuleSetTag, DataProducer, TrustLevel string
	Public, Private                                         map[string]*string
}

// Report lists the changes that were refused. The others were made.
type Report struct {
	Removed, Created, Updated, Upgraded []Failure
}

// Failure is why one handle's change was refused.
type Failure struct {
	ID   string      `json:"cmHandle"`
	Code events.Code `json:"errorCode"`
	Text string      `json:"errorText"`
}

func fail(id string, code events.Code) *Failure {
	return &Failure{id, code, code.Message()}
}

func unknown(id string) *Failure {
	if !validID(id) {
		return fail(id, events.InvalidID)
	}
	return fail(id, events.NotFound)
}

// Register makes a registration's changes in one transaction.
func (s *Store) Register(ctx context.Context, r Registration) (report Report, err error) {
	err = s.decide(ctx, func(c *change) error {
		report = c.register(r)
		return nil
	})
	return report, err
}

func (c *change) register(r Registration) (report Report) {
	note := func(failures *[]Failure, failure *Failure) {
		if failure != nil {
			*failures = append(*failures, *failure)
		}
	}
	owned := func(failures *[]Failure, id string) bool {
		failure := c.foreign(id, r.Scope)
		note(failures, failure)
		return failure == nil
	}
	// As in ONAP, an id that is listed twice counts once.
	removed, created := map[string]bool{}, map[string]bool{}
	for _, id := range r.Removed {
		if !removed[id] && owned(&report.Removed, id) {
			note(&report.Removed, c.remove(id))
		}
		removed[id] = true
	}
	for _, entry := range r.Created {
		if !created[entry.ID] {
			note(&report.Created, c.create(entry, r.Plugins))
		}
		created[entry.ID] = true
	}
	for _, entry := range r.Updated {
		if owned(&report.Updated, entry.ID) {
			note(&report.Updated, c.update(entry))
		}
	}
	for _, id := range r.Upgraded {
		if owned(&report.Upgraded, id) {
			note(&report.Upgraded, c.upgrade(id, r.UpgradeTag))
		}
	}
	return report
}

func (c *change) remove(id string) *Failure {
	h := c.byID(id)
	if h == nil {
		return fail(id, events.NotFound)
	}
	c.replace(h, nil)
	return nil
}

func (c *change) create(entry Entry, plugins Plugins) *Failure {
	h := &Handle{
		Serial: c.head.lastSerial + 1, ID: entry.ID, AlternateID: entry.AlternateID,
		ModuleSetTag: entry.ModuleSetTag, wantedTag: entry.ModuleSetTag, DataProducer: entry.DataProducer,
		ownTrust: cmp.Or(entry.TrustLevel, TrustComplete), Plugins: plugins,
		Public: noProperties.with(entry.Public), Private: noProperties.with(entry.Private), State: Advised, StateChanged: c.now,
	}
	if failure := cmp.Or(c.limits.check(h), checkNew(h.ID, h.ID, h.AlternateID)); failure != nil {
		return failure
	}
	if c.find(h.ID) != nil || c.find(h.AlternateID) != nil {
		return fail(h.ID, events.AlreadyExists)
	}
	c.head.lastSerial++
	c.replace(nil, h)
	if set := c.setOf(h.wantedTag); set != "" {
		c.attach(h, set)
	}
	return nil
}

func (c *change) update(entry Entry) *Failure {
	old := c.byID(entry.ID)
	if old == nil {
		return unknown(entry.ID)
	}
	h := *old
	if wanted := entry.AlternateID; wanted != "" && wanted != h.AlternateID {
		if h.AlternateID != "" || c.find(wanted) != nil {
			return fail(h.ID, events.AlreadyExists)
		}
		if failure := checkNew(h.ID, wanted); failure != nil {
			return failure
		}
		h.AlternateID = wanted
	}
	h.DataProducer = cmp.Or(entry.DataProducer, h.DataProducer)
	h.Public, h.Private = h.Public.with(entry.Public), h.Private.with(entry.Private)
	if failure := c.limits.check(&h); failure != nil {
		return failure
	}
	if h != *old {
		c.replace(old, &h)
	}
	return nil
}

func (c *change) upgrade(id, tag string) *Failure {
	old := c.byID(id)
	switch {
	case old == nil:
		return unknown(id)
	case old.State != Ready:
		return fail(id, events.NotReady)
	case tag != "" && tag == old.ModuleSetTag:
		return nil
	}
	h := *old
	h.State, h.StateChanged, h.LockReason, h.LockDetails, h.wantedTag = Locked, c.now, upgrading, upgradeDetails(tag), tag
	if failure := c.limits.check(&h); failure != nil {
		return failure
	}
	c.replace(old, &h)
	if set := c.setOf(tag); set != "" {
		c.attach(&h, set)
	}
	return nil
}
