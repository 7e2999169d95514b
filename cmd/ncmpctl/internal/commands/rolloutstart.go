package commands

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"time"

	"example.com/ncmp/cmd/ncmpctl/internal/api"
	"example.com/ncmp/cmd/ncmpctl/internal/exit"
	"example.com/ncmp/cmd/ncmpctl/internal/input"
	"example.com/ncmp/internal/placeholder"
)

// barePlaceholder finds a placeholder that stands as a value without quotes.
var barePlaceholder = regexp.MustCompile(`(?m)(:|^\s*-)\s*\{\{ *[\w.-]+ *\}\}`)

// RolloutOptions say how a change is rolled out.
type RolloutOptions struct {
	Waves       []string      `placeholder:"SIZE" help:"Counts, and percentages that include the earlier waves. The default is 1,10%,100%. With --waves-by, the values that go first."`
	WavesBy     string        `placeholder:"PROPERTY" help:"One wave for each value of this public property."`
	Soak        time.Duration `help:"How long to wait after each wave, before its checks."`
	Check       []string      `sep:"none" placeholder:"CPS-PATH" help:"What must match in a changed device's operational data."`
	CheckNot    []string      `sep:"none" placeholder:"CPS-PATH" help:"What must not match in it."`
	MaxFailures uint          `help:"Stop once this many devices have failed. The default is 1."`
	OnFailure   string        `enum:",pause,rollback" default:"" help:"What to do then: pause, which is the default, or rollback."`
	Approval    string        `enum:",none,first,each" default:"" help:"Wait for approval after the first wave, or after each."`
	Confirmed   time.Duration `help:"Use confirmed commits: a device that is cut off undoes the change by itself after this long."`
	StartAt     string        `placeholder:"TIME" help:"Write nothing before this time, such as 2026-03-01T02:00:00Z, or local 2026-03-01 02:00."`
	Window      string        `help:"Write only in these hours, such as 'Mon-Fri 22:00-04:00 Europe/Dublin'."`
	Rate        uint          `help:"At most this many devices a minute."`
	Comment     string        `help:"Why you do it. The devices' history shows it."`
	Key         string        `help:"An idempotency key: the same command under the same key does not run again."`
	Detachable
}

// create lets the flags that are given win over the members of a file.
func (o RolloutOptions) create(s Session, body object, planOnly bool) error {
	var checks []object
	for _, path := range o.Check {
		checks = append(checks, object{"mustMatch": path})
	}
	for _, path := range o.CheckNot {
		checks = append(checks, object{"mustNotMatch": path})
	}
	if _, err := time.ParseDuration(o.StartAt); err == nil {
		return exit.Refusal("--start-at takes a time, not a duration")
	}
	for name, value := range (object{
		"waves": o.Waves, "wavesBy": o.WavesBy, "soak": o.Soak, "checks": checks, "maxFailures": o.MaxFailures, "onFailure": o.OnFailure, "approval": o.Approval,
		"confirmed": math.Ceil(o.Confirmed.Seconds()), "startAt": moment(o.StartAt), "window": o.Window, "devicesPerMinute": o.Rate, "comment": o.Comment,
	}) {
		if !reflect.ValueOf(value).IsZero() {
			body[name] = value
		}
	}
	if o.Soak != 0 {
		body["soak"] = o.Soak.String()
	}
	call, goal := api.Post(rolloutsPath, body), "completed"
	if call.Key = cmp.Or(o.Key, rand.Text()); planOnly {
		call.Path, goal = rolloutsPath+"/plan", "planned"
	}
	return o.begin(s, call, goal)
}

// Change is the writes of a roll-out, and their devices.
type Change struct {
	Operation string `arg:"" enum:"create,update,patch,delete,batch" help:"One of create, update, patch and delete; or batch, for a file with several operations."`
	Path      string `arg:"" name:"resource" help:"The resource, such as radio:node/cell=1, or the file of a batch."`
	Selection
	File         string `short:"f" placeholder:"FILE" help:"The data in JSON or YAML, or - for standard input."`
	Placeholders bool   `help:"Fill each {{name}} in the resource and the data from that column of --targets, or else from that public property."`
	RolloutOptions
}

