package commands

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/ncmp/cmd/ncmpctl/internal/api"
	"example.com/ncmp/cmd/ncmpctl/internal/exit"
	"example.com/ncmp/cmd/ncmpctl/internal/output"
)

const configurationsPath = "/ncmp/v1/configurations"

// Config is `ncmpctl config`.
type Config struct {
	Flags
	Sync      syncCopies     `cmd:"" help:"Copy devices now, wait for that, and keep their copies current." example:"config sync --property site=Cork"`
	Release   releaseCopy    `cmd:"" help:"Stop keeping a device's copy current, unless a selection or baseline chooses it." example:"config release device-1"`
	Follow    followDevices  `cmd:"" help:"Keep copies of the devices that a filter chooses, now and later." example:"config follow cork --property site=Cork"`
	Unfollow  unfollow       `cmd:"" help:"Undo follow." example:"config unfollow cork"`
	Following listSelections `cmd:"" help:"List the selections that follow has stored." example:"config following"`
	Show      showCopy       `cmd:"" help:"Print a device's configuration, as it is or as it was." example:"config show device-1 --at 2h"`
	History   listVersions   `cmd:"" help:"List a device's versions, and who made each." example:"config history device-1"`
	Diff      diffCopies     `cmd:"" help:"Compare two versions of a device, or two devices." example:"config diff device-1 3 5"`
	Changes   listChanges    `cmd:"" help:"List what has changed on all devices." example:"config changes --since 24h"`
	Query     queryCopies    `cmd:"" help:"Search the copies with a cps-path." example:"config query '//cell[@power-dbm>40]' --leaf id --leaf power-dbm"`
	Audit     auditCopies    `cmd:"" help:"List the leaves that differ from a file." example:"config audit radio:node/cell=1 -f cell.yaml --all"`
	Baselines baselines      `cmd:"" help:"Store audits, which NCMP then keeps current." example:"config baselines set radio rules.yaml --module radio"`
	Export    exportCopies   `cmd:"" help:"Write one file for each device." example:"config export backup --all"`
}

// A report is an answer in NDJSON, whose last line is its summary.
type report struct {
	// items are the lines of the kind that was asked for, and problems the devices that gave none.
	items, problems []json.RawMessage
	summary         gjson.Result
}

// report shows progress and warnings as they come. If take is set, it gets the items.
func (s Session) report(call api.Call, take func(gjson.Result) error) (r report, err error) {
	call.Repeatable = true
	body, err := s.gateway.Open(s.ctx, call)
	if err != nil {
		return r, err
	}
	defer body.Close()
	bar := output.NewBar()
	defer bar.Clear()
	for decoder := json.NewDecoder(body); err == nil; {
		var raw json.RawMessage
		if err = decoder.Decode(&raw); err != nil {
			return r, fmt.Errorf("the answer broke off (%w); run the command again", err)
		}
		switch line := gjson.ParseBytes(raw); line.Get("type").Str {
		case "summary":
			r.summary = line
			return r, nil
		case "progress":
			bar.Show(int(line.Get("done").Int()), int(line.Get("failed").Int()), int(line.Get("total").Int()))
		case "warning":
			bar.Clear()
			output.Note("warning: %s", line.Get("reason").Str)
		case "unchecked", "failure":
			r.problems = append(r.problems, raw)
		default:
			if take == nil {
				r.items = append(r.items, raw)
			} else {
				err = take(line)
			}
		}
	}
	return r, err
}

func (r report) count(name string) int64 {
	return r.summary.Get(name).Int()
}

// noteProblems names the first devices that were not checked, by reason.
func (r report) noteProblems() {
	const named = 5
	var reasons []string
	devices := map[string][]string{}
	for _, problem := range r.problems {
		reason := gjson.GetBytes(problem, "reason").Str
		if devices[reason] == nil {
			reasons = append(reasons, reason)
		}
		devices[reason] = append(devices[reason], gjson.GetBytes(problem, "cmHandleId").Str)
	}
	for _, reason := range reasons[:min(len(reasons), maxTargetNotes)] {
		ids, more := devices[reason], ""
		if len(ids) > named {
			ids, more = ids[:named], fmt.Sprintf(" and %d more", len(ids)-named)
		}
		output.Note("not checked: %s%s: %s", strings.Join(ids, ", "), more, reason)
	}
}

