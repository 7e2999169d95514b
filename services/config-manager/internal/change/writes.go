package change

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/ncmp/internal/placeholder"
	"example.com/ncmp/pkg/yang"
	"example.com/ncmp/services/config-manager/internal/document"
)

// The operations of a Write.
const (
	Create = "create"
	Update = "update"
	Patch  = "patch"
	Delete = "delete"
)

const (
	yangPatchType = "application/yang-patch+json"
	// maxPatchEdits is what pkg/yang takes, and so the NETCONF plugin.
	maxPatchEdits = 10_000
)

// Write is one call to a device.
type Write struct {
	Operation, Resource, DataType, Data string
}

// TakesPatch tells whether the device's plugin applies a YANG Patch, all or nothing. It is asked only if that matters.
type TakesPatch func() (bool, error)

// A transition takes one scope from one state to another.
type transition struct {
	scope    yang.Path
	from, to *yang.Tree
	yang.Difference
}

func newTransition(scope yang.Path, from, to *yang.Tree) transition {
	return transition{scope, from, to, yang.Diff(scope, from, to)}
}

// checkReversible refuses to remove or replace a node while it may hold what no module describes, which could not be put back.
func checkReversible(current *yang.Tree, edits ...yang.Edit) error {
	removes := func(e yang.Edit) bool {
		return e.Operation == yang.Replace || e.Operation == yang.Delete || e.Operation == yang.Remove
	}
	if skipped := current.Skipped(); len(skipped) > 0 && slices.ContainsFunc(edits, removes) {
		return fmt.Errorf("it holds %.100q, which none of its modules describes, and which could be lost", skipped[0])
	}
	return nil
}

// writesOf makes one write of all the transitions if the plugin can take that, and else one of each.
func writesOf(transitions []transition, takesPatch TakesPatch) (writes []Write, err error) {
	var edits []yang.Edit
	for _, t := range transitions {
		if err := checkReversible(t.from, t.Edits...); err != nil {
			return nil, err
		}
		edits = append(edits, t.Edits...)
	}
	if !isPlain(edits) && len(edits) > 0 && len(edits) <= maxPatchEdits {
		if takes, err := takesPatch(); err != nil {
			return nil, err
		} else if takes {
			return []Write{{Patch, "/", yangPatchType, string(yang.Patch{ID: "rollout", Edits: edits}.JSON())}}, nil
		}
	}
	for _, t := range transitions {
		for _, node := range t.nodesToSet() {
			if err := checkReversible(t.from, yang.Edit{Operation: yang.Replace}); err != nil && !isPlain(t.Edits) {
				return nil, err
			}
			if data := encode(node, t.to); data == "" {
				writes = append(writes, Write{Operation: Delete, Resource: resourceOf(node)})
			} else {
				writes = append(writes, Write{Update, resourceOf(node), "application/json", data})
			}
		}
	}
	return writes, nil
}

// isPlain holds for one edit that PUT or DELETE can make.
func isPlain(edits []yang.Edit) bool {
	return len(edits) == 1 && edits[0].Where == ""
}

// nodesToSet are those that plain writes replace or delete. Few devices let the whole datastore be replaced.
func (t transition) nodesToSet() (nodes []yang.Path) {
	switch {
	case isPlain(t.Edits):
		return []yang.Path{t.Edits[0].Path}
	case len(t.Edits) == 0:
		return nil
	case !t.scope.IsRoot() || slices.ContainsFunc(t.Edits, func(e yang.Edit) bool { return e.Where != "" && e.Path.Parent().IsRoot() }):
		return []yang.Path{t.scope}
	}
	for _, edit := range t.Edits {
		top := edit.Path
		for !top.Parent().IsRoot() {
			top = top.Parent()
		}
		if len(nodes) == 0 || !nodes[len(nodes)-1].Contains(top) {
			nodes = append(nodes, top)
		}
	}
	return nodes
}

// IsYANGPatch tells one by its body, since clients send it under several media types.
func (w Write) IsYANGPatch() bool {
	return w.Operation == Patch && (strings.HasPrefix(w.Data, `{"ietf-yang-patch:yang-patch"`) || strings.HasPrefix(w.Data, `{"yang-patch"`))
}

// Filled returns the write for one device. Data must be compact JSON.
func (w Write) Filled(values placeholder.Values) Write {
	if w.IsYANGPatch() {
		// From the end, so that the offsets hold.
		for _, member := range slices.Backward(pathsIn(w.Data)) {
			w.Data = w.Data[:member.Index] + string(document.AppendString(nil, values.InPath(member.Str))) + w.Data[member.Index+len(member.Raw):]
		}
	}
	w.Resource, w.Data = values.InPath(w.Resource), values.InJSON(w.Data)
	return w
}

// pathsIn finds the members of a YANG Patch that are paths.
func pathsIn(patch string) (paths []gjson.Result) {
	for _, body := range gjson.Parse(patch).ForEach {
		for _, edit := range body.Get("edit").ForEach {
			for name, value := range edit.ForEach {
				if value.Type == gjson.String && (name.Str == "target" || name.Str == "point") {
					paths = append(paths, value)
				}
			}
		}
	}
	return paths
}

// check also returns the write with each value in the form that its type takes.
func (w Write) check(schema *yang.Schema) (s step, typed Write, err error) {
	path, err := schema.ParsePath(w.Resource)
	if typed = w; err != nil {
		return s, w, err
	}
	if path.IsOperation() {
		return s, w, ErrNotData
	}
	if w.IsYANGPatch() {
		patch, err := yang.ParsePatch(path, []byte(w.Data))
		typed.Resource, typed.Data = "/", string(patch.JSON())
		return step{patch.Edits, path}, typed, err
	}
	operation := map[string]yang.Operation{Create: yang.Create, Update: yang.Replace, Patch: yang.Merge, Delete: yang.Delete}[w.Operation]
	edit, err := yang.NewEdit(operation, path, []byte(w.Data))
	if typed.Data = string(edit.JSON()); w.Operation != Patch {
		path = edit.Path.Parent()
	}
	return step{[]yang.Edit{edit}, path}, typed, err
}
