package commands

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/alecthomas/kong"
	"github.com/tidwall/gjson"

	"example.com/ncmp/cmd/ncmpctl/internal/api"
	"example.com/ncmp/cmd/ncmpctl/internal/exit"
	"example.com/ncmp/cmd/ncmpctl/internal/output"
	"example.com/ncmp/internal/apitypes"
	"example.com/ncmp/internal/safetext"
)

const rolloutsPath = "/ncmp/v1/rollouts"

// Rollout is `ncmpctl rollout`.
type Rollout struct {
	Flags
	Plan    planRollout    `cmd:"" help:"Show what a write would change on each device, and store that plan." example:"rollout plan patch radio:node/cell=1 -f cell.yaml --all"`
	Start   startRollout   `cmd:"" help:"Write devices in waves, and follow that to its end." example:"rollout start patch radio:node/cell=1 -f cell.yaml --all --waves 1,10%,100% --soak 5m --on-failure rollback"`
	Apply   applyPlan      `cmd:"" help:"Start a stored plan. Devices that have changed since are held back." example:"rollout apply <id>"`
	Restore restoreVersion `cmd:"" help:"Roll devices back to a version in their history." example:"rollout restore device-1 --version 3 --plan"`
	Mend    mendDeviations `cmd:"" help:"Roll out what a baseline or a file of rules asks for." example:"rollout mend --baseline radio"`
	List    listRollouts   `cmd:"" help:"List roll-outs, newest first." example:"rollout list --state paused"`
	Show    showRollout    `cmd:"" help:"Show how far a roll-out has come, or its devices." example:"rollout show <id> --devices failed -o csv"`
	Watch   watchRollout   `cmd:"" help:"Follow a roll-out until it ends or stops." example:"rollout watch <id>"`
	Pause   haltRollout    `cmd:"" help:"Send no more writes, until it is resumed." example:"rollout pause <id>"`
	Resume  moveRollout    `cmd:"" help:"Go on after a pause, and leave the devices that have failed." example:"rollout resume <id>"`
	Approve moveRollout    `cmd:"" help:"Let the next wave begin." example:"rollout approve <id>"`
	Retry   moveRollout    `cmd:"" help:"Try the failed and held devices again, and go on." example:"rollout retry <id>"`
	Abort   haltRollout    `cmd:"" help:"End a roll-out where it is. It can still be undone." example:"rollout abort <id>"`
	Undo    undoRollout    `cmd:"" help:"Put back what the devices held before." example:"rollout undo <id>"`
	Delete  deleteRollout  `cmd:"" help:"Delete a plan, or a roll-out that has ended. It can then not be undone." example:"rollout delete <id>"`
}

// RolloutID is the argument of a command on one roll-out.
type RolloutID struct {
	ID string `arg:"" help:"The roll-out's id."`
}

func rolloutPath(id string) string {
	return rolloutsPath + "/" + url.PathEscape(id)
}

// Detachable is for a command that follows a roll-out.
type Detachable struct {
	Detach bool `help:"Print the roll-out's id, and do not wait."`
}

// begin makes a call that answers with a roll-out, and follows that. goal is the state that means success.
func (d Detachable) begin(s Session, call api.Call, goal string) error {
	var status rolloutStatus
	var answer json.RawMessage
	if err := s.gateway.Do(s.ctx, call, &status, &answer); err != nil {
		if call.Key != "" && exit.Code(err) != exit.Refused {
			err = fmt.Errorf("%w; to try again without running it twice, add --key %s", err, call.Key)
		}
		return err
	}
	switch {
	case d.Detach && s.Output == "json":
		return output.JSON(answer)
	case d.Detach:
		fmt.Println(safetext.Line(status.RolloutID))
		return nil
	}
	output.Note("roll-out %s", status.RolloutID)
	return s.followRollout(status.RolloutID, apitypes.RolloutState(goal))
}

