package inventory

import (
	"cmp"
	"maps"
	"slices"
	"sync"
)

// A mirror is the whole inventory in memory, as it was at one version.
type mirror struct {
	mu sync.RWMutex
	mirrored
}

type mirrored struct {
	head  head
	trust Trust
	index Index
	// slots are in the order of registration. A removal leaves a gap, so that it moves nothing.
	slots []slot
	gaps  int

	waiting                   map[string]map[*Handle]bool // by sync job
	setsOfTag                 map[string]tally[string]
	states                    tally[State]
	dataPlugins, modelPlugins tally[string]
	// provenPlugins counts the handles that have their modules, for each of their plugins.
	provenPlugins tally[string]
	producers     tally[Producer]
	sets          tally[string]
}

type slot struct {
	serial int64
	handle *Handle
}

// A tally counts handles, and has no key whose count is zero.
type tally[K comparable] map[K]int

func (t tally[K]) add(key K, count int) {
	if t[key] += count; t[key] == 0 {
		delete(t, key)
	}
}

// A delta is what has become of the handles that changed after the version from.
type delta struct {
	from  int64
	head  head
	trust Trust
	// whole means that handles are all there are.
	whole   bool
	handles []*Handle
	removed []int64
}

// apply passes over a delta that another has overtaken, so loaders need not take turns.
func (m *mirror) apply(d delta) (applied bool) {
	slices.SortFunc(d.handles, func(a, b *Handle) int { return cmp.Compare(a.Serial, b.Serial) })
	m.mu.Lock()
	defer m.mu.Unlock()
	switch at := m.head.version; {
	case d.whole && (at == d.from || at < d.head.version):
		m.mirrored = mirrored{
			index: Index{}, waiting: map[string]map[*Handle]bool{}, setsOfTag: map[string]tally[string]{},
			states: tally[State]{}, dataPlugins: tally[string]{}, modelPlugins: tally[string]{}, provenPlugins: tally[string]{},
			producers: tally[Producer]{}, sets: tally[string]{},
		}
	case at < d.from || at >= d.head.version:
		return false
	}
	// All leave before any arrives, since one may take over another's reference.
	for _, serial := range d.removed {
		m.vacate(serial)
	}
	for _, h := range d.handles {
		m.vacate(h.Serial)
	}
	for _, h := range d.handles {
		m.place(h)
	}
	if m.gaps > len(m.slots)/2 {
		m.slots, m.gaps = slices.DeleteFunc(m.slots, func(s slot) bool { return s.handle == nil }), 0
	}
	m.head, m.trust = d.head, d.trust
	return true
}

func (m *mirrored) slotOf(serial int64) (int, bool) {
	return slices.BinarySearchFunc(m.slots, serial, func(s slot, serial int64) int { return cmp.Compare(s.serial, serial) })
}

func (m *mirrored) vacate(serial int64) {
	i, found := m.slotOf(serial)
	if !found || m.slots[i].handle == nil {
		return
	}
	h := m.slots[i].handle
	m.slots[i].handle = nil
	m.gaps++
	m.index.remove(h)
	if delete(m.waiting[h.syncJob], h); len(m.waiting[h.syncJob]) == 0 {
		delete(m.waiting, h.syncJob)
	}
	m.count(h, -1)
}

func (m *mirrored) place(h *Handle) {
	if i, found := m.slotOf(h.Serial); found {
		m.slots[i].handle = h
		m.gaps--
	} else {
		m.slots = slices.Insert(m.slots, i, slot{h.Serial, h})
	}
	m.index.add(h)
	if h.syncJob != "" {
		if m.waiting[h.syncJob] == nil {
			m.waiting[h.syncJob] = map[*Handle]bool{}
		}
		m.waiting[h.syncJob][h] = true
	}
	m.count(h, +1)
}

func (m *mirrored) count(h *Handle, by int) {
	m.states.add(h.State, by)
	m.sets.add(h.ModuleSet, by)
	if plugin := h.Plugins.ForData(); plugin != "" {
		m.dataPlugins.add(plugin, by)
	}
	if plugin := h.Plugins.ForModel(); plugin != "" {
		m.modelPlugins.add(plugin, by)
	}
	if h.ModuleSet != "" {
		m.provenPlugins.add(h.Plugins.ForData(), by)
		m.provenPlugins.add(h.Plugins.ForModel(), by)
	}
	m.producers.add(h.WriteProducer(), by)
	if tag := h.ModuleSetTag; tag != "" && h.ModuleSet != "" {
		if m.setsOfTag[tag] == nil {
			m.setsOfTag[tag] = tally[string]{}
		}
		if m.setsOfTag[tag].add(h.ModuleSet, by); len(m.setsOfTag[tag]) == 0 {
			delete(m.setsOfTag, tag)
		}
	}
}

func (m *mirror) current() (head, Trust) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.head, m.trust
}

func (m *mirror) find(reference string) *Handle {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.index[reference]
}

// resolve also tells whether every reference names a READY handle.
func (m *mirror) resolve(references []string) (found Index, allReady bool) {
	found, allReady = make(Index, len(references)), true
	m.mu.RLock()
	defer m.mu.RUnlock()
	for _, reference := range references {
		h := m.index[reference]
		if h != nil {
			found[reference] = h
		}
		allReady = allReady && h != nil && h.State == Ready
	}
	return found, allReady
}

// between returns up to limit handles, of those with a serial above after and at most last.
func (m *mirror) between(after, last int64, limit int) []*Handle {
	m.mu.RLock()
	defer m.mu.RUnlock()
	i, _ := m.slotOf(min(after, last) + 1)
	handles := make([]*Handle, 0, min(limit, len(m.slots)-i))
	for ; i < len(m.slots) && m.slots[i].serial <= last && len(handles) < limit; i++ {
		if h := m.slots[i].handle; h != nil {
			handles = append(handles, h)
		}
	}
	return handles
}

func (m *mirror) waitingFor(job string) []*Handle {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return slices.Collect(maps.Keys(m.waiting[job]))
}

func (m *mirror) countWaiting(job string) int {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return len(m.waiting[job])
}

// setsOf has one set for a known tag, and two while a refresh is being stored.
// A tag is forgotten with the last handle that had it.
func (m *mirror) setsOf(tag string) []string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return slices.Collect(maps.Keys(m.setsOfTag[tag]))
}

func (m *mirror) usesSet(id string) bool {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.sets[id] > 0
}

func (m *mirror) countIn(state State) int {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.states[state]
}

func (m *mirror) pluginsInUse() []string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return slices.Sorted(maps.Keys(m.dataPlugins))
}

// pluginsToTrust are those whose health counts toward some handle's trust level, in order.
func (m *mirror) pluginsToTrust() []string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	plugins := slices.AppendSeq(slices.Collect(maps.Keys(m.dataPlugins)), maps.Keys(m.modelPlugins))
	slices.Sort(plugins)
	return slices.Compact(plugins)
}
