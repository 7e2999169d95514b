package inventory

import (
	"cmp"
	"time"

	dmiv1 "example.com/ncmp/proto/dmi/v1"
)

// State is where a handle is in its life.
type State string

// The states.
const (
	Advised State = "ADVISED"
	Ready   State = "READY"
	Locked  State = "LOCKED"
	// Only events show these two, since a removal is one transaction.
	Deleting State = "DELETING"
	Deleted  State = "DELETED"
)

// Handle is a registered device. Readers share it, so a change makes a new one.
type Handle struct {
	// Serial numbers the registrations. A handle that is removed and registered again has a new one.
	Serial          int64
	ID, AlternateID string
	ModuleSetTag    string
	DataProducer    string
	Plugins         Plugins
	Public, Private Properties

	State                   State
	StateChanged            time.Time
	LockReason, LockDetails string
	DataSync                bool
	// DataSynced is zero unless the handle is SYNCHRONIZED.
	DataSynced time.Time
	// ModuleSet is empty until the first sync.
	ModuleSet string

	// ownTrust leaves the plugin out of account; see Trust.Of.
	ownTrust string
	// wantedTag is ModuleSetTag, or during an upgrade the tag to come.
	wantedTag string
	syncJob   string
	// imported is a digest of what the last import gave, and empty for a handle that was registered here.
	imported string
}

// SyncState is empty until the first sync. Without config-manager, it is never SYNCHRONIZED.
func (h *Handle) SyncState() string {
	switch {
	case h.ModuleSet == "":
		return ""
	case h.Synchronized():
		return "SYNCHRONIZED"
	case h.DataSync:
		return "UNSYNCHRONIZED"
	default:
		return "NONE_REQUESTED"
	}
}

// Synchronized tells whether the cache holds the handle's data.
func (h *Handle) Synchronized() bool {
	return h.DataSync && !h.DataSynced.IsZero()
}

// Plugins are the URLs that a handle was registered with. Each may be empty.
type Plugins struct {
	Common, Data, Model, DataJobsRead, DataJobsWrite string
}

// ForData is the plugin that reads and writes.
func (p Plugins) ForData() string {
	return cmp.Or(p.Data, p.Common)
}

// ForModel is the plugin that knows the modules.
func (p Plugins) ForModel() string {
	return cmp.Or(p.Model, p.Common)
}

// Producer is where a part of a data job goes: a plugin, and a source of data behind it.
type Producer struct {
	Plugin, ID string
}

// ReadProducer serves the handle's data jobs that read.
func (h *Handle) ReadProducer() Producer {
	return Producer{cmp.Or(h.Plugins.DataJobsRead, h.Plugins.Common, h.Plugins.Data), h.DataProducer}
}

// WriteProducer serves those that write.
func (h *Handle) WriteProducer() Producer {
	return Producer{cmp.Or(h.Plugins.DataJobsWrite, h.Plugins.Common, h.Plugins.Data), h.DataProducer}
}

// ForPlugin is what a plugin is told of the handle.
func (h *Handle) ForPlugin() *dmiv1.Handle {
	handle := &dmiv1.Handle{Id: h.ID, ModuleSetTag: h.ModuleSetTag}
	if h.Private != noProperties {
		handle.Properties = h.Private.Map()
	}
	return handle
}

// Index finds handles by id and by alternate id. The two never collide.
type Index map[string]*Handle

func (x Index) add(h *Handle) {
	if x[h.ID] = h; h.AlternateID != "" {
		x[h.AlternateID] = h
	}
}

func (x Index) remove(h *Handle) {
	delete(x, h.ID)
	delete(x, h.AlternateID)
}
