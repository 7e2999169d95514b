package document

import (
	"slices"

	"github.com/tidwall/gjson"
)

// AppendLeaves appends an object with the match's leaves and leaf-lists, under their local names: those that are named, or else all.
func (m Match) AppendLeaves(out []byte, names []string) []byte {
	return m.appendMembers(out, func(out []byte, member Value) []byte { return append(out, member.JSON.Raw...) }, m.shows(names))
}

func (m Match) shows(names []string) func(Value) bool {
	return func(member Value) bool {
		name := LocalName(member.Name)
		return member.isLeaf() && (name == m.Leaf || slices.Contains(names, name) || m.Leaf == "" && len(names) == 0)
	}
}

func (v Value) appendMembers(out []byte, appendValue func([]byte, Value) []byte, shown func(Value) bool) []byte {
	out = append(out, '{')
	for member := range v.Members() {
		if shown(member) {
			out = appendValue(append(AppendString(separate(out), LocalName(member.Name)), ':'), member)
		}
	}
	return append(out, '}')
}

// separate adds a comma, unless an object or array has just been opened.
func separate(out []byte) []byte {
	if last := out[len(out)-1]; last == '{' || last == '[' {
		return out
	}
	return append(out, ',')
}

// PrefixedName is the name that ONAP gives the top member of an answer.
func (v Value) PrefixedName() string {
	if !v.Node.Known() {
		return v.Name
	}
	_, prefix := v.Node.Module()
	return prefix + ":" + LocalName(v.Name)
}

// AppendCached appends the value as ONAP's cache gives it: names have no modules, and no number has quotes.
// Without descendants, a container or entry has only its leaves.
func (v Value) AppendCached(out []byte, descendants bool) []byte {
	switch {
	case v.JSON.IsObject():
		return v.appendMembers(out, func(out []byte, member Value) []byte { return member.AppendCached(out, descendants) },
			func(member Value) bool { return descendants || member.isLeaf() })
	case v.JSON.IsArray():
		out = append(out, '[')
		for entry := range v.Entries() {
			out = entry.AppendCached(separate(out), descendants)
		}
		return append(out, ']')
	case v.JSON.Type == gjson.String && v.Node.IsNumber(v.JSON.Str):
		return append(out, v.JSON.Str...)
	}
	return append(out, v.JSON.Raw...)
}

// AppendDataNode appends the match as a query of ONAP's cache gives it. It stops adding descendants once out has passed a limit.
func (m Match) AppendDataNode(out []byte, handleID string, descendants bool, limit int) []byte {
	var appendNode func(m Match, xpath []byte)
	appendNode = func(m Match, xpath []byte) {
		out = AppendString(append(out, `{"anchorName":`...), handleID)
		out = AppendString(append(out, `,"dataspace":"NFP-Operational","xpath":`...), string(xpath))
		out = m.appendMembers(append(out, `,"leaves":`...), func(out []byte, leaf Value) []byte { return leaf.AppendCached(out, false) }, m.shows(nil))
		out = append(out, `,"childDataNodes":[`...)
		if descendants && m.Leaf == "" {
			for child := range m.children {
				if len(out) > limit {
					break
				}
				out = separate(out)
				appendNode(Match{Value: child.Value}, child.appendStep(xpath))
			}
		}
		out = append(out, "]}"...)
	}
	appendNode(m, []byte(m.XPath()))
	return out
}

// children yields the containers and entries just below a value.
func (v Value) children(yield func(frame) bool) {
	for member := range v.Members() {
		if member.JSON.IsObject() && !yield(frame{Value: member}) {
			return
		}
		position := 0
		for entry := range member.Entries() {
			if position++; entry.JSON.IsObject() && !yield(frame{Value: entry, position: position}) {
				return
			}
		}
	}
}
