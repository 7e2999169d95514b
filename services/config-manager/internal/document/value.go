// Package document works on device data as canonical JSON, guided by the device's YANG. It does no I/O.
//
// In canonical JSON, equal data has equal bytes. Members are named as in RFC 7951, and sorted by name with a list's keys first.
// Entries are sorted by their keys, unless the user orders them. Values have one spelling, and what is empty
// and so means nothing is left out. What no module describes is kept as JSON, with its members sorted.
//
// It is walked as text, which unlike a yang.Tree keeps such nodes, and takes no memory beside its own.
package document

import (
	"iter"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/ncmp/pkg/yang"
	"example.com/ncmp/pkg/yang/apipath"
)

// Value is a node of canonical data, a whole list, or an entry of one. Its JSON does not exist if it is absent.
type Value struct {
	// Name is its member's, with or without a module.
	Name string
	Node yang.Node
	JSON gjson.Result
}

// Part is a node at the top of a datastore, as canonical JSON.
type Part struct {
	Name, JSON string
}

// In returns the part with its node of a schema.
func (p Part) In(schema *yang.Schema) Value {
	return Value{p.Name, schema.Top().Child(p.Name), gjson.Parse(p.JSON)}
}

// LocalName is a member's name without its module.
func LocalName(member string) string {
	return member[strings.IndexByte(member, ':')+1:]
}

// Members yields an object's children. Any other value has none.
func (v Value) Members() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if v.JSON.IsObject() {
			v.JSON.ForEach(func(name, value gjson.Result) bool { return yield(Value{name.Str, v.Node.Child(name.Str), value}) })
		}
	}
}

// Member returns the child that a name means, whether it is there or not.
func (v Value) Member(name string) Value {
	member := Value{Name: name, Node: v.Node.Child(name)}
	if member.Node.Known() {
		member.Name = member.Node.Member(v.Node)
	}
	member.JSON = v.find(func(found string) bool {
		return found == member.Name || !member.Node.Known() && (LocalName(found) == name || found == LocalName(name))
	})
	return member
}

func (v Value) find(matches func(name string) bool) (found gjson.Result) {
	if v.JSON.IsObject() {
		v.JSON.ForEach(func(name, value gjson.Result) bool {
			if matches(name.Str) {
				found = value
			}
			return !found.Exists()
		})
	}
	return found
}

// Entries yields an array's elements. Any other value has none.
func (v Value) Entries() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if v.JSON.IsArray() {
			v.JSON.ForEach(func(_, entry gjson.Result) bool { return yield(Value{v.Name, v.Node, entry}) })
		}
	}
}

// Absent is the same node, without data.
func (v Value) Absent() Value {
	return Value{Name: v.Name, Node: v.Node}
}

// Text is a string's content, or any other value's JSON.
func (v Value) Text() string {
	return text(v.JSON)
}

func text(value gjson.Result) string {
	if value.Type == gjson.String {
		return value.Str
	}
	return value.Raw
}

// isLeaf holds for a leaf-list too, and for no container or list.
func (v Value) isLeaf() bool {
	return !v.JSON.IsObject() && !strings.HasPrefix(v.JSON.Raw, "[{")
}

// Keys returns what identifies an entry of a list or leaf-list. It is nil if the entry lacks any, or its list has none.
func (v Value) Keys() []string {
	if v.Node.IsLeafList() && v.isLeaf() {
		return []string{v.Text()}
	}
	keys := v.Node.Keys()
	for i, name := range keys {
		key := v.find(func(found string) bool { return found == name })
		if !key.Exists() {
			return nil
		}
		keys[i] = text(key)
	}
	return keys
}

// Path is the place of a value. Paths that are handed to a function are valid during that call only.
type Path []apipath.Segment

// Child is the path of a member.
func (p Path) Child(member string) Path {
	module, name, qualified := strings.Cut(member, ":")
	if !qualified {
		module, name = "", member
	}
	return append(p, apipath.Segment{Module: module, Name: name})
}

// Entry is the path of an entry of the list at p.
func (p Path) Entry(keys []string) Path {
	entry := slices.Clone(p)
	entry[len(entry)-1].Keys = keys
	return entry
}

// String is RESTCONF's form.
func (p Path) String() string {
	return apipath.Format(p)
}
