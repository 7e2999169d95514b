package rollout

import (
	"net/http"
	"slices"
	"time"

	"example.com/ncmp/internal/problem"
)

// Command is a client's.
type Command struct {
	// Name is start, pause, resume, approve, abort, retry or undo.
	Name  string
	Actor Actor
	// Force lets an undo overwrite the changes of others.
	Force bool
	// Revision, if set, is the one that the client has seen.
	Revision *int32
}

// Control carries out a command, or refuses it with a *problem.Problem. To repeat one that is under way changes nothing.
func (r *Rollout) Control(c Command) error {
	in := func(states ...State) bool { return slices.Contains(states, r.State) }
	undo := r.Phase == PhaseUndoing || r.State == Undone
	switch stopping := r.State == Stopping; {
	case c.Revision != nil && int(*c.Revision) != r.Revision:
		return problem.New(http.StatusConflict, "The roll-out has moved on", "It is %s, at revision %d. Look at it again.", r.State, r.Revision)
	case c.Name == "pause" && (in(Paused) || stopping && r.Then == Paused), c.Name == "abort" && (in(Aborted) || stopping && r.Then == Aborted),
		c.Name == "start" && in(Running), c.Name == "resume" && in(Running, Undoing), c.Name == "undo" && in(Undoing) && (r.Force || !c.Force):
		return nil
	case c.Name == "pause" && in(Running, Undoing):
		r.stop(Paused, by("paused", c.Actor))
		return nil
	case c.Name == "abort" && !in(Completed, Undone):
		r.stop(Aborted, by("aborted", c.Actor))
		return nil
	case c.Name == "start" && in(Planned):
		// Whoever starts a plan has seen which devices it expects to fail.
		r.State, r.Phase, r.Forgiven, r.Move = Running, PhaseWriting, r.Counts[Failed], &Move{From: []DeviceState{WouldChange, Unchanged}, To: Pending}
	case c.Name == "resume" && in(Paused) && undo:
		r.beginUndo(r.Force)
	case c.Name == "resume" && in(Paused):
		if r.State = Running; r.FailuresLeft() == 0 {
			r.Forgiven = r.Counts[Failed]
		}
	case c.Name == "approve" && in(Running) && r.Phase == PhaseApproval:
		r.Wave, r.Phase = r.Wave+1, PhaseWriting
	case c.Name == "retry" && in(Paused, Completed) && !undo && r.Counts[Failed]+r.Counts[Held] > 0:
		r.State, r.Forgiven, r.Move = Running, 0, &Move{From: []DeviceState{Failed, Held}, To: Pending, Wave: r.Wave}
		r.enter(PhaseWriting, time.Time{})
	case c.Name == "undo" && !in(Planning, Planned):
		r.beginUndo(c.Force)
	default:
		return problem.New(http.StatusConflict, "The roll-out cannot take that command", "It is %s. %s", r.State, needs[c.Name])
	}
	r.Actor, r.Reason, r.Revision = c.Actor, "", r.Revision+1
	return nil
}

var needs = map[string]string{
	"start":   "Only one that is planned can be started.",
	"pause":   "Only one that is running or undoing can be paused.",
	"resume":  "Only one that is paused can be resumed.",
	"approve": "It is not waiting for approval.",
	"abort":   "It has ended.",
	"retry":   "A retry is for one that is paused or completed, has failed or held devices, and has not been undone.",
	"undo":    "It has written nothing.",
}

func by(verb string, actor Actor) string {
	if actor.Name == "" {
		return verb + " by a client"
	}
	return verb + " by " + actor.Name
}