func (c Change) run(s Session, planOnly bool) error {
	body, text, err := c.operations(s)
	if err != nil {
		return err
	}
	listed, err := c.read(s.ctx)
	if err != nil {
		return err
	}
	if c.Placeholders {
		values, err := listed.Values(placeholder.AppendNames(nil, text))
		if body["placeholders"] = true; err != nil {
			return err
		} else if len(values) > 0 {
			body["values"] = values
		}
	}
	own := body["targetIds"] != nil || body["targetQuery"] != nil
	switch selected, err := c.addWith(append(c.Devices, listed.Devices...), body); {
	case err != nil:
		return err
	case selected && own:
		return exit.Refusal("the file chooses devices of its own, so those on the command line would be ignored")
	case !selected && c.Operation != "batch":
		return exit.Refusal("name the devices, or give --targets, a filter or --all")
	}
	return c.create(s, body, planOnly)
}

// operations also returns the text in which placeholders can be.
func (c Change) operations(s Session) (body object, text string, err error) {
	if c.Operation == "batch" {
		if c.File != "" {
			return nil, "", exit.Refusal("a batch has its data in its own file, and takes no --file")
		}
		data, err := c.readData(s, c.Path)
		var members map[string]json.RawMessage
		if err == nil && (json.Unmarshal(data, &members) != nil || members["operations"] == nil) {
			err = exit.Refusal("%s must be an object with a list of operations", c.Path)
		}
		return widen(members), string(members["operations"]), err
	}
	operation := object{"operation": c.Operation, "resourceIdentifier": c.Path}
	if (c.File == "") != (c.Operation == "delete") {
		return nil, "", exit.Refusal("create, update and patch need --file, and delete takes none")
	}
	var data json.RawMessage
	if c.File != "" {
		data, err = c.readData(s, c.File)
		operation["data"] = data
	}
	return object{"operations": []object{operation}}, c.Path + " " + string(data), err
}

func (c Change) readData(s Session, path string) (json.RawMessage, error) {
	file, err := input.Read(s.ctx, path)
	if err != nil {
		return nil, err
	}
	data, err := file.Body()
	if err != nil && barePlaceholder.Match(file.Text) {
		err = fmt.Errorf(`%w; put quotes around a placeholder, as in "{{power}}", and give --placeholders`, err)
	}
	return data, err
}

type planRollout struct{ Change }

func (c planRollout) Run(s Session) error {
	return c.run(s, true)
}

type startRollout struct{ Change }

func (c startRollout) Run(s Session) error {
	return c.run(s, false)
}

// Plannable is a roll-out that can be planned first.
type Plannable struct {
	Selection
	Plan bool `help:"Only show and store the plan."`
	RolloutOptions
}

type restoreVersion struct {
	Plannable
	Version uint   `xor:"version" required:"" help:"The version's number, as config history shows it."`
	At      string `xor:"version" required:"" placeholder:"TIME" help:"What each device held at this time, or this long ago."`
}

func (c restoreVersion) Run(s Session) error {
	body := object{"restore": object{"version": c.Version}}
	if c.At != "" {
		body["restore"] = object{"at": moment(c.At)}
	}
	if selected, err := c.addTo(s.ctx, body); err != nil {
		return err
	} else if !selected {
		return exit.Refusal("name the devices, or give --targets, a filter or --all")
	}
	return c.create(s, body, c.Plan)
}

type mendDeviations struct {
	Plannable
	Baseline string `xor:"rules" required:"" help:"A stored baseline. Its devices are taken, unless others are given."`
	Rules    string `xor:"rules" required:"" placeholder:"FILE" help:"A file of rules, as for config baselines check."`
}

func (c mendDeviations) Run(s Session) (err error) {
	body, mend := object{}, object{"baseline": c.Baseline}
	if c.Rules != "" {
		if mend, err = (RulesFile{c.Rules}).read(s); err != nil {
			return err
		}
	}
	selected, err := c.addTo(s.ctx, body)
	if err != nil {
		return err
	}
	for _, name := range []string{"targetIds", "targetQuery"} {
		if mend[name] != nil && selected {
			return exit.Refusal("the file chooses devices of its own, so those on the command line would be ignored")
		} else if mend[name] != nil {
			body[name] = mend[name]
		}
		delete(mend, name)
	}
	body["mend"] = mend
	return c.create(s, body, c.Plan)
}
