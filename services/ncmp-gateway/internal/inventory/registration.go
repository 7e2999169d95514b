package inventory

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"time"
	"unicode"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/settings"
)

// Limits bound what a handle may hold.
type Limits struct {
	IDBytes          int            `envconfig:"NCMP_MAX_ID_BYTES" default:"255"`
	AlternateIDBytes int            `envconfig:"NCMP_MAX_ALTERNATE_ID_BYTES" default:"2048"`
	PropertyBytes    settings.Bytes `envconfig:"NCMP_MAX_PROPERTY_BYTES" default:"256KiB"`
}

// Validate refuses limits that the database could not keep to.
func (l Limits) Validate() error {
	if max(l.IDBytes, l.AlternateIDBytes) > maxKeyBytes-100 {
		return fmt.Errorf("NCMP_MAX_ID_BYTES and NCMP_MAX_ALTERNATE_ID_BYTES can be at most %d", maxKeyBytes-100)
	}
	return nil
}

// Registration is a plugin's changes. They are made in the order of the fields.
type Registration struct {
	Plugins          Plugins
	Removed          []string
	Created, Updated []Entry
}

// Entry is a handle as its plugin describes it. A nil property is one to delete.
type Entry struct {
	ID, AlternateID, ModuleSetTag, DataProducer, TrustLevel string
	Public, Private                                         map[string]*string
}

// Report lists the changes that were refused. The others were made.
type Report struct {
	Removed, Created, Updated []Failure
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

// A decision is what a registration comes to, given the handles that it touches.
type decision struct {
	limits Limits
	index  Index
	// moduleSets holds those of the tags that need no sync.
	moduleSets map[string]string
	now        time.Time

	report           Report
	removed, created []*Handle
	updated          map[string]*Handle
}

func (d *decision) decide(r Registration) {
	note := func(failures *[]Failure, failure *Failure) {
		if failure != nil {
			*failures = append(*failures, *failure)
		}
	}
	for _, id := range r.Removed {
		note(&d.report.Removed, d.remove(id))
	}
	for _, entry := range r.Created {
		note(&d.report.Created, d.create(entry, r.Plugins))
	}
	for _, entry := range r.Updated {
		note(&d.report.Updated, d.update(entry))
	}
}

func (d *decision) remove(id string) *Failure {
	h := d.index.byID(id)
	if h == nil {
		return fail(id, events.NotFound)
	}
	d.index.remove(h)
	d.removed = append(d.removed, h)
	return nil
}

func (d *decision) create(entry Entry, plugins Plugins) *Failure {
	h := &Handle{
		ID: entry.ID, AlternateID: entry.AlternateID, ModuleSetTag: entry.ModuleSetTag, DataProducer: entry.DataProducer,
		TrustLevel: cmp.Or(entry.TrustLevel, TrustComplete), Plugins: plugins,
		Public: merged(nil, entry.Public), Private: merged(nil, entry.Private), State: Advised, StateChanged: d.now,
	}
	if failure := d.limits.check(h); failure != nil {
		return failure
	}
	if d.index[h.ID] != nil || d.index[h.AlternateID] != nil {
		return fail(h.ID, events.AlreadyExists)
	}
	if h.ModuleSet = d.moduleSets[h.ModuleSetTag]; h.ModuleSet != "" {
		h.State = Ready
	} else {
		h.syncJob = syncJobID(h)
	}
	d.index.add(h)
	d.created = append(d.created, h)
	return nil
}

func (d *decision) update(entry Entry) *Failure {
	old := d.index.byID(entry.ID)
	switch {
	case old == nil && !validID(entry.ID):
		return fail(entry.ID, events.InvalidID)
	case old == nil:
		return fail(entry.ID, events.NotFound)
	}
	h := *old
	if wanted := entry.AlternateID; wanted != "" && wanted != h.AlternateID {
		if h.AlternateID != "" || d.index[wanted] != nil {
			return fail(h.ID, events.AlreadyExists)
		}
		h.AlternateID = wanted
	}
	h.DataProducer = cmp.Or(entry.DataProducer, h.DataProducer)
	h.Public, h.Private = merged(h.Public, entry.Public), merged(h.Private, entry.Private)
	if failure := d.limits.check(&h); failure != nil {
		return failure
	}
	d.index.add(&h)
	d.updated[h.ID] = &h
	return nil
}

func merged(old map[string]string, changes map[string]*string) map[string]string {
	properties := make(map[string]string, len(old)+len(changes))
	maps.Copy(properties, old)
	for name, value := range changes {
		if value == nil {
			delete(properties, name)
		} else {
			properties[name] = *value
		}
	}
	return properties
}

// validID is upstream's rule, which it applies too late: only when a handle is read.
func validID(id string) bool {
	return id != "" && !strings.ContainsAny(id, " !\"#$%&'()*+,./:;<=>?@[\\]^`{|}~") && !strings.ContainsFunc(id, unicode.IsControl)
}

func (l Limits) check(h *Handle) *Failure {
	propertyBytes := 0
	for _, properties := range []map[string]string{h.Public, h.Private} {
		for name, value := range properties {
			propertyBytes += len(name) + len(value)
		}
	}
	switch {
	case !validID(h.ID):
		return fail(h.ID, events.InvalidID)
	case len(h.ID) > l.IDBytes:
		return &Failure{h.ID, events.InvalidID, fmt.Sprintf("the id is over %d bytes (NCMP_MAX_ID_BYTES)", l.IDBytes)}
	case len(h.AlternateID) > l.AlternateIDBytes:
		return &Failure{h.ID, events.InvalidID, fmt.Sprintf("the alternate id is over %d bytes (NCMP_MAX_ALTERNATE_ID_BYTES)", l.AlternateIDBytes)}
	case !storable(h.AlternateID):
		return fail(h.ID, events.InvalidID)
	case !storable(h.ModuleSetTag) || !storable(h.DataProducer):
		return &Failure{h.ID, events.UnknownError, fmt.Sprintf("moduleSetTag and dataProducerIdentifier take at most %d bytes, and no NUL", maxKeyBytes)}
	case propertyBytes > int(l.PropertyBytes):
		return &Failure{h.ID, events.UnknownError, fmt.Sprintf("the properties are over %s (NCMP_MAX_PROPERTY_BYTES)", l.PropertyBytes)}
	}
	return nil
}
