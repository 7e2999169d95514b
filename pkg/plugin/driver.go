package plugin

import (
	"context"

	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/yang/datapath"
)

// The datastores that a Read can name. A Write is always to Running.
const (
	Running     = dmi.Running
	Operational = dmi.Operational
)

// Driver talks to devices. Its methods are called concurrently, also for one
// device, and must return when their context ends. An *Error reaches the client.
// Any other error, and a panic, is logged, and the client sees 500.
type Driver interface {
	Read(context.Context, Device, Read) (Answer, error)
	// Write fails with a status from 400 to 499 only if it has changed nothing.
	// After any other failure but NotSent, NCMP tells the client that the outcome is unknown.
	Write(context.Context, Device, Write) (Answer, error)
	// Modules lists the YANG modules that a device implements.
	Modules(context.Context, Device) ([]Module, error)
}

// PatchWriter is a Driver whose Patch of the resource "/" takes a YANG Patch (RFC 8072), and applies it
// whole or not at all. A roll-out then sends several edits to a device as one write.
type PatchWriter interface {
	TakesYANGPatches()
}

// Subscriber is a Driver whose devices can be watched. The kit stores the watches.
type Subscriber interface {
	// Subscribe makes a device watch just these from now on, which may be none.
	// It is called again after a restart, and when the device's properties change. An error
	// rejects the device's new watches, but after NotSent the call is repeated, as it is for the end of a watch.
	// Hand what then changes to Kit.Report.
	Subscribe(context.Context, Device, []Watch) error
}

// Device is a CM handle, as it was registered.
type Device struct {
	ID string
	// Properties are the private ones, such as the device's address.
	Properties   map[string]string
	ModuleSetTag string
}

// Read asks for a part of a device's data. NCMP interprets none of Resource, Options and Accept.
type Read struct {
	// Datastore is Running or Operational.
	Datastore string
	// Resource is the client's resourceIdentifier.
	Resource string
	// Options are the client's, such as (depth=2).
	Options string
	// Accept is the client's header. Empty means application/json.
	Accept string
}

// Operation is a kind of write.
type Operation string

// The operations, which follow POST, PUT, PATCH and DELETE.
const (
	Create Operation = "create"
	Update Operation = "update"
	Patch  Operation = "patch"
	Delete Operation = "delete"
)

// Write changes a part of a device's data.
type Write struct {
	Operation Operation
	// Resource is the client's resourceIdentifier. For Create it is the parent of what is added.
	Resource string
	// DataType is the media type of Data, which is empty for Delete.
	DataType string
	Data     []byte
	// Accept is as in Read.
	Accept string
	// Key is the same for each attempt at one async write, and otherwise empty. Only a KeyKeeper needs it.
	Key string
	// Options are the client's, such as (confirmed=60). See OptionWriter.
	Options string
}

// Answer is what a device returned. That of a write may be empty.
type Answer struct {
	// ContentType is that of Body. Empty means application/json.
	ContentType string
	Body        []byte
	// Output marks the answer of a Create that ran an RPC or an action. The client gets 200 with Body, or 204 without.
	Output bool
}

// Module is one revision of a YANG module.
type Module struct {
	Name, Revision string
	// Namespace is optional.
	Namespace string
	// YANG fetches the module's text. It is called only for those that NCMP does not hold yet.
	YANG func(context.Context) (string, error)
}

// Watch is a part of a device's data whose changes a client wants.
type Watch struct {
	// Datastore is empty for a data job.
	Datastore string `json:"datastore,omitempty"`
	// Path is an XPath as the client wrote it, or what follows the device in Selector. "/" is the whole device.
	Path string `json:"xpath,omitempty"`
	// Selector is a data job's, whole.
	Selector string `json:"dataNodeSelector,omitempty"`
}

// Filter is Path, parsed, for telling which changes are wanted. NCMP matches each change itself, so reporting others does no harm.
func (w Watch) Filter() datapath.Filter {
	filter, _ := datapath.ParseFilter(w.Path) // NCMP tells the subscriber what is wrong with it
	return filter
}
