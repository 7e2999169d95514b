package commands

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"example.com/ncmp/cmd/ncmpctl/internal/api"
	"example.com/ncmp/cmd/ncmpctl/internal/exit"
	"example.com/ncmp/cmd/ncmpctl/internal/output"
	"example.com/ncmp/internal/apitypes"
	"example.com/ncmp/internal/plainjson"
	"example.com/ncmp/pkg/backoff"
)

// outagePatience is how long a roll-out is followed while NCMP does not answer.
const outagePatience = 10 * time.Minute

type rolloutStatus apitypes.Rollout

func (r rolloutStatus) count(states ...string) (sum int) {
	for _, state := range states {
		sum += r.Counts[state]
	}
	return sum
}

// activity is empty once only a command could move the roll-out on.
func (r rolloutStatus) activity() string {
	wave := fmt.Sprintf("wave %d of %d: ", r.Wave, r.Waves)
	switch {
	case r.State == "planning":
		return fmt.Sprintf("reading %d devices", r.Counts["total"])
	case r.State == "stopping":
		return "waiting for the writes that are out"
	case r.State == "undoing":
		return strings.TrimSuffix("undoing: "+r.Reason, ": ")
	case r.State != "running":
		return ""
	case r.Phase == "awaitingApproval":
		return wave + "done; `ncmpctl rollout approve " + r.RolloutID + "` lets the next begin"
	case !r.Until.IsZero():
		return wave + string(r.Phase) + " until " + r.Until.Local().Format("2006-01-02 15:04:05 MST")
	case strings.HasPrefix(string(r.Phase), "check"):
		return wave + "checking"
	}
	return wave + "writing"
}

func (r rolloutStatus) showProgress(bar output.Bar) {
	if r.State == "undoing" {
		done := r.count("restored", "conflict", "undoFailed")
		bar.Show(done, r.count("conflict", "undoFailed"), done+r.count("undoPending", "restoring"))
	} else {
		bar.Show(r.Counts["total"]-r.count("pending", "writing"), r.count("failed", "partial"), r.Counts["total"])
	}
}

// awaitRollout rides out restarts of NCMP.
func (s Session) awaitRollout(id string) error {
	bar, told, answered := output.NewBar(), "", time.Now()
	defer bar.Clear()
	for polls := 1; (backoff.Policy{Min: 10 * time.Millisecond, Max: 500 * time.Millisecond}).Wait(s.ctx, polls); polls++ {
		var status rolloutStatus
		err := s.gateway.Do(s.ctx, api.Get(rolloutPath(id), nil), &status)
		activity := status.activity()
		switch failure, refused := errors.AsType[*api.Error](err); {
		case err == nil && activity == "":
			return nil
		case err == nil:
			answered = time.Now()
		case refused && failure.Status < http.StatusBadGateway && failure.Status != http.StatusTooManyRequests:
			return err
		case time.Since(answered) > outagePatience, s.ctx.Err() != nil:
			return fmt.Errorf("%w; the roll-out goes on: see `ncmpctl rollout watch %s`", err, id)
		default:
			activity = "NCMP does not answer; waiting for it"
		}
		if activity != told {
			bar.Clear()
			output.Note("%s", activity)
		}
		told = activity
		status.showProgress(bar)
	}
	return fmt.Errorf("interrupted; the roll-out goes on: see `ncmpctl rollout watch %s`, or pause it", id)
}

type rolloutReport struct {
	rolloutStatus
	text json.RawMessage
}

func (s Session) rolloutReport(id string) (r rolloutReport, err error) {
	err = s.gateway.Do(s.ctx, api.Get(rolloutPath(id)+"/groups", nil), &r, &r.text)
	return r, err
}

// printGroups says of each group how many devices it has, and their difference or their reason.
func (s Session) printGroups(r rolloutReport) error {
	if s.Output == "json" {
		return output.JSON(r.text)
	}
	rows := [][]string{{"devices", "state", "such as", "details"}}
	for _, group := range r.Groups {
		var details []string
		if group.Reason != "" {
			details = append(details, group.Reason)
		}
		for _, leaf := range group.Changes {
			if group.State == "restored" {
				leaf.Old, leaf.New = leaf.New, leaf.Old
			}
			details = append(details, leaf.Path+": "+alternatives(leaf.Old)+" -> "+alternatives(leaf.New))
		}
		if group.MoreChanges > 0 {
			details = append(details, fmt.Sprintf("and %d more leaves", group.MoreChanges))
		}
		state := string(group.State)
		if state == "failed" && r.State == "planned" {
			state = "wouldFail"
		}
		start := []string{fmt.Sprint(group.Count), state, strings.Join(group.Devices[:min(len(group.Devices), 3)], " ")}
		for _, detail := range append(details, make([]string, max(0, 1-len(details)))...) {
			if rows = append(rows, append(slices.Clone(start), detail)); s.Output == "table" {
				start = make([]string, len(start))
			}
		}
	}
	return s.Rows(rows)
}

