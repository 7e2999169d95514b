package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/ncmp/internal/placeholder"
	"example.com/ncmp/services/config-manager/internal/change"
)

// DeviceState is how far one device has come. Its values are the API's, and a storage format.
type DeviceState string

// The states of a device.
const (
	Pending     DeviceState = "pending"
	WouldChange DeviceState = "wouldChange"
	Unchanged   DeviceState = "unchanged"
	// Held has changed since it was planned.
	Held    DeviceState = "held"
	Writing DeviceState = "writing"
	Changed DeviceState = "changed"
	Failed  DeviceState = "failed"
	// Partial took only some of its writes, which are undone next.
	Partial DeviceState = "partial"

	UndoPending DeviceState = "undoPending"
	Restoring   DeviceState = "restoring"
	Restored    DeviceState = "restored"
	Conflict    DeviceState = "conflict"
	UndoFailed  DeviceState = "undoFailed"
)

// DeviceStates lists all.
var DeviceStates = []DeviceState{Pending, WouldChange, Unchanged, Held, Writing, Changed, Failed, Partial, UndoPending, Restoring, Restored, Conflict, UndoFailed}

// Counts are of devices.
type Counts map[DeviceState]int

// maxLeaves bounds what is shown of one device's difference.
const maxLeaves = 1000

// Device is one in a roll-out. Its tags are a storage format, and the members without one have columns of their own.
type Device struct {
	Position int         `json:"-"`
	HandleID string      `json:"-"`
	Wave     int         `json:"-"`
	State    DeviceState `json:"-"`
	// Claims are the scopes in which no other roll-out may work.
	Claims []string `json:"-"`
	// StoredState is the one that the counts have.
	StoredState DeviceState `json:"-"`

	// Operations are the indexes of those that name it, and nil for all.
	Operations []int              `json:"operations,omitempty"`
	Values     placeholder.Values `json:"values,omitempty"`
	// Defect is why it can never be written, if that was plain from the start. It then has no claims.
	Defect string `json:"defect,omitempty"`
	// Version is the one to restore.
	Version int `json:"version,omitzero"`
	// Planned is the fingerprint of what a stored plan found.
	Planned string `json:"planned,omitempty"`

	Leaves     []change.Leaf `json:"leaves,omitempty"`
	MoreLeaves int           `json:"moreLeaves,omitzero"`
	// Reason is about the change, and UndoReason about its undo.
	Reason     string `json:"reason,omitempty"`
	UndoReason string `json:"undoReason,omitempty"`

	Record change.Record `json:"record,omitempty"`
	// Attempts counts the steps that may have changed it.
	Attempts int `json:"attempts,omitzero"`
	// Step is the last that was to write it.
	Step int `json:"step,omitzero"`
	// InDoubt says that a write with an unknown outcome may still land.
	InDoubt bool `json:"inDoubt,omitzero"`
	// Reverting says that it is restored because it was Partial, and so has failed whatever comes of that.
	Reverting bool `json:"reverting,omitzero"`
}

// Touched tells whether an undo must look at the device.
func (d *Device) Touched() bool {
	return d.Attempts > 0
}

// Fail gives up on the change.
func (d *Device) Fail(reason string) {
	d.State, d.Reason = Failed, shorten(reason)
}

func shorten(reason string) string {
	return fmt.Sprintf("%.1000s", strings.ToValidUTF8(reason, ""))
}

// NotePlan tells whether the device needs to be written. If not, it has its state.
func (d *Device) NotePlan(p *change.Plan) (write bool) {
	if len(p.Leaves) > 0 || !d.Touched() {
		d.Leaves, d.MoreLeaves = slices.Clone(p.Leaves[:min(len(p.Leaves), maxLeaves)]), max(0, len(p.Leaves)-maxLeaves)
	}
	switch d.Reason = ""; {
	case len(p.Leaves) == 0 && d.Touched():
		d.State = Changed
	case len(p.Leaves) == 0:
		d.State = Unchanged
	case d.Planned != "" && d.Planned != p.Fingerprint():
		d.State, d.Reason, d.Planned = Held, "it has changed since the plan", "" // so that a retry takes it as it is
	default:
		return true
	}
	return false
}

