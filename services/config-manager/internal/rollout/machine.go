package rollout

import (
	"fmt"
	"slices"
	"time"
)

// State is a roll-out's. Its values are the API's, and a storage format.
type State string

// The states.
const (
	Planning State = "planning"
	Planned  State = "planned"
	Running  State = "running"
	// Stopping waits for the writes that are out.
	Stopping  State = "stopping"
	Paused    State = "paused"
	Undoing   State = "undoing"
	Completed State = "completed"
	Aborted   State = "aborted"
	Undone    State = "undone"
)

var (
	// Working are the states in which a roll-out may have something to do.
	Working = []State{Planning, Running, Stopping, Undoing}
	// Claiming are those in which it keeps other roll-outs from its scopes.
	Claiming = []State{Running, Stopping, Paused, Undoing}
	// Ended are those that only a retry or an undo leaves.
	Ended = []State{Completed, Aborted, Undone}
	// States lists all.
	States = slices.Concat([]State{Planning, Planned}, Claiming, Ended)
)

// Phase is where in a wave, or in an undo, a roll-out is. A pause keeps it.
type Phase string

// The phases.
const (
	PhaseWaiting  Phase = "waiting"
	PhaseWriting  Phase = "writing"
	PhaseSoaking  Phase = "soaking"
	PhaseChecking Phase = "checking"
	PhaseChecked  Phase = "checked"
	PhaseApproval Phase = "awaitingApproval"
	PhaseUndoing  Phase = "undoing"
)

const (
	// An undo is tried again, since the fault that it follows may be passing.
	undoPasses = 3
	undoPause  = 2 * time.Second
)

// Actor is the client in whose name devices are written: the last to have started, resumed, approved, retried or undone.
type Actor struct {
	Name string `json:"name,omitempty"`
	// TokenRoles came with its token, and so cannot be looked up again.
	TokenRoles []string `json:"tokenRoles,omitempty"`
}

// Rollout is all of one but its Spec's body and its devices. Its tags are a storage format.
type Rollout struct {
	ID      string    `json:"id"`
	Owner   string    `json:"owner,omitempty"`
	Summary string    `json:"summary"`
	Created time.Time `json:"created"`
	Updated time.Time `json:"updated"`
	Policy  Policy    `json:"policy"`
	Actor   Actor     `json:"actor"`

	State State `json:"state"`
	// Then is the state that follows Stopping.
	Then   State  `json:"then,omitempty"`
	Phase  Phase  `json:"phase,omitempty"`
	Reason string `json:"reason,omitempty"`
	Wave   int    `json:"wave"`
	Waves  int    `json:"waves"`
	// Until is when a wait ends.
	Until  time.Time `json:"until,omitzero"`
	Counts Counts    `json:"counts"`
	// Forgiven is how many failures a person had seen when they went on.
	Forgiven   int  `json:"forgiven,omitzero"`
	UndoPasses int  `json:"undoPasses,omitzero"`
	Force      bool `json:"force,omitzero"`

	// Steps counts those that have begun. Each writes some devices, under idempotency keys of its own.
	Steps int `json:"steps"`
	// Revision grows with each command, and Epoch each time that a runner takes over.
	Revision int `json:"revision"`
	Epoch    int `json:"epoch"`

	// Move, if set, is to be stored with the roll-out.
	Move *Move `json:"-"`
}

// Move gives many devices another state.
type Move struct {
	// From is nil for all that are Touched.
	From []DeviceState
	To   DeviceState
	// Wave, if set, becomes theirs.
	Wave int
}

// Action is what a runner must do next.
type Action int

// The actions.
const (
	// Rest waits for a command, or for Until if that is set.
	Rest Action = iota
	// Again has changed the roll-out, which must be stored before the next turn.
	Again
	// Recover settles the devices that a crash or an outage has left Writing or Restoring.
	Recover
	// Revert restores those that are Partial.
	Revert
	PlanDevices
	WriteWave
	CheckWave
	UndoDevices
)

func (r *Rollout) failures() int {
	return r.Counts[Failed] + r.Counts[Partial] - r.Forgiven
}

// FailuresLeft is how many more devices must fail for the roll-out to stop.
func (r *Rollout) FailuresLeft() int {
	return max(0, int(r.Policy.MaxFailures)-r.failures())
}

