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
)

// The trust levels.
const (
	TrustComplete = "COMPLETE"
	TrustNone     = "NONE"
)

// Handle is a registered device.
type Handle struct {
	ID, AlternateID string
	ModuleSetTag    string
	DataProducer    string
	TrustLevel      string
	Plugins         Plugins
	Public, Private map[string]string

	State                   State
	StateChanged            time.Time
	LockReason, LockDetails string
	// ModuleSet is empty until the first sync.
	ModuleSet string

	syncJob string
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

// ForPlugin is what a plugin is told of the handle.
func (h *Handle) ForPlugin() *dmiv1.Handle {
	return &dmiv1.Handle{Id: h.ID, Properties: h.Private, ModuleSetTag: h.ModuleSetTag}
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

func (x Index) byID(id string) *Handle {
	if h := x[id]; h != nil && h.ID == id {
		return h
	}
	return nil
}
