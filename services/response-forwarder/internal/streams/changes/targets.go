package changes

import (
	"cmp"
	"unsafe"

	"github.com/tidwall/gjson"
)

const editsPath = "data.push-change-update.datastore-changes.ietf-yang-patch:yang-patch.edit"

// Targets returns what the change's edits are aimed at. Where that cannot be
// read it gives "/", since anything on the device may have changed.
func (c Change) Targets() []string {
	// gjson's methods for bytes would copy all the edits. A record's value is never written to.
	data := unsafe.String(unsafe.SliceData(c.Data), len(c.Data))
	edits := gjson.Get(data, editsPath)
	if !edits.IsArray() {
		// In structured mode, a producer may take the envelope's "data" for ONAP's.
		edits = gjson.Get(data, editsPath[len("data."):])
	}
	var targets []string
	if edits.IsArray() {
		edits.ForEach(func(_, edit gjson.Result) bool {
			targets = append(targets, cmp.Or(edit.Get("target").Str, "/"))
			return true
		})
	}
	if len(targets) == 0 {
		return []string{"/"}
	}
	return targets
}
