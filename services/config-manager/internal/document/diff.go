package document

import (
	"encoding/json"
	"slices"
	"strings"
)

// Change is a leaf that differs. These count as leaves too: an entry of a leaf-list, a presence container, whose value
// is {}, and a whole array whose entries cannot be told apart. An entry that comes or goes shows as all its leaves.
type Change struct {
	Path Path
	// Old and New are JSON, or empty where the leaf is absent.
	Old, New string
	// Order marks a change to the order of a list that the user orders. Old and New list its entries' keys.
	Order bool
	// Unmodelled marks a node that no module describes, which was compared as JSON.
	Unmodelled bool
}

// Diff visits the changes between two values at a path, until visit returns false. It then does too.
func Diff(at Path, from, to Value, visit func(Change) bool) bool {
	if from.JSON.Raw == to.JSON.Raw {
		return true
	}
	old, next := contentOf(from), contentOf(to)
	kind := max(old.kind, next.kind)
	switch {
	case old.kind != next.kind && min(old.kind, next.kind) != absent:
		return Diff(at, from, to.Absent(), visit) && Diff(at, from.Absent(), to, visit)
	case kind == leaf:
		return visit(Change{Path: at, Old: from.JSON.Raw, New: to.JSON.Raw, Unmodelled: !to.Node.Known()})
	case kind == object && old.kind != next.kind && to.Node.HasPresence():
		if !visit(Change{Path: at, Old: presence(from), New: presence(to)}) {
			return false
		}
	}
	diffChild := func(c child, from, to Value) bool {
		if kind == object {
			return Diff(at.Child(c.Name), from, to, visit)
		}
		return from.JSON.Raw == to.JSON.Raw || Diff(at.Entry(c.keys), from, to, visit)
	}
	var unmoved [][]string // the order that the entries would have if none had been placed
	for _, c := range old.children {
		after := c.Absent()
		if i, stays := next.index[c.id]; stays {
			after, unmoved = next.children[i].Value, append(unmoved, c.keys)
		}
		if !diffChild(c, c.Value, after) {
			return false
		}
	}
	for _, c := range next.children {
		if _, was := old.index[c.id]; was {
			continue
		}
		if unmoved = append(unmoved, c.keys); !diffChild(c, c.Absent(), c.Value) {
			return false
		}
	}
	if kind == list && to.Node.IsUserOrdered() && !slices.EqualFunc(unmoved, next.order(), slices.Equal) {
		before, _ := json.Marshal(old.order()) // strings always encode
		after, _ := json.Marshal(next.order())
		return visit(Change{Path: at, Old: string(before), New: string(after), Order: true})
	}
	return true
}

func presence(v Value) string {
	if v.JSON.Exists() {
		return "{}"
	}
	return ""
}

type kind uint8

const (
	absent kind = iota
	leaf
	object
	list
)

// content is a value's members or entries.
type content struct {
	kind     kind
	children []child
	index    map[string]int
}

type child struct {
	Value
	// id is a member's name, or an entry's keys.
	id   string
	keys []string
}

func contentOf(v Value) content {
	switch {
	case !v.JSON.Exists():
		return content{kind: absent}
	case v.JSON.IsObject() && v.JSON.Raw == "{}" && !v.Node.HasPresence(), !v.JSON.IsObject() && !v.JSON.IsArray():
		return content{kind: leaf}
	}
	c := content{kind: object, index: map[string]int{}}
	for member := range v.Members() {
		c.index[member.Name], c.children = len(c.children), append(c.children, child{Value: member, id: member.Name})
	}
	for entry := range v.Entries() {
		keys := entry.Keys()
		id := strings.Join(keys, "\x00")
		if _, repeated := c.index[id]; keys == nil || repeated || entry.JSON.IsArray() {
			return content{kind: leaf}
		}
		c.kind, c.index[id], c.children = list, len(c.children), append(c.children, child{entry, id, keys})
	}
	if v.JSON.Raw == "[]" {
		c.kind = leaf
	}
	return c
}

func (c content) order() [][]string {
	keys := make([][]string, len(c.children))
	for i, entry := range c.children {
		keys[i] = entry.keys
	}
	return keys
}
