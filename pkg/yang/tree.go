package yang

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

// A Tree is a datastore, or the part of one that was read.
type Tree struct {
	schema  *Schema
	root    *node
	skipped []string
}

// Skipped names the nodes that were passed over in decoding because the schema lacks them: the
// first 100, as module:name or {namespace}name.
func (t *Tree) Skipped() []string { return slices.Clone(t.skipped) }

// A node of data never changes once it is built, so trees and edits share nodes.
type node struct {
	schema *schemaNode
	value
	// children are in the schema's order. Each entry of a list or leaf-list is one child.
	children []*node
}

// keys returns what identifies an entry. It is nil for other nodes, and if a key is missing.
func (n *node) keys() []value {
	if n.schema.kind == leafListNode {
		return []value{n.value}
	}
	var keys []value
	for i, key := range n.schema.keys {
		if i >= len(n.children) || n.children[i].schema != key {
			return nil
		}
		keys = append(keys, n.children[i].value)
	}
	return keys
}

// joinKeys returns a map key for the keys of an entry. No value holds the separator.
func joinKeys(keys []value) string {
	if len(keys) == 1 {
		return keys[0].folded()
	}
	var joined strings.Builder
	for _, key := range keys {
		joined.WriteString(key.folded() + "\x00")
	}
	return joined.String()
}

// groups yields each child alone, but the entries of one list or leaf-list together.
func groups(children []*node) iter.Seq[[]*node] {
	return func(yield func([]*node) bool) {
		for start, end := 0, 0; start < len(children); start = end {
			for end < len(children) && children[end].schema == children[start].schema {
				end++
			}
			if !yield(children[start:end]) {
				return
			}
		}
	}
}

// find returns the node at a path, or the entries of a whole list.
func (t *Tree) find(path Path) []*node {
	found := []*node{t.root}
	for _, s := range path.steps {
		if found = s.among(found[0].children); found == nil {
			return nil
		}
	}
	return found
}

func (s step) among(children []*node) []*node {
	for group := range groups(children) {
		if !sameName(group[0].schema, s.node) {
			continue
		}
		if s.keys == nil {
			return group
		}
		if at := slices.IndexFunc(group, func(entry *node) bool { return sameValues(entry.keys(), s.keys) }); at >= 0 {
			return group[at : at+1]
		}
	}
	return nil
}

// bare returns the node that a step names, with nothing but its keys.
func (s step) bare() *node {
	n := &node{schema: s.node}
	for i, key := range s.keys {
		if s.node.kind == leafListNode {
			n.value = key
		} else {
			n.children = append(n.children, &node{schema: s.node.keys[i], value: key})
		}
	}
	return n
}

// enclose returns a root that holds the nodes at the path.
func (p Path) enclose(nodes []*node) *node {
	for _, s := range slices.Backward(p.steps) {
		parent := s.bare()
		parent.children = arrange(append(parent.children, nodes...))
		nodes = []*node{parent}
	}
	return &node{schema: p.schema.root, children: nodes}
}

// arrange puts siblings in the schema's order. Where a device gave a container twice, it joins
// them; of a leaf given twice, it keeps the last.
func arrange(children []*node) []*node {
	arranged := true
	for i := 1; i < len(children) && arranged; i++ {
		before, after := children[i-1].schema, children[i].schema
		arranged = before.position < after.position || before == after && after.isRepeated()
	}
	if arranged {
		return children
	}
	slices.SortStableFunc(children, func(a, b *node) int { return cmp.Compare(a.schema.position, b.schema.position) })
	kept := children[:0]
	for group := range groups(children) {
		switch schema := group[0].schema; {
		case len(group) == 1 || schema.isRepeated():
			kept = append(kept, group...)
		case schema.kind == containerNode:
			var joined []*node
			for _, part := range group {
				joined = append(joined, part.children...)
			}
			kept = append(kept, &node{schema: schema, children: arrange(joined)})
		default:
			kept = append(kept, group[len(group)-1])
		}
	}
	return kept
}
