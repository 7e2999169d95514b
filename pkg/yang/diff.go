package yang

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// A Difference is what sets two trees apart, in two forms.
type Difference struct {
	Changes []Change // leaf by leaf, state data included
	Edits   []Edit   // what turns the first tree's configuration into the second's
}

// A Change is a leaf that differs, with its two values in JSON. These count as leaves:
//
//   - an entry of a leaf-list, and an anydata or anyxml node;
//   - a presence container, whose value is {};
//   - a whole list without keys, or a whole leaf-list of state data, whose value is an array.
//
// A list entry that comes or goes shows as all its leaves, keys included.
type Change struct {
	Path     Path
	Old, New json.RawMessage // nil where the leaf is absent
	// Order marks a change to the order of a list or leaf-list that is ordered by the user. Path is
	// the whole list, and Old and New are arrays of the paths of its entries.
	Order bool
}

// Diff compares what two trees hold at and below a path. Entries are matched by their keys, values
// are compared by their types, and order counts only in lists that are ordered by the user.
//
// Nodes are matched by name, so the trees may be of different schemas. Only the edits between trees
// of one schema can be given to [Tree.Apply].
func Diff(at Path, from, to *Tree) Difference {
	var d differ
	if at.IsRoot() {
		d.children(at, from.root.children, to.root.children, true)
	} else {
		d.group(at.Parent(), from.find(at), to.find(at), true)
	}
	return d.Difference
}

type differ struct{ Difference }

// children compares the children of a node. Edits are made only while withEdits holds: below a node
// that one edit adds or removes, none are needed.
func (d *differ) children(parent Path, from, to []*node, withEdits bool) {
	name := func(group []*node) draftName { return draftName{group[0].schema.module.name, group[0].schema.name} }
	before, after := map[draftName][]*node{}, map[draftName]bool{}
	for group := range groups(to) {
		after[name(group)] = true
	}
	for group := range groups(from) { // what goes comes first, since it may be another case of a choice
		if before[name(group)] = group; !after[name(group)] {
			d.group(parent, group, nil, withEdits)
		}
	}
	for group := range groups(to) {
		d.group(parent, before[name(group)], group, withEdits)
	}
}

func (d *differ) group(parent Path, from, to []*node, withEdits bool) {
	if from == nil && to == nil {
		return
	}
	schema := firstOf(to, from).schema
	withEdits = withEdits && !schema.state && !schema.isKey
	switch {
	case from != nil && to != nil && from[0].schema.kind != schema.kind: // the schemas disagree
		d.group(parent, from, nil, withEdits)
		d.group(parent, nil, to, withEdits)
	case !schema.isRepeated():
		d.node(parent, firstOf(from, nil), firstOf(to, nil), withEdits)
	case len(schema.keyNodes()) == 0 || schema.kind == leafListNode && schema.state:
		if fingerprint(from) != fingerprint(to) {
			d.Changes = append(d.Changes, Change{Path: parent.with(step{node: schema}), Old: groupJSON(from), New: groupJSON(to)})
		}
	default:
		d.entries(parent, from, to, withEdits)
	}
}

func firstOf(preferred, other []*node) *node {
	switch {
	case len(preferred) > 0:
		return preferred[0]
	case len(other) > 0:
		return other[0]
	}
	return nil
}

// node compares two nodes, of which one may be nil.
func (d *differ) node(parent Path, from, to *node, withEdits bool) {
	if from == to || from != nil && to != nil && to.schema.isScalar() && from.equal(to.value) {
		return
	}
	either := to
	if to == nil {
		either = from
	}
	path := parent.child(either)
	isLeaf := either.schema.isScalar() || either.schema.kind == anyNode
	if isLeaf && from != nil && to != nil && fingerprint([]*node{from}) == fingerprint([]*node{to}) {
		return
	}
	if isLeaf || either.schema.presence && (from == nil || to == nil) {
		d.Changes = append(d.Changes, Change{Path: path, Old: leafJSON(from), New: leafJSON(to)})
	}
	if withEdits && (isLeaf || from == nil || to == nil) {
		d.edit(path, from, to)
		withEdits = false
	}
	if !isLeaf {
		d.children(path, childrenOf(from), childrenOf(to), withEdits)
	}
}

func (d *differ) edit(path Path, from, to *node) {
	if to == nil {
		if !withoutState(from).isVoid() {
			d.Edits = append(d.Edits, Edit{Operation: Remove, Path: path})
		}
		return
	}
	edit := Edit{Operation: Merge, Path: path, value: withoutState(to)}
	if to.schema.kind == anyNode {
		edit.Operation = Replace
	}
	if !edit.value.isVoid() {
		d.Edits = append(d.Edits, edit)
	}
}

func childrenOf(n *node) []*node {
	if n == nil {
		return nil
	}
	return n.children
}

func withoutState(n *node) *node {
	if len(n.children) == 0 || n.schema.kind == anyNode {
		return n
	}
	kept := &node{schema: n.schema}
	for _, child := range n.children {
		if child.schema.state {
			continue
		}
		if child = withoutState(child); !child.isVoid() {
			kept.children = append(kept.children, child)
		}
	}
	return kept
}

func leafJSON(n *node) json.RawMessage {
	switch {
	case n == nil:
		return nil
	case n.schema.presence:
		return json.RawMessage("{}")
	}
	var w jsonWriter
	w.node(n, nil, w.levels())
	return w.out
}

func groupJSON(group []*node) json.RawMessage {
	if group == nil {
		return nil
	}
	var w jsonWriter
	w.group(group, nil, w.levels())
	return w.out
}

// fingerprint returns a text that equal sets of siblings share, for nodes that have no keys to match.
func fingerprint(siblings []*node) string {
	var all []string
	for group := range groups(siblings) {
		schema := group[0].schema
		var entries []string
		for _, n := range group {
			if !n.isVoid() {
				entries = append(entries, strconv.Quote(n.folded())+"{"+fingerprint(n.children)+"}")
			}
		}
		if !schema.userOrdered && !schema.opaque {
			slices.Sort(entries)
		}
		if entries != nil {
			all = append(all, schema.qualifiedName()+strings.Join(entries, ""))
		}
	}
	slices.Sort(all)
	return strings.Join(all, "")
}