func alternatives(values []*any) string {
	const shown = 4
	var texts []string
	for _, value := range values[:min(len(values), shown)] {
		text := "(absent)"
		if value != nil {
			text = plainjson.String(value)
		}
		texts = append(texts, fmt.Sprintf("%.80s", text))
	}
	if len(values) > shown {
		texts = append(texts, "...")
	}
	return strings.Join(texts, " | ")
}

// followRollout fails unless the roll-out comes to rest in the state goal, and has left no device behind on the way there.
func (s Session) followRollout(id string, goal apitypes.RolloutState) error {
	if err := s.awaitRollout(id); err != nil {
		return err
	}
	r, err := s.rolloutReport(id)
	if err == nil {
		err = s.printGroups(r)
	}
	if err != nil {
		return err
	}
	command := func(name string) string { return "`ncmpctl rollout " + name + " " + id + "`" }
	switch left := r.count("conflict", "undoFailed"); {
	case r.State == "planned":
		output.Note("nothing was changed; %s starts this plan", command("apply"))
		return r.planVerdict()
	case r.State == "undone" && left > 0:
		return exit.PartialFailure("%d devices were restored, and %d were not, as listed; %s tries them again, and with --force overwrites the changes of others",
			r.Counts["restored"], left, command("undo"))
	case r.State == "undone" && goal != "undone" && r.Reason != "":
		return exit.PartialFailure("it was rolled back: %s", r.Reason)
	case r.State == "paused" && goal != "paused":
		return exit.PartialFailure("it is paused: %s; %s, or resume, retry or abort it", r.Reason, command("undo"))
	case r.State != goal:
		return exit.PartialFailure("it is %s", strings.TrimSuffix(string(r.State)+": "+r.Reason, ": "))
	case r.State == "completed" && r.count("failed", "held") > 0:
		return exit.PartialFailure("%d devices were changed, %d failed and %d were held back; %s tries those again",
			r.Counts["changed"], r.Counts["failed"], r.Counts["held"], command("retry"))
	case r.State == "completed":
		output.Note("completed: %d changed, and %d had it already; %s takes it back", r.Counts["changed"], r.Counts["unchanged"], command("undo"))
	default:
		output.Note("%s", r.State)
	}
	return nil
}

func (r rolloutStatus) planVerdict() error {
	output.Note("of %d devices, %d would change, %d have it already, and %d would fail", r.Counts["total"], r.Counts["wouldChange"], r.Counts["unchanged"], r.Counts["failed"])
	if r.Counts["failed"] > 0 {
		return exit.PartialFailure("some devices would fail, as listed")
	}
	return nil
}

// planOf plans the writes of a batch, and leaves no plan behind. It returns nil if there are none, or NCMP cannot plan them.
func (s Session) planOf(batch object) (*rolloutReport, error) {
	var writes []object
	for _, operation := range batch["operations"].([]object) {
		if name, _ := json.Marshal(operation["operation"]); !strings.EqualFold(string(name), `"read"`) {
			write := maps.Clone(operation)
			delete(write, "options")
			writes = append(writes, write)
		}
	}
	if writes == nil {
		return nil, nil
	}
	var status rolloutStatus
	call := api.Post(rolloutsPath+"/plan", object{"operations": writes})
	call.Key = rand.Text()
	if err := s.gateway.Do(s.ctx, call, &status); err != nil {
		// Without config-manager, or on a gateway that is older than it.
		if failure, _ := errors.AsType[*api.Error](err); failure == nil || failure.Status != http.StatusNotImplemented && failure.Status != http.StatusNotFound {
			output.Note("the devices were not read for a plan: %v", err)
		}
		return nil, s.ctx.Err()
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(s.ctx), 5*time.Second)
		defer cancel()
		_ = s.gateway.Do(ctx, api.Call{Method: http.MethodDelete, Path: rolloutPath(status.RolloutID)}) // it expires otherwise
	}()
	if err := s.awaitRollout(status.RolloutID); err != nil {
		return nil, err
	}
	r, err := s.rolloutReport(status.RolloutID)
	if err == nil && r.State != "planned" {
		err = fmt.Errorf("the plan is %s: %s", r.State, r.Reason)
	}
	return &r, err
}