// Controlled is a roll-out that is given a command.
type Controlled struct {
	RolloutID
	Detachable
}

func (c Controlled) control(s Session, command, goal string, query url.Values) error {
	return c.begin(s, api.Call{Method: http.MethodPost, Path: rolloutPath(c.ID) + "/" + command, Query: query}, goal)
}

type applyPlan struct{ Controlled }

func (c applyPlan) Run(s Session) error {
	return c.control(s, "start", "completed", nil)
}

type moveRollout struct{ Controlled }

func (c moveRollout) Run(s Session, command *kong.Context) error {
	return c.control(s, command.Selected().Name, "completed", nil)
}

type haltRollout struct{ Controlled }

func (c haltRollout) Run(s Session, command *kong.Context) error {
	name := command.Selected().Name
	return c.control(s, name, map[string]string{"pause": "paused", "abort": "aborted"}[name], nil)
}

type undoRollout struct {
	Controlled
	Force bool `help:"Also restore the devices that somebody has changed since, and so overwrite those changes."`
}

func (c undoRollout) Run(s Session) error {
	return c.control(s, "undo", "undone", url.Values{"force": {fmt.Sprint(c.Force)}})
}

type watchRollout struct{ RolloutID }

func (c watchRollout) Run(s Session) error {
	return s.followRollout(c.ID, "completed")
}

type deleteRollout struct{ RolloutID }

func (c deleteRollout) Run(s Session) error {
	return s.gateway.Do(s.ctx, api.Call{Method: http.MethodDelete, Path: rolloutPath(c.ID)})
}

type listRollouts struct {
	State string `help:"Only those in this state, such as running, paused or planned."`
	Limit int    `default:"20" help:"At most this many; 0 is all."`
}

func (c listRollouts) Run(s Session) error {
	rollouts, err := s.gateway.List(s.ctx, rolloutsPath, "rollouts", url.Values{"state": {c.State}}, c.Limit)
	if err != nil {
		return err
	}
	counts := []output.Column{column("total", "counts.total"), column("changed", "counts.changed"), column("failed", "counts.failed")}
	return s.List(rollouts, slices.Concat(columns("rolloutId", "state", "createdAt"), counts, columns("summary", "owner", "comment"))...)
}

type showRollout struct {
	RolloutID
	Devices string `placeholder:"STATE" help:"List each device in this state, such as failed or conflict, or all."`
}

func (c showRollout) Run(s Session) error {
	if c.Devices != "" {
		return c.listDevices(s)
	}
	report, err := s.rolloutReport(c.ID)
	if err != nil {
		return err
	}
	if s.Output == "table" {
		if err := s.Object(report.text, columns("rolloutId", "summary", "state", "phase", "until", "reason", "wave", "waves", "owner", "comment", "createdAt", "updatedAt")...); err != nil {
			return err
		}
		fmt.Println()
	}
	return s.printGroups(report)
}

// listDevices has a row for each leaf.
func (c showRollout) listDevices(s Session) error {
	query := url.Values{}
	if c.Devices != "all" {
		query.Set("state", c.Devices)
	}
	r, err := s.report(api.Get(rolloutPath(c.ID)+"/devices", query), nil)
	if err != nil {
		return err
	} else if s.Output == "json" {
		return s.List(r.items)
	}
	rows := [][]string{{"cmHandleId", "wave", "state", "reason", "path", "old", "new"}}
	for _, item := range r.items {
		device := gjson.ParseBytes(item)
		changes := device.Get("changes").Array()
		for _, leaf := range append(changes, make([]gjson.Result, max(0, 1-len(changes)))...) {
			rows = append(rows, []string{
				device.Get("cmHandleId").Str, device.Get("wave").Raw, device.Get("state").Str, device.Get("reason").Str,
				leaf.Get("path").Str, leaf.Get("old").String(), leaf.Get("new").String(),
			})
		}
	}
	return s.Rows(rows)
}
