package yang

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strconv"
)

const patchMember = "ietf-yang-patch:yang-patch"

// A Patch is a YANG Patch (RFC 8072): edits that apply in order, all or none.
type Patch struct {
	ID      string
	Comment string
	Edits   []Edit
}

// ParsePatch checks a YANG Patch in JSON, whose targets are relative to the path.
// The message of a fault names its edit.
func ParsePatch(path Path, body []byte) (Patch, error) {
	r := patchReader{jsonReader: newJSONReader(body)}
	r.object("the body", map[string]func(){patchMember: r.patch, "yang-patch": r.patch})
	if r.end(); len(r.edits) == 0 {
		r.stop(tagMissingElement, "the body must be a %s with at least one edit", patchMember)
	}
	if r.fatal != nil {
		return Patch{}, faultAt(path, r.fatal.Tag, "%s", r.fatal.Message)
	}
	patch, all, seen := Patch{ID: r.id, Comment: r.comment}, &Error{}, map[string]bool{}
	for i, written := range r.edits {
		edit, err := written.check(path)
		if written.id == "" || seen[written.id] {
			err = faultAt(path, tagInvalidValue, "each edit needs an edit-id of its own")
		}
		seen[written.id], patch.Edits = true, append(patch.Edits, edit)
		var faulty *Error
		if errors.As(err, &faulty) {
			for _, fault := range faulty.Faults {
				fault.Message = "edit " + cmp.Or(written.id, strconv.Itoa(i+1)) + ": " + fault.Message
				all.Faults = append(all.Faults, fault)
			}
		}
		if len(all.Faults) >= maxReported {
			return Patch{}, &Error{all.Faults[:maxReported]}
		}
	}
	if all.Faults != nil {
		return Patch{}, all
	}
	return patch, nil
}

// A writtenEdit is an edit as the patch has it. Its value can be read only once its target is known.
type writtenEdit struct {
	id, operation, target, point, where string
	hasTarget                           bool
	value                               []byte
}

func (w writtenEdit) check(base Path) (Edit, error) {
	op := Operation(w.operation)
	switch {
	case !slices.Contains([]Operation{Create, Replace, Merge, Delete, Remove, Insert, Move}, op):
		return Edit{}, faultAt(base, tagInvalidValue, "the operation must be create, replace, merge, delete, remove, insert or move")
	case !w.hasTarget:
		return Edit{}, faultAt(base, tagMissingElement, "the target is missing")
	case op.takesValue() && w.value == nil:
		return Edit{}, faultAt(base, tagMissingElement, "%s needs a value", op)
	case op != Insert && op != Move && w.where+w.point != "":
		return Edit{}, faultAt(base, tagInvalidValue, "only insert and move take where and point")
	}
	target, err := base.extend(w.target)
	if err != nil {
		return Edit{}, err
	}
	edit, err := newTargetEdit(op, target, w.value)
	if edit.ID = w.id; err != nil || op != Insert && op != Move {
		return edit, err
	}
	edit.Where = cmp.Or(Where(w.where), Last)
	if w.point != "" {
		if edit.Point, err = base.extend(w.point); err != nil {
			return Edit{}, err
		}
		if !edit.Point.IsRoot() && !isExpressible(edit.Point.last()) {
			return Edit{}, faultAt(edit.Point, tagInvalidValue, "NETCONF cannot name a point whose key has both kinds of quote")
		}
	}
	return edit, edit.checkPlace()
}

type patchReader struct {
	*jsonReader
	id, comment string
	edits       []writtenEdit
}

// object reads each member of an object with the function of its name.
func (r *patchReader) object(what string, readers map[string]func()) {
	if r.peek() != '{' {
		r.stop(tagMalformed, "%s must be a JSON object", what)
	}
	for name := range r.members() {
		if read := readers[name]; read != nil {
			read()
		} else {
			r.stop(tagUnknownElement, "%s has the unknown member %.100q", what, name)
		}
	}
}

func (r *patchReader) text(into *string) func() {
	return func() {
		if r.peek() != '"' {
			r.stop(tagInvalidValue, "%s must be a string", r.in.StackPointer())
		}
		*into = r.token()
	}
}

func (r *patchReader) patch() {
	r.object("the patch", map[string]func(){"patch-id": r.text(&r.id), "comment": r.text(&r.comment), "edit": func() {
		if r.peek() != '[' {
			r.stop(tagMalformed, "edit must be a JSON array")
		}
		r.elements(r.edit)
	}})
}

func (r *patchReader) edit() {
	var w writtenEdit
	r.object("an edit", map[string]func(){
		"edit-id": r.text(&w.id), "operation": r.text(&w.operation), "point": r.text(&w.point), "where": r.text(&w.where),
		"target": func() { w.hasTarget = true; r.text(&w.target)() },
		"value":  func() { w.value = bytes.Clone(r.raw()) },
	})
	if r.edits = append(r.edits, w); len(r.edits) > maxPatchEdits {
		r.stop(tagTooBig, "the patch has more than %d edits", maxPatchEdits)
	}
}

// JSON returns the patch with targets relative to the root. An edit without an ID gets its number.
func (p Patch) JSON() []byte {
	out := appendString([]byte(`{"`+patchMember+`":{"patch-id":`), p.ID)
	member := func(name, text string) { out = appendString(append(out, `,"`+name+`":`...), text) }
	if p.Comment != "" {
		member("comment", p.Comment)
	}
	out = append(out, `,"edit":[`...)
	for i, edit := range p.Edits {
		if i > 0 {
			out = append(out, ',')
		}
		out = appendString(append(out, `{"edit-id":`...), cmp.Or(edit.ID, strconv.Itoa(i+1)))
		member("operation", string(edit.Operation))
		member("target", edit.Path.String())
		if edit.Where != "" {
			member("where", string(edit.Where))
		}
		if !edit.Point.IsRoot() {
			member("point", edit.Point.String())
		}
		if edit.value != nil {
			out = append(append(out, `,"value":`...), edit.JSON()...)
		}
		out = append(out, '}')
	}
	return append(out, "]}}"...)
}
