package stack

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
)

// Rollouts is the start of their routes.
const Rollouts = "/ncmp/v1/rollouts"

// Rollout is one's status.
type Rollout struct {
	RolloutID, State, Phase, Reason string
	Wave                            int
	Counts                          map[string]int
}

// Rollout expects the answer to a call that has made one.
func (r Response) Rollout() (made Rollout) {
	r.t.Helper()
	r.Expect(http.StatusCreated).Into(&made)
	return made
}

// Path is its route, or with a command that command's.
func (r Rollout) Path(command ...string) string {
	return strings.Join(append([]string{Rollouts, r.RolloutID}, command...), "/")
}

// String is its state, and the counts that are not zero, as in "paused: 1 changed, 2 failed".
func (r Rollout) String() string {
	var counts []string
	for _, state := range slices.Sorted(maps.Keys(r.Counts)) {
		if r.Counts[state] > 0 && state != "total" {
			counts = append(counts, fmt.Sprint(r.Counts[state], " ", state))
		}
	}
	return r.State + ": " + strings.Join(counts, ", ")
}

// AtRest tells whether it waits for a command, or for a time.
func (r Rollout) AtRest() bool {
	return !slices.Contains([]string{"planning", "running", "stopping", "undoing"}, r.State) || r.State == "running" && (r.Phase == "awaitingApproval" || r.Phase == "soaking")
}

// AwaitRollout waits until one is AtRest.
func (s *Stack) AwaitRollout(t testing.TB, r Rollout, headers ...string) Rollout {
	t.Helper()
	return AwaitValue(t, "the roll-out to rest", func() (now Rollout, _ bool) {
		s.Do(t, http.MethodGet, r.Path(), nil, headers...).Expect(http.StatusOK).Into(&now)
		return now, now.AtRest()
	})
}

// Command gives one to a roll-out, and waits until that is AtRest.
func (s *Stack) Command(t testing.TB, r Rollout, command string, headers ...string) Rollout {
	t.Helper()
	s.Do(t, http.MethodPost, r.Path(command), nil, headers...).Expect(http.StatusOK)
	return s.AwaitRollout(t, r, headers...)
}

// Reasons lists the devices in a state, each with its reason.
func (s *Stack) Reasons(t testing.TB, r Rollout, state string) []string {
	t.Helper()
	return s.Do(t, http.MethodGet, r.Path("devices?state="+state), nil).Report().Rows("device", "cmHandleId", "reason")
}