// conclude says what an answer rests on, and fails if that is not every device that was asked for.
func (r report) conclude(found string) error {
	r.noteProblems()
	if r.count("devices") == 0 {
		return exit.PartialFailure("no device is chosen, or none has a copy; `ncmpctl config sync` makes copies")
	}
	age := ""
	if oldest := r.summary.Get("oldestReadAt").Str; oldest != "" {
		age = "; the oldest copy was read at " + oldest
	}
	if stale := r.count("stale"); stale > 0 {
		age += fmt.Sprintf(", and %d are not fresh", stale)
	}
	output.Note("%s%s", found, age)
	if unchecked := r.count("unchecked"); unchecked > 0 {
		return exit.PartialFailure("%d of %d devices were not checked; `ncmpctl config sync` reads them", unchecked, r.count("devices"))
	}
	return nil
}

type syncCopies struct{ Selection }

func (c syncCopies) Run(s Session) error {
	targets := object{}
	if selected, err := c.addTo(s.ctx, targets); err != nil {
		return err
	} else if !selected {
		return exit.Refusal("name the devices, or give --targets, a filter or --all")
	}
	r, err := s.report(api.Post(configurationsPath+"/sync", targets), nil)
	if err != nil {
		return err
	}
	if len(r.problems) > 0 || s.Output != "table" {
		err = s.List(r.problems, columns("cmHandleId", "reason", "readAt")...)
	}
	output.Note("%d of %d copied, %d with changes", r.count("copied"), r.count("devices"), r.count("changed"))
	if err == nil && len(r.problems) > 0 {
		return exit.PartialFailure("%d could not be read; NCMP keeps their last copies, and tries again", len(r.problems))
	}
	return err
}

type releaseCopy struct{ Device }

func (c releaseCopy) Run(s Session) error {
	return s.gateway.Do(s.ctx, api.Call{Method: http.MethodDelete, Path: c.path()})
}

type queryCopies struct {
	Path string `arg:"" name:"cps-path" help:"The nodes to find, such as //cell[@band='n78'], or a leaf of them."`
	Selection
	Leaf  []string `help:"A leaf to show. The default is all of each match's."`
	Cache bool     `help:"Search ONAP's cache of operational data, and not the running configuration."`
}

func (c queryCopies) Run(s Session) error {
	query := object{"cpsPath": c.Path, "leaves": c.Leaf}
	if c.Cache {
		query["datastore"] = "ncmp-datastore:operational"
	}
	if _, err := c.addTo(s.ctx, query); err != nil {
		return err
	}
	r, err := s.report(api.Post(configurationsPath+"/query", query), nil)
	if err != nil {
		return err
	}
	const maxColumns = 100
	names := slices.Clone(c.Leaf)
	for _, match := range r.items {
		for name := range gjson.GetBytes(match, "leaves").ForEach {
			if len(names) < maxColumns && !slices.Contains(names, name.Str) {
				names = append(names, name.Str)
			}
		}
	}
	shown := columns("cmHandleId", "xpath")
	for _, name := range names {
		shown = append(shown, column(name, "leaves."+gjson.Escape(name)))
	}
	if err := s.List(r.items, append(shown, columns("readAt", "stale")...)...); err != nil {
		return err
	}
	return r.conclude(fmt.Sprintf("%d matches in %d copies", r.count("matches"), r.count("devices")-r.count("unchecked")))
}

type exportCopies struct {
	Directory string `arg:"" type:"path" help:"Where the files go. Other files in it are left alone."`
	Selection
	At string `help:"Export what the devices held at this time, or this long ago."`
}

// Run writes nothing that would change from one export to the next while the device does not.
func (c exportCopies) Run(s Session) error {
	export := object{"at": moment(c.At)}
	if _, err := c.addTo(s.ctx, export); err != nil {
		return err
	}
	// Configurations hold secrets.
	if err := os.MkdirAll(c.Directory, 0o700); err != nil {
		return err
	}
	r, err := s.report(api.Post(configurationsPath+"/export", export), func(line gjson.Result) error {
		var text bytes.Buffer
		if err := json.Indent(&text, []byte(line.Get("data").Raw+"\n"), "", "  "); err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(c.Directory, url.QueryEscape(line.Get("cmHandleId").Str)+".json"), text.Bytes(), 0o600)
	})
	if err != nil {
		return err
	}
	return r.conclude(fmt.Sprintf("%d files written", r.count("devices")-r.count("unchecked")))
}
