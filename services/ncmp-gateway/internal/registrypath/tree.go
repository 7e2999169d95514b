package registrypath

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
)

// A node is a container or list of upstream's dmi-registry model.
type node struct {
	name   string
	parent *node
	leaves map[string]leaf
	// absent tells whether a handle lacks the node. It is nil for one that all have.
	absent func(*handle) bool
}

type handle = inventory.Handle

// A place is a handle, and within a list of properties, one of them.
type place struct {
	*handle
	name, value string
}

// A leaf gives its text at a place, and whether it is there.
type leaf func(place) (string, bool)

// The tree is constant.
var (
	registry = &node{name: "dmi-registry"}
	handles  = &node{name: "cm-handles", parent: registry, leaves: map[string]leaf{
		"id":                         func(p place) (string, bool) { return p.ID, true },
		"alternate-id":               func(p place) (string, bool) { return p.AlternateID, true },
		"module-set-tag":             func(p place) (string, bool) { return p.ModuleSetTag, true },
		"data-producer-identifier":   func(p place) (string, bool) { return p.DataProducer, true },
		"dmi-service-name":           func(p place) (string, bool) { return p.Plugins.Common, true },
		"dmi-data-service-name":      func(p place) (string, bool) { return p.Plugins.Data, true },
		"dmi-model-service-name":     func(p place) (string, bool) { return p.Plugins.Model, true },
		"dmi-datajobs-read-service":  func(p place) (string, bool) { return p.Plugins.DataJobsRead, true },
		"dmi-datajobs-write-service": func(p place) (string, bool) { return p.Plugins.DataJobsWrite, true },
		"cm-handle-state":            stateLeaf,
		"dmi-properties":             missingLeaf, // private
	}}
	propertyLeaves = map[string]leaf{
		"name":  func(p place) (string, bool) { return p.name, true },
		"value": func(p place) (string, bool) { return p.value, true },
	}
	public = &node{name: "public-properties", parent: handles, leaves: propertyLeaves}
	// A path must not be a way to guess private properties.
	private = &node{name: "additional-properties", parent: handles, leaves: propertyLeaves, absent: func(*handle) bool { return true }}
	state   = &node{name: "state", parent: handles, leaves: map[string]leaf{
		"cm-handle-state":   stateLeaf,
		"last-update-time":  func(p place) (string, bool) { return events.Timestamp(p.StateChanged), true },
		"data-sync-enabled": func(p place) (string, bool) { return strconv.FormatBool(p.DataSync), !neverSynced(p.handle) },
	}}
	lockReason = &node{name: "lock-reason", parent: state, absent: func(h *handle) bool { return h.LockReason == "" }, leaves: map[string]leaf{
		"reason":  func(p place) (string, bool) { return p.LockReason, true },
		"details": func(p place) (string, bool) { return p.LockDetails, true },
	}}
	datastores  = &node{name: "datastores", parent: state, absent: neverSynced}
	operational = &node{name: "operational", parent: datastores, absent: neverSynced, leaves: map[string]leaf{
		"sync-state":     func(p place) (string, bool) { return p.SyncState(), true },
		"last-sync-time": func(p place) (string, bool) { return events.Timestamp(p.DataSynced), p.Synchronized() },
	}}
	tree = []*node{registry, handles, public, private, state, lockReason, datastores, operational}
)

func stateLeaf(p place) (string, bool) { return string(p.State), true }
func missingLeaf(place) (string, bool) { return "", false }
func neverSynced(h *handle) bool       { return h.SyncState() == "" }

func (n *node) children() []*node {
	return slices.DeleteFunc(slices.Clone(tree), func(child *node) bool { return child.parent != n })
}

func (n *node) describeLeaves() string {
	if len(n.leaves) == 0 {
		return n.name + " has no leaves"
	}
	return n.name + " has the leaves " + strings.Join(slices.Sorted(maps.Keys(n.leaves)), ", ")
}
