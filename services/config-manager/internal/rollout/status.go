package rollout

import (
	"slices"
	"time"
)

// Status is a roll-out as clients see it. It holds no value of any device.
type Status struct {
	ID       string         `json:"rolloutId"`
	State    State          `json:"state"`
	Phase    Phase          `json:"phase,omitempty"`
	Until    time.Time      `json:"until,omitzero"`
	Reason   string         `json:"reason,omitempty"`
	Revision int            `json:"revision,omitzero"`
	Wave     int            `json:"wave"`
	Waves    int            `json:"waves"`
	Counts   map[string]int `json:"counts"`
	Summary  string         `json:"summary,omitempty"`
	Comment  string         `json:"comment,omitempty"`
	Owner    string         `json:"owner,omitempty"`
	Actor    string         `json:"actor,omitempty"`
	Created  time.Time      `json:"createdAt"`
	Updated  time.Time      `json:"updatedAt"`
}

// Status has every count, and their total.
func (r *Rollout) Status() Status {
	s := Status{
		ID: r.ID, State: r.State, Phase: r.Phase, Until: r.Until.UTC(), Reason: r.Reason, Revision: r.Revision, Wave: r.Wave, Waves: r.Waves, Counts: map[string]int{},
		Summary: r.Summary, Comment: r.Policy.Comment, Owner: r.Owner, Actor: r.Actor.Name, Created: r.Created.UTC(), Updated: r.Updated.UTC(),
	}
	if slices.Contains(Ended, r.State) {
		s.Phase, s.Until = "", time.Time{}
	}
	for _, state := range DeviceStates {
		s.Counts[string(state)] = r.Counts[state]
		s.Counts["total"] += r.Counts[state]
	}
	return s
}

// Stage is what an event tells of whenever it changes.
type Stage struct {
	State State
	Phase Phase
	Wave  int
}

// Stage leaves out the step between a gate's checks and its verdict.
func (r *Rollout) Stage() Stage {
	if r.Phase == PhaseChecked {
		return Stage{r.State, PhaseChecking, r.Wave}
	}
	return Stage{r.State, r.Phase, r.Wave}
}

// Event is the Status without what only the roll-out's owner may see.
func (r *Rollout) Event() Status {
	s := r.Status()
	s.Summary, s.Comment, s.Owner, s.Actor, s.Reason, s.Revision = "", "", "", "", "", 0
	return s
}
