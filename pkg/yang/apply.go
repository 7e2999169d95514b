package yang

import (
	"container/list"
	"maps"
	"slices"
)

// Apply returns the tree that the edits would leave on a device, and keeps t as it is. Entries are
// matched by their keys, and a node of one case of a choice removes those of the others.
//
// It fails with data-exists or data-missing where a device would.
func (t *Tree) Apply(edits ...Edit) (*Tree, error) {
	root := &editable{node: t.root}
	for _, edit := range edits {
		if !edit.fits(t.schema) {
			return nil, faultAt(edit.Path, tagInvalidValue, "the edit was not made for this path and schema")
		}
		if err := root.apply(edit); err != nil {
			return nil, err
		}
	}
	return &Tree{t.schema, root.freeze(), t.skipped}, nil
}

func (e Edit) fits(s *Schema) bool {
	at := s.root
	for _, step := range e.Path.steps {
		if at = at.child(step.node.module.name, step.node.name); at != step.node {
			return false
		}
	}
	return e.Path.schema == s && (!e.Operation.takesValue() || e.value != nil && e.value.schema == at)
}

// An editable is a node under edit. Its children are indexed when one is first touched, so that an
// edit takes the same time in a list of any length.
type editable struct {
	node     *node
	children map[*schemaNode]*siblings // nil while node's children are untouched
}

// siblings are the entries of a list or leaf-list, or one other node under the empty key.
type siblings struct {
	order list.List // of *editable
	byKey map[string]*list.Element
}

func (e *editable) siblings(schema *schemaNode) *siblings {
	if e.children == nil {
		e.children = map[*schemaNode]*siblings{}
		for _, child := range e.node.children {
			e.siblings(child.schema).append(child)
		}
	}
	if e.children[schema] == nil {
		e.children[schema] = &siblings{byKey: map[string]*list.Element{}}
	}
	return e.children[schema]
}

func (s *siblings) append(n *node) *list.Element {
	element := s.order.PushBack(&editable{node: n})
	s.byKey[joinKeys(n.keys())] = element
	return element
}

// find returns nil if the child is absent.
func (e *editable) find(s step) *list.Element { return e.siblings(s.node).byKey[joinKeys(s.keys)] }

// ensure returns a child, which it creates if need be.
func (e *editable) ensure(s step) *editable {
	element := e.find(s)
	if element == nil {
		element = e.siblings(s.node).append(s.bare())
	}
	if s.node.cases != nil {
		maps.DeleteFunc(e.children, func(other *schemaNode, _ *siblings) bool { return s.node.excludes(other) })
	}
	return element.Value.(*editable)
}

func (e *editable) apply(edit Edit) error {
	if err := edit.checkPlace(); err != nil {
		return err
	}
	op := edit.Operation
	if edit.Path.IsRoot() {
		e.write(op, edit.value)
		return nil
	}
	parent, target := e.descend(edit.Path.Parent().steps, op.takesValue()), edit.Path.last()
	exists := parent != nil && parent.find(target) != nil && !isVoid(parent.find(target).Value.(*editable))
	switch {
	case exists && (op == Create || op == Insert):
		return faultAt(edit.Path, tagDataExists, "exists already")
	case !exists && (op == Delete || op == Move):
		return faultAt(edit.Path, tagDataMissing, "does not exist")
	case exists && op.deletes():
		entries := parent.siblings(target.node)
		entries.order.Remove(parent.find(target))
		delete(entries.byKey, joinKeys(target.keys))
	case op.takesValue():
		parent.ensure(target).write(op, edit.value)
	}
	if edit.Where == "" || op.deletes() {
		return nil
	}
	return parent.place(edit)
}

// descend returns nil if a step is absent and is not to be created.
func (e *editable) descend(steps []step, create bool) *editable {
	for _, s := range steps {
		if create {
			e = e.ensure(s)
		} else if element := e.find(s); element != nil {
			e = element.Value.(*editable)
		} else {
			return nil
		}
	}
	return e
}

func (e *editable) write(op Operation, n *node) {
	if op != Merge || n.schema.isScalar() || n.schema.kind == anyNode {
		*e = editable{node: n}
		return
	}
	for _, child := range n.children {
		e.ensure(step{child.schema, child.keys()}).write(Merge, child)
	}
}

func (e *editable) place(edit Edit) error {
	order, moved := &e.siblings(edit.Path.node()).order, e.find(edit.Path.last())
	switch {
	case edit.Where == First:
		order.MoveToFront(moved)
	case edit.Where == Last:
		order.MoveToBack(moved)
	case e.find(edit.Point.last()) == nil:
		return faultAt(edit.Point, tagDataMissing, "the point does not exist")
	case edit.Where == Before:
		order.MoveBefore(moved, e.find(edit.Point.last()))
	default:
		order.MoveAfter(moved, e.find(edit.Point.last()))
	}
	return nil
}

// isVoid reports whether a node is a container without presence that holds nothing. YANG takes that
// for the same as no container.
func isVoid(e *editable) bool {
	if e.children == nil || !e.node.schema.isPlainContainer() {
		return e.node.isVoid()
	}
	for _, entries := range e.children {
		if first := entries.order.Front(); first != nil && !isVoid(first.Value.(*editable)) {
			return false
		}
	}
	return true
}

func (n *node) isVoid() bool {
	return n.schema.isPlainContainer() && !slices.ContainsFunc(n.children, func(child *node) bool { return !child.isVoid() })
}

func (n *schemaNode) isPlainContainer() bool { return n.kind == containerNode && !n.presence }

func (e *editable) freeze() *node {
	if e.children == nil {
		return e.node
	}
	frozen := &node{schema: e.node.schema}
	for _, schema := range slices.SortedFunc(maps.Keys(e.children), func(a, b *schemaNode) int { return a.position - b.position }) {
		for element := e.children[schema].order.Front(); element != nil; element = element.Next() {
			if child := element.Value.(*editable).freeze(); !child.isVoid() {
				frozen.children = append(frozen.children, child)
			}
		}
	}
	return frozen
}
