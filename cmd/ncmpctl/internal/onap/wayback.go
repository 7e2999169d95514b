package onap

import (
	"cmp"
	"maps"
	"slices"

	"example.com/ncmp/internal/transfer"
)

// handlesPerRegistration is as many as ONAP's own load test sends at once.
const handlesPerRegistration = 100

// Registration is a body for ONAP's POST /ncmpInventory/v1/ch.
type Registration struct {
	transfer.Plugins
	Removed  []string `json:"removedCmHandles,omitempty"`
	Created  []entry  `json:"createdCmHandles,omitempty"`
	Updated  []entry  `json:"updatedCmHandles,omitempty"`
	Upgraded *upgrade `json:"upgradedCmHandles,omitempty"`
}

type entry struct {
	ID           string `json:"cmHandle"`
	AlternateID  string `json:"alternateId,omitempty"`
	ModuleSetTag string `json:"moduleSetTag,omitempty"`
	DataProducer string `json:"dataProducerIdentifier,omitempty"`
	Trust        string `json:"trustLevel,omitempty"`
	// A nil value deletes a property.
	Public  map[string]*string `json:"publicCmHandleProperties,omitempty"`
	Private map[string]*string `json:"cmHandleProperties,omitempty"`
}

type upgrade struct {
	Handles []string `json:"cmHandles"`
	Tag     string   `json:"moduleSetTag"`
}

// Registrations make ONAP's handles what ours are, when sent in order.
func Registrations(theirs, ours []transfer.Handle) []*Registration {
	var removals, creations, updates, upgrades registrations
	before := make(map[string]transfer.Handle, len(theirs))
	for _, h := range theirs {
		before[h.ID] = h
	}
	for _, h := range ours {
		old, known := before[h.ID]
		if !known || mustRecreate(old, h) {
			r := creations.open(h.Plugins, "")
			r.Created = append(r.Created, entry{h.ID, h.AlternateID, wantedTag(h), h.DataProducer, h.Trust, changed(nil, h.Public), changed(nil, h.Private)})
			continue
		}
		delete(before, h.ID)
		update := entry{ID: h.ID, DataProducer: h.DataProducer, Public: changed(old.Public, h.Public), Private: changed(old.Private, h.Private)}
		if old.AlternateID == "" {
			update.AlternateID = h.AlternateID
		}
		if len(update.Public)+len(update.Private) > 0 || update.AlternateID != "" || old.DataProducer != h.DataProducer {
			r := updates.open(h.Plugins, "")
			r.Updated = append(r.Updated, update)
		}
		if tag := wantedTag(h); tag != wantedTag(old) {
			r := upgrades.open(h.Plugins, tag)
			r.Upgraded = cmp.Or(r.Upgraded, &upgrade{Tag: tag})
			r.Upgraded.Handles = append(r.Upgraded.Handles, h.ID)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(before)) {
		r := removals.open(before[id].Plugins, "")
		r.Removed = append(r.Removed, id)
	}
	return slices.Concat(removals.all, creations.all, updates.all, upgrades.all)
}

// mustRecreate knows what ONAP cannot change in a handle.
func mustRecreate(old, h transfer.Handle) bool {
	return old.Plugins != h.Plugins || old.AlternateID != h.AlternateID && old.AlternateID != "" || old.DataProducer != "" && h.DataProducer == "" ||
		wantedTag(old) != wantedTag(h) && old.State != "READY"
}

func wantedTag(h transfer.Handle) string {
	return *cmp.Or(h.UpgradeTag, &h.ModuleSetTag)
}

func changed(before, after map[string]string) map[string]*string {
	changes := map[string]*string{}
	for name := range before {
		changes[name] = nil
	}
	for name, value := range after {
		if changes[name] = &value; before[name] == value {
			if _, had := before[name]; had {
				delete(changes, name)
			}
		}
	}
	return changes
}

// registrations gathers changes of one kind.
type registrations struct {
	all    []*Registration
	last   map[groupKey]*Registration
	counts map[*Registration]int
}

type groupKey struct {
	plugins transfer.Plugins
	tag     string
}

// open returns the registration that takes one more handle.
func (rs *registrations) open(plugins transfer.Plugins, tag string) *Registration {
	if rs.last == nil {
		rs.last, rs.counts = map[groupKey]*Registration{}, map[*Registration]int{}
	}
	key := groupKey{plugins, tag}
	if r := rs.last[key]; r == nil || rs.counts[r] == handlesPerRegistration {
		rs.last[key] = &Registration{Plugins: plugins}
		rs.all = append(rs.all, rs.last[key])
	}
	rs.counts[rs.last[key]]++
	return rs.last[key]
}
