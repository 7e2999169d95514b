package plugin

import (
	"context"
	"errors"
	"time"
)

// A driver that stands before an element manager or a store, and not before
// single devices, can take over some of the kit's work with these interfaces.

// BulkReader is a Driver that does async reads itself, in place of the kit's pool of Read calls.
type BulkReader interface {
	// AcceptReads returns quickly. An error refuses the whole call.
	AcceptReads(context.Context, Reads) (Job, error)
}

// ErrNotAsync is for AcceptReads. Those reads are then done by Read, while NCMP waits.
var ErrNotAsync = errors.New("the plugin does not read asynchronously")

// Reads are those of one call from NCMP.
type Reads struct {
	Batch   bool
	Targets []Target
}

// Target is one read of one device.
type Target struct {
	Device Device
	Read   Read
}

// Job does accepted reads in the background. publish may be called concurrently,
// and returns once the results are on Kafka. NCMP times out a target that gets none.
type Job func(ctx context.Context, publish func(...Result))

// Result is how a read ended.
type Result struct {
	// Target is an index into Reads.Targets.
	Target int
	Answer Answer
	Err    error
}

// BulkSubscriber is a Driver that takes subscription requests whole, and stores their watches itself.
type BulkSubscriber interface {
	// ApplySubscription gets the requests in order, and one may come twice. It
	// must accept a create of what it holds, and a delete of what it does not. An
	// *Error rejects the request, and DeviceErrors a part of it. After any other but ErrNoReply it is called again.
	ApplySubscription(context.Context, Subscription) error
}

// WatchLister is a BulkSubscriber that can say what it holds. NCMP then shows which watches are
// lost, and puts right any difference from what it wants, as after either has lost its database.
type WatchLister interface {
	// ListWatches returns up to limit of the stored watches, in the order of their Key, from the first above after.
	ListWatches(ctx context.Context, after string, limit int) ([]DeviceWatch, error)
}

// ErrNoReply is for ApplySubscription. It drops the request, which NCMP sends again later.
var ErrNoReply = errors.New("the request gets no reply")

// Subscription asks for watches, or for their end.
type Subscription struct {
	Delete bool
	// Devices are all that the request names.
	Devices []Device
	Watches []DeviceWatch
	// Sent is when NCMP published the request.
	Sent time.Time
	// PerDevice allows DeviceErrors. Without it, as with ONAP's NCMP, a request is applied whole or not at all.
	PerDevice bool

	// replyLater tells NCMP the results of some devices, after the request has had its reply.
	replyLater func(context.Context, map[string]error) error
}

// DeviceWatch is a Watch and its device.
type DeviceWatch struct {
	// DeviceID is empty for a selector whose device the kit cannot tell.
	DeviceID string `json:"cmHandleId"`
	Watch
}

// KeyKeeper is a Driver that applies each Write.Key at most once, even across its own
// restart, and answers a repeat as it did the first. It needs no NCMP_DMI_JOURNAL.
type KeyKeeper interface {
	// KeepsKeys only marks the driver.
	KeepsKeys()
}
