// Package transfer has the JSON of the routes through which an inventory is imported and exported.
package transfer

import "time"

// The routes. Each that imports has a twin with Check appended, which only says what would happen.
const (
	ModulesPath       = "/ncmpInventory/v1/import/modules"
	HandlesPath       = "/ncmpInventory/v1/import/handles"
	SubscriptionsPath = "/ncmpInventory/v1/import/subscriptions"
	Check             = "/check"
	ExportPath        = "/ncmpInventory/v1/export"
)

// MaxEntries bounds the handles, removals or modules of one call, and so how long it holds registrations up.
const MaxEntries = 5000

// Module is one revision of a YANG module. In a module set it has no Text.
type Module struct {
	Name     string `json:"name"`
	Revision string `json:"revision"`
	Text     string `json:"yangSource,omitempty"`
}

// Modules is the body for ModulesPath.
type Modules struct {
	Modules []Module `json:"modules"`
}

// Plugins has the members of a registration that name them.
type Plugins struct {
	Common        string `json:"dmiPlugin,omitempty"`
	Data          string `json:"dmiDataPlugin,omitempty"`
	Model         string `json:"dmiModelPlugin,omitempty"`
	DataJobsRead  string `json:"dmiDatajobsReadPlugin,omitempty"`
	DataJobsWrite string `json:"dmiDatajobsWritePlugin,omitempty"`
}

// Handle is all that is known of one.
type Handle struct {
	ID           string `json:"cmHandle"`
	AlternateID  string `json:"alternateId,omitempty"`
	ModuleSetTag string `json:"moduleSetTag,omitempty"`
	DataProducer string `json:"dataProducerIdentifier,omitempty"`
	Plugins
	Public  map[string]string `json:"publicCmHandleProperties,omitempty"`
	Private map[string]string `json:"cmHandleProperties,omitempty"`

	State       string    `json:"cmHandleState"`
	Updated     time.Time `json:"lastUpdateTime,omitzero"`
	LockReason  string    `json:"lockReason,omitempty"`
	LockDetails string    `json:"lockDetails,omitempty"`
	// UpgradeTag is set during an upgrade, to the tag to come.
	UpgradeTag *string `json:"upgradeToModuleSetTag,omitempty"`
	DataSync   bool    `json:"dataSyncEnabled,omitzero"`
	// Trust is empty if it is not known.
	Trust string `json:"trustLevel,omitempty"`
	// ModuleSet is an index into the ModuleSets of its page. It is nil for a handle that has never been READY, and in an export.
	ModuleSet *int `json:"moduleSet,omitempty"`
}

// Handles is the body for HandlesPath. Removals come first.
type Handles struct {
	Removed    []string   `json:"removedCmHandles,omitempty"`
	ModuleSets [][]Module `json:"moduleSets,omitempty"`
	Handles    []Handle   `json:"cmHandles,omitempty"`
}

// Subscription is the body for SubscriptionsPath: a data job's selectors, by what their plugins have answered. With none, the job is removed.
type Subscription struct {
	ID         string   `json:"subscriptionId"`
	Accepted   []string `json:"accepted,omitempty"`
	Rejected   []string `json:"rejected,omitempty"`
	Unanswered []string `json:"unanswered,omitempty"`
}

// Outcome is what becomes of one thing.
type Outcome string

// The outcomes.
const (
	Created   Outcome = "created"
	Updated   Outcome = "updated"
	Unchanged Outcome = "unchanged"
	Removed   Outcome = "removed"
	// Kept differs from the import, and stays as it is, since it was made or changed here.
	Kept    Outcome = "kept"
	Refused Outcome = "refused"
)

// Entry says what becomes of a handle, module or subscription.
type Entry struct {
	ID      string  `json:"id"`
	Outcome Outcome `json:"outcome"`
	// Reason says why it is refused, or in what it differs.
	Reason string `json:"reason,omitempty"`
}

// Report is the answer of each route that imports. It has an entry for each thing that was sent.
type Report struct {
	Entries []Entry `json:"entries"`
}