// NextOpening returns when a wave may write, which may be now, and until when. The end is zero without a window.
func (r *Rollout) NextOpening(now time.Time) (from, until time.Time) {
	if from = now; r.Policy.StartAt.After(from) {
		from = r.Policy.StartAt
	}
	opens, closes := r.Policy.Window.Next(from)
	if opens.After(from) {
		from = opens
	}
	return from, closes
}

// Advance is for a runner that has no step under way. wave has the counts of the current one.
func (r *Rollout) Advance(now time.Time, wave Counts) Action {
	switch {
	case r.Counts[Writing]+r.Counts[Restoring] > 0:
		return Recover
	case r.Counts[Partial] > 0:
		return Revert
	case r.State == Planning && r.Counts[Pending] > 0:
		return PlanDevices
	case r.State == Planning:
		r.State = Planned
	case r.State == Stopping:
		r.State, r.Then = r.Then, ""
	case r.State == Running && r.FailuresLeft() == 0:
		r.fail()
	case r.State == Running:
		return r.advanceWave(now, wave)
	case r.State == Undoing:
		return r.advanceUndo(now)
	default:
		return Rest
	}
	return Again
}

func (r *Rollout) fail() {
	if r.State = Paused; r.Policy.OnFailure == onFailureRollback {
		r.beginUndo(false)
	}
	r.Reason = fmt.Sprintf("%d failed by wave %d, and maxFailures is %d", r.failures(), r.Wave, r.Policy.MaxFailures)
}

func (r *Rollout) enter(phase Phase, until time.Time) {
	r.Phase, r.Until = phase, until
}

func (r *Rollout) advanceWave(now time.Time, wave Counts) Action {
	from, _ := r.NextOpening(now)
	switch writes := r.Phase == PhaseWriting || r.Phase == PhaseWaiting; {
	case writes && wave[Pending] > 0 && from.After(now):
		r.enter(PhaseWaiting, from)
		return Rest
	case writes && wave[Pending] > 0:
		r.enter(PhaseWriting, time.Time{})
		return WriteWave
	case writes && wave[Changed] > 0 && r.Policy.Soak.Duration > 0:
		r.enter(PhaseSoaking, now.Add(r.Policy.Soak.Duration))
		return Rest
	case r.Phase == PhaseSoaking && r.Until.After(now), r.Phase == PhaseApproval:
		return Rest
	case r.Phase != PhaseChecked:
		r.enter(PhaseChecking, time.Time{})
		return CheckWave
	case r.Wave == r.Waves:
		r.State, r.Phase = Completed, ""
	case r.Policy.Approval == approveEach, r.Policy.Approval == approveFirst && r.Wave == 1:
		r.Phase = PhaseApproval
	default:
		r.Wave, r.Phase = r.Wave+1, PhaseWriting
	}
	return Again
}

// Checked follows CheckWave.
func (r *Rollout) Checked() {
	if r.Phase == PhaseChecking {
		r.Phase = PhaseChecked
	}
}

func (r *Rollout) beginUndo(force bool) {
	r.State, r.Then, r.UndoPasses, r.Force = Undoing, "", 0, force
	r.enter(PhaseUndoing, time.Time{})
}

func (r *Rollout) advanceUndo(now time.Time) Action {
	switch {
	case r.UndoPasses == 0:
		r.UndoPasses, r.Move = 1, &Move{To: UndoPending}
	case r.Counts[UndoPending] > 0:
		return UndoDevices
	case r.Counts[UndoFailed] == 0 || r.UndoPasses == undoPasses:
		r.State, r.Phase = Undone, ""
	case r.Until.IsZero():
		r.Until = now.Add(undoPause)
		return Rest
	case r.Until.After(now):
		return Rest
	default:
		r.UndoPasses, r.Until, r.Move = r.UndoPasses+1, time.Time{}, &Move{From: []DeviceState{UndoFailed}, To: UndoPending}
	}
	return Again
}

// Halt pauses a roll-out whose requests NCMP refuses, as when its actor may no longer write.
func (r *Rollout) Halt(reason string) {
	switch r.State {
	case Running, Undoing:
		r.stop(Paused, shorten(reason))
	case Planning:
		r.stop(Aborted, shorten(reason))
	default:
	}
}

func (r *Rollout) stop(then State, reason string) {
	r.State, r.Then, r.Reason = Stopping, then, reason
	r.Revision++
}
