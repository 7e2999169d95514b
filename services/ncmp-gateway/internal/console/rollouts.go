package console

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"example.com/ncmp/internal/apitypes"
)

const rolloutsPath = "/ncmp/v1/rollouts"

func rollouts(v visit) (page, error) {
	data := struct {
		apitypes.RolloutPage
		User  user
		State string
		Pager pager
	}{User: v.user, State: v.field("state")}
	err := v.get(rolloutsPath+v.pageQuery("state"), &data.RolloutPage)
	data.Pager = v.pager(len(data.Rollouts), unknown, data.Next)
	return page{Template: "rollouts", Title: "Roll-outs", Data: data, Live: true}, err
}

// A command is one that a roll-out can take now. Effect is what its confirmation says.
type command struct {
	Name, Label, Effect string
}

func commandsOf(r apitypes.Rollout) (commands []command) {
	devices := func(counts map[string]int, states ...string) string {
		sum := 0
		for _, state := range states {
			sum += counts[state]
		}
		return counted(sum, "device")
	}
	offer := func(possible bool, name, label, effect string, args ...any) {
		if possible {
			commands = append(commands, command{name, label, fmt.Sprintf(effect, args...)})
		}
	}
	in := func(states ...apitypes.RolloutState) bool { return slices.Contains(states, r.State) }
	undo := r.Phase == "undoing" || in("undone")
	left, verb := devices(r.Counts, "pending", "wouldChange"), "written"
	if undo {
		left, verb = devices(r.Counts, "undoPending"), "restored"
	}
	offer(in("planned"), "start", "Start", "This writes to %s, in %s.", devices(r.Counts, "wouldChange"), counted(r.Waves, "wave"))
	if r.Phase == "awaitingApproval" && r.Wave < len(r.ByWave) {
		offer(in("running"), "approve", "Approve", "Wave %d then writes to up to %s.", r.Wave+1, devices(r.ByWave[r.Wave], "pending"))
	}
	offer(in("running", "undoing"), "pause", "Pause", "This holds back %s not yet %s. Writes that are out still land.", left, verb)
	offer(in("paused"), "resume", "Resume", "This goes on with %s not yet %s.", left, verb)
	offer(in("paused", "completed") && !undo && r.Counts["failed"]+r.Counts["held"] > 0, "retry", "Retry",
		"This tries %s again, and goes on with %s.", devices(r.Counts, "failed", "held"), left)
	touched := devices(r.Counts, "changed", "partial", "writing", "failed", "undoPending", "conflict", "undoFailed")
	offer(!in("planning", "planned", "undoing") && touched != counted(0, "device"), "undo", "Undo",
		"This puts back what up to %s held before. One that somebody has changed since is left alone.", touched)
	offer(in("planned", "running", "paused", "undoing"), "abort", "Abort", "This ends it for good, with %s not %s. Nothing is put back.", left, verb)
	return commands
}

type wave struct {
	Number, Devices int
	Counts          map[string]int
	Progress        progress
}

// maxWaves bounds the rows of a roll-out that has a wave for each value of a property.
const maxWaves = 20

// wavesOf returns those around the current one.
func wavesOf(r apitypes.Rollout) (waves []wave) {
	first := max(0, min(r.Wave-maxWaves/2, len(r.ByWave)-maxWaves))
	for i, counts := range r.ByWave[first:min(len(r.ByWave), first+maxWaves)] {
		w := wave{Number: first + i + 1, Counts: counts}
		for _, count := range counts {
			w.Devices += count
		}
		for _, state := range slices.Sorted(maps.Keys(counts)) {
			if tone := toneOf(state); tone != "busy" {
				w.Progress.add(tone, counts[state], w.Devices)
			}
		}
		waves = append(waves, w)
	}
	return waves
}

func rollout(v visit) (page, error) {
	data := struct {
		apitypes.Rollout
		User     user
		Commands []command
		Rows     []wave
	}{User: v.user}
	err := v.get(rolloutsPath+"/"+v.param("id")+"/groups", &data.Rollout)
	data.Commands, data.Rows = commandsOf(data.Rollout), wavesOf(data.Rollout)
	// Each update reads all of its devices, so one that has ended is left at rest.
	ended := slices.Contains([]apitypes.RolloutState{"completed", "aborted", "undone"}, data.State)
	return page{Template: "rollout", Title: "Roll-out " + data.RolloutID, Data: data, Live: !ended}, v.owned(err)
}

func rolloutDevices(v visit) (page, error) {
	data := struct {
		ID, State string
		Report    report
	}{ID: v.param("id"), State: v.field("state")}
	data.Report = report{
		method: http.MethodGet, path: rolloutsPath + "/" + data.ID + "/devices?state=" + url.QueryEscape(data.State),
		Headings: []string{"Device", "Wave", "State", "Leaf", "Before the change", "After it", "Reason"},
		rowsOf: func(line []byte) (rows [][]string, err error) {
			var d apitypes.DeviceLine
			err = decode(line, &d)
			row := func(leaf, before, after string) {
				rows = append(rows, []string{d.CmHandleID, strconv.Itoa(d.Wave), words(d.State), leaf, before, after, d.Reason})
			}
			for _, leaf := range d.Changes {
				row(leaf.Path, valueOf(leaf.Old), valueOf(leaf.New))
			}
			if d.MoreChanges > 0 {
				row("and "+number(d.MoreChanges)+" more", "", "")
			} else if rows == nil {
				row("", "", "")
			}
			return rows, err
		},
	}
	err := data.Report.run(v, "rollout")
	return page{Template: "rollout-devices", Title: "Devices of a roll-out", Data: data}, v.owned(err)
}

// commandRollout names the revision that the user has seen, so that a second click does nothing.
func commandRollout(v visit) (page, error) {
	path, name := rolloutsPath+"/"+v.param("id"), v.param("command")
	seen, _ := strconv.Atoi(v.field("revision"))
	var r apitypes.Rollout
	if name == "pause" || name == "abort" { // these must work whatever has happened since
		return v.redirect("/ui/rollouts/"+v.param("id"), v.owned(v.post(path+"/"+name, nil, &r)))
	}
	err := v.post(path+"/"+name+"?revision="+strconv.Itoa(seen), nil, &r)
	if statusOf(err) == http.StatusConflict && v.get(path, &r) == nil && r.Revision != seen {
		err = nil // the page shows where it stands now
	}
	return v.redirect("/ui/rollouts/"+v.param("id"), v.owned(err))
}
