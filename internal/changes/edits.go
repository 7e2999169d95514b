package changes

import (
	"cmp"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"
)

const editsPath = "data.push-change-update.datastore-changes.ietf-yang-patch:yang-patch.edit"

// Targets returns what the change's edits are aimed at. Where that cannot be
// read it gives "/", since anything on the device may have changed.
func (c Change) Targets() (targets []string) {
	c.eachEdit(func(edit gjson.Result) { targets = append(targets, targetOf(edit)) })
	return targets
}

// Edit is one entry of a change's YANG Patch.
type Edit struct {
	Operation, Target string
	// Value is JSON, or empty.
	Value string
}

// Edits has one for each of Targets.
func (c Change) Edits() (edits []Edit) {
	c.eachEdit(func(edit gjson.Result) {
		value := edit.Get("value")
		// ONAP's plugins put the JSON in a string. Any other string is a leaf's own value.
		if inner := strings.TrimSpace(value.Str); inner != "" && (inner[0] == '{' || inner[0] == '[' || inner[0] == '"') && gjson.Valid(inner) {
			value.Raw = inner
		} else if !gjson.Valid(value.Raw) {
			value.Raw = ""
		}
		edits = append(edits, Edit{edit.Get("operation").Str, targetOf(edit), value.Raw})
	})
	return edits
}

func targetOf(edit gjson.Result) string {
	return cmp.Or(edit.Get("target").Str, "/")
}

// eachEdit visits an empty one where there are none.
func (c Change) eachEdit(visit func(gjson.Result)) {
	// gjson's methods for bytes would copy all the edits. A record's value is never written to.
	data := unsafe.String(unsafe.SliceData(c.Data), len(c.Data))
	edits := gjson.Get(data, editsPath)
	if !edits.IsArray() {
		// In structured mode, a producer may take the envelope's "data" for ONAP's.
		edits = gjson.Get(data, editsPath[len("data."):])
	}
	found := false
	if edits.IsArray() {
		edits.ForEach(func(_, edit gjson.Result) bool {
			visit(edit)
			found = true
			return true
		})
	}
	if !found {
		visit(gjson.Result{})
	}
}
