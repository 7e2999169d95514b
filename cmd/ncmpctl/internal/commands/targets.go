package commands

import (
	"context"
	"maps"
	"slices"
	"strings"

	"example.com/ncmp/cmd/ncmpctl/internal/exit"
	"example.com/ncmp/cmd/ncmpctl/internal/input"
	"example.com/ncmp/cmd/ncmpctl/internal/output"
)

type object = map[string]any

// Filter selects handles by what they are. All that is given must hold.
type Filter struct {
	Module   []string          `sep:"none" help:"Devices with this YANG module."`
	Property map[string]string `mapsep:"none" placeholder:"NAME=VALUE" help:"Devices with this public property."`
	State    string            `enum:",advised,ready,locked" default:"" help:"Devices in this state: advised, ready or locked."`
	Trust    string            `enum:",complete,none" default:"" help:"Devices with this trust level: complete or none."`
	CpsPath  []string          `sep:"none" help:"Devices in whose entry this cps-path selects something."`
}

func (f Filter) conditions() []object {
	conditions := []object{}
	add := func(name, key, value string) {
		conditions = append(conditions, object{"conditionName": name, "conditionParameters": []object{{key: value}}})
	}
	for _, module := range f.Module {
		add("hasAllModules", "moduleName", module)
	}
	for _, name := range slices.Sorted(maps.Keys(f.Property)) {
		add("hasAllProperties", name, f.Property[name])
	}
	if f.State != "" {
		add("cmHandleWithCpsPath", "cpsPath", "//state[@cm-handle-state='"+strings.ToUpper(f.State)+"']")
	}
	if f.Trust != "" {
		add("cmHandleWithTrustLevel", "trustLevel", strings.ToUpper(f.Trust))
	}
	for _, path := range f.CpsPath {
		add("cmHandleWithCpsPath", "cpsPath", path)
	}
	return conditions
}

func (f Filter) search() object {
	return object{"cmHandleQueryParameters": f.conditions()}
}

// Named are devices that the user lists.
type Named struct {
	Devices []string `arg:"" optional:"" name:"device" sep:"none" help:"Ids or alternate ids."`
	TargetsFile
}

func (n Named) references(ctx context.Context) ([]string, error) {
	return n.after(ctx, n.Devices)
}

// TargetsFile is a file of devices.
type TargetsFile struct {
	Targets string `placeholder:"FILE" help:"A CSV file of devices, or - for standard input."`
	Column  string `placeholder:"NAME" help:"The column of that file that names the devices."`
}

// after returns the devices of the arguments, and then those of the file.
func (t TargetsFile) after(ctx context.Context, arguments []string) ([]string, error) {
	listed, err := t.read(ctx)
	return append(arguments, listed.Devices...), err
}

// read finds no devices if there is no file.
func (t TargetsFile) read(ctx context.Context) (listed input.Targets, err error) {
	if t.Targets == "" && t.Column != "" {
		return listed, exit.Refusal("--column needs --targets")
	} else if t.Targets == "" {
		return listed, nil
	}
	file, err := input.Read(ctx, t.Targets)
	if err != nil {
		return listed, err
	}
	if listed, err = file.Targets(t.Column); err == nil {
		output.Note("%s: %s", file.Name, listed.Summary())
	}
	return listed, err
}

// Selection is the targets of an operation: named, filtered, or all.
type Selection struct {
	Named
	Filter `group:"Devices by what they are"`
	All    bool `help:"Every device."`
}

// addTo reports false, and adds nothing, if the user has selected nothing.
func (s Selection) addTo(ctx context.Context, operation object) (bool, error) {
	references, err := s.references(ctx)
	if err != nil {
		return false, err
	}
	return s.addWith(references, operation)
}

// addWith is addTo for a caller that has read the references.
func (s Selection) addWith(references []string, operation object) (bool, error) {
	switch searches := s.All || len(s.conditions()) > 0; {
	case len(references) > 0 && searches, s.All && len(s.conditions()) > 0:
		return false, exit.Refusal("name the devices, or filter them, or give --all, but only one of these")
	case searches:
		operation["targetQuery"] = s.search()
	case len(references) > 0:
		operation["targetIds"] = references
	default:
		return false, nil
	}
	return true, nil
}
