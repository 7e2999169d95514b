package commands

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"example.com/ncmp/cmd/ncmpctl/internal/api"
	"example.com/ncmp/cmd/ncmpctl/internal/exit"
	"example.com/ncmp/cmd/ncmpctl/internal/output"
)

// Audited are the devices of a one-off audit.
type Audited struct {
	Selection
	Sync bool `help:"Copy the devices first."`
}

func (a Audited) audit(s Session, body object) error {
	targets := object{}
	selected, err := a.addTo(s.ctx, targets)
	if err != nil {
		return err
	}
	if selected && (body["targetQuery"] != nil || body["targetIds"] != nil) {
		return exit.Refusal("the file chooses devices of its own, so those on the command line would be ignored")
	}
	maps.Copy(body, targets)
	if a.Sync {
		// The audit names the devices that could not be read.
		if _, err := s.report(api.Post(configurationsPath+"/sync", object{"targetIds": body["targetIds"], "targetQuery": body["targetQuery"]}), nil); err != nil {
			return err
		}
	}
	return s.printAudit(api.Post(configurationsPath+"/audit", body))
}

func (s Session) printAudit(call api.Call) error {
	r, err := s.report(call, nil)
	if err != nil {
		return err
	}
	if len(r.items) > 0 || s.Output != "table" {
		if err := s.List(r.items, columns("cmHandleId", "path", "expected", "actual", "rule", "readAt")...); err != nil {
			return err
		}
	}
	err = r.conclude(fmt.Sprintf("%d of %d devices comply", r.count("compliant"), r.count("devices")))
	if err == nil && len(r.items) > 0 {
		return exit.PartialFailure("%d deviations on %d devices", len(r.items), r.count("deviating"))
	}
	return err
}

type auditCopies struct {
	Path string `arg:"" name:"resource" help:"The resource, such as radio:node/cell=1. A list without keys stands for each of its entries."`
	Audited
	File   string   `short:"f" required:"" placeholder:"FILE" help:"Its data in JSON or YAML, as for a write, or - for standard input."`
	Exact  bool     `xor:"rule" help:"Leaves that the file lacks are deviations too."`
	Forbid bool     `xor:"rule" help:"The file has the values that devices must not have."`
	Ignore []string `sep:"none" help:"A node's name, or a path, whose deviations do not count."`
}

func (c auditCopies) Run(s Session) error {
	data, err := s.readBody(c.File)
	if err != nil {
		return err
	}
	rule := "mustHave"
	if c.Exact {
		rule = "mustBe"
	} else if c.Forbid {
		rule = "mustNotHave"
	}
	return c.audit(s, object{"rules": []object{{"resource": c.Path, rule: data}}, "ignore": c.Ignore})
}

type baselines struct {
	Check  checkRules     `cmd:"" help:"Audit devices by a file of rules, and store nothing." example:"config baselines check rules.yaml --all"`
	Set    setBaseline    `cmd:"" help:"Store a file of rules as a baseline." example:"config baselines set radio rules.yaml --module radio"`
	List   listBaselines  `cmd:"" help:"List the baselines." example:"config baselines list"`
	Show   showBaseline   `cmd:"" help:"Print a baseline." example:"config baselines show radio"`
	Report reportBaseline `cmd:"" help:"List a baseline's deviations." example:"config baselines report radio"`
	Delete deleteBaseline `cmd:"" help:"Delete a baseline." example:"config baselines delete radio"`
}

// RulesFile is the argument that names one.
type RulesFile struct {
	File string `arg:"" help:"JSON or YAML with rules, and perhaps ignore and targetQuery; or - for standard input."`
}

func (f RulesFile) read(s Session) (object, error) {
	body, err := s.readBody(f.File)
	if err != nil {
		return nil, err
	}
	var members map[string]json.RawMessage
	if json.Unmarshal(body, &members) != nil || members["rules"] == nil {
		return nil, exit.Refusal("%s must be an object with a list of rules", f.File)
	}
	// As `baselines show` prints them.
	for _, name := range []string{"name", "owner", "updated"} {
		delete(members, name)
	}
	return widen(members), nil
}

type checkRules struct {
	RulesFile
	Audited
}

func (c checkRules) Run(s Session) error {
	body, err := c.read(s)
	if err != nil {
		return err
	}
	return c.audit(s, body)
}

// Name is the argument of a command on one selection or baseline.
type Name struct {
	Name string `arg:"" help:"Its name."`
}

func (n Name) in(collection string) string {
	return configurationsPath + "/" + collection + "/" + url.PathEscape(n.Name)
}

// Standing are the devices of a selection or baseline, which are chosen anew as the inventory changes.
type Standing struct {
	Filter `group:"Devices by what they are"`
	All    bool `help:"Every device."`
}

func (d Standing) addTo(s Session, body object) error {
	own := body["targetQuery"] != nil
	switch selected, err := (Selection{Filter: d.Filter, All: d.All}).addTo(s.ctx, body); {
	case err == nil && selected && own:
		return exit.Refusal("the file chooses devices of its own, so those on the command line would be ignored")
	case err == nil && !selected && !own:
		return exit.Refusal("give a filter or --all")
	default:
		return err
	}
}

type setBaseline struct {
	Name
	RulesFile
	Standing
}

func (c setBaseline) Run(s Session) error {
	body, err := c.read(s)
	if err == nil {
		err = c.addTo(s, body)
	}
	if err != nil {
		return err
	}
	return s.gateway.Do(s.ctx, api.Call{Method: http.MethodPut, Path: c.in("baselines"), Body: body})
}

type listBaselines struct{}

func (listBaselines) Run(s Session) error {
	return s.listDefinitions("baselines", column("rules", "rules.#"))
}

func (s Session) listDefinitions(collection string, more ...output.Column) error {
	body, err := s.get(configurationsPath + "/" + collection)
	if err != nil {
		return err
	}
	return s.List(elements(body, collection), slices.Concat(columns("name", "owner", "updated"), more, columns("targetQuery"))...)
}

type showBaseline struct{ Name }

func (c showBaseline) Run(s Session) error {
	body, err := s.get(c.in("baselines"))
	if err != nil {
		return err
	}
	return output.JSON(body)
}

type reportBaseline struct{ Name }

func (c reportBaseline) Run(s Session) error {
	return s.printAudit(api.Get(c.in("baselines")+"/report", nil))
}

type deleteBaseline struct{ Name }

func (c deleteBaseline) Run(s Session) error {
	return s.gateway.Do(s.ctx, api.Call{Method: http.MethodDelete, Path: c.in("baselines")})
}