// BeginWrite must be stored before anything is sent.
func (d *Device) BeginWrite(record change.Record) {
	d.State, d.Record, d.Attempts = Writing, record, d.Attempts+1
}

// Outcome is what is known of the writes of one step to one device.
type Outcome struct {
	// Applied counts those that succeeded.
	Applied int
	// End is how the last one went.
	End    End
	Reason string
}

// End is the result of a write.
type End int

// The ends. Lost is the zero value, so that no result never passes for a known one.
const (
	// Lost has no result: after a crash, either its request was never sent, or the ledger has forgotten it.
	Lost End = iota
	Succeeded
	// NotSent was cancelled or ran out of time first.
	NotSent
	Refused
	Unknown
)

// Untouched tells whether the device is certainly as it was before the step.
func (o Outcome) Untouched() bool {
	return o.Applied == 0 && (o.End == NotSent || o.End == Refused)
}

func (d *Device) forgetAttempt() {
	if d.Attempts--; !d.Touched() {
		d.Record = nil
	}
}

// SettleWrite gives a Writing device its state. effect and unread are those of the read that followed, which an Untouched outcome does not need.
func (d *Device) SettleWrite(o Outcome, effect change.Effect, unread error, confirmed bool) {
	asBefore := o.Untouched() || unread == nil && effect.Changed == ""
	d.InDoubt = d.InDoubt || o.End == Unknown && (unread != nil || effect.Missed != "")
	switch {
	case o.Applied == 0 && asBefore && (o.End == NotSent || o.End == Lost):
		d.State = Pending
		d.forgetAttempt()
		return
	case o.Untouched():
		d.Fail(o.Reason)
		d.forgetAttempt()
	case unread != nil && o.End != Refused && o.End != NotSent:
		d.Fail("it may have been changed, and cannot be read back: " + unread.Error())
	case unread == nil && effect.Missed == "" && o.End == Unknown && confirmed:
		d.Fail("it has the change, and will undo it by itself unless it was confirmed: " + o.Reason)
	case unread == nil && effect.Missed == "":
		if d.State = Changed; effect.Altered != "" {
			d.Reason = shorten(effect.Altered + " reads back with another value than was written")
		}
	case o.End == Succeeded:
		d.Fail("it accepted the write, but " + effect.Missed + " has not changed")
	case asBefore:
		d.Fail("it reads back as before: " + cmp.Or(o.Reason, "its writes were cut short"))
	default:
		d.Fail("it took only a part of the change: " + cmp.Or(o.Reason, "its writes were cut short"))
		d.State, d.Reverting = Partial, true
	}
	d.Planned = ""
}

// EndUndo gives a device Restored, Conflict or UndoFailed.
func (d *Device) EndUndo(state DeviceState, reason string) {
	d.State, d.UndoReason = state, shorten(reason)
	switch {
	case state == Restored && d.InDoubt:
		d.UndoReason = "a write with an unknown outcome may still land; a later undo looks again"
	case state == Restored:
		d.Attempts, d.Record = 0, nil
	}
	if d.Reverting {
		d.State, d.Reverting = Failed, false
		if state == Restored && !d.InDoubt {
			d.UndoReason = "that part was undone"
		}
	}
}

// SettleUndo gives a Restoring device its state, as SettleWrite does.
func (d *Device) SettleUndo(o Outcome, effect change.Effect, unread error) {
	switch unsent := o.Applied == 0 && (o.End == NotSent || o.End == Lost); {
	case !o.Untouched() && unread == nil && effect.Changed == "":
		d.EndUndo(Restored, "")
	case unsent && d.Reverting:
		d.State = Partial
	case unsent:
		d.State = UndoPending
	case o.End != Succeeded && o.Reason != "":
		d.EndUndo(UndoFailed, o.Reason)
	case unread != nil:
		d.EndUndo(UndoFailed, "it cannot be read back: "+unread.Error())
	default:
		d.EndUndo(UndoFailed, effect.Changed+" is not as it was")
	}
}
