package yang

import (
	"fmt"
	"slices"
	"strings"
)

// A compiler turns drafts into schema nodes: it drops what is disabled, flattens choices and
// resolves types. It rejects the modules whose nodes it cannot compile.
type compiler struct {
	*library
	types    *typeCompiler
	root     *draft
	resolved map[*draft][]*scalarType
	numbered int // choices and cases so far
}

func compile(l *library, types *typeCompiler, root *draft) *schemaNode {
	c := &compiler{library: l, types: types, root: root, resolved: map[*draft][]*scalarType{}}
	compiled := &schemaNode{}
	c.addAll(compiled, c.children(root, false, nil))
	return compiled
}

// addAll adds the children that are not keys, which come first.
func (c *compiler) addAll(parent *schemaNode, children []*schemaNode) {
	for _, child := range children {
		if child.isKey {
			continue
		}
		if parent.child(child.module.name, child.name) != nil {
			c.reject(child.module.name, fmt.Errorf("a choice gives one parent two nodes named %s", child.name))
		}
		parent.add(child)
	}
}

func (c *compiler) children(parent *draft, state bool, cases []choiceCase) []*schemaNode {
	var nodes []*schemaNode
	choice := c.numbered
	for _, d := range parent.children {
		if d.disabled && d.kind != parametersNode || c.rejected[d.owner.Name] != "" {
			continue
		}
		state := state || d.config == "false"
		c.numbered++
		switch d.kind {
		case caseNode:
			nodes = append(nodes, c.children(d, state, append(slices.Clip(cases), choiceCase{choice, c.numbered}))...)
		case choiceNode:
			nodes = append(nodes, c.children(d, state, cases)...)
		default:
			nodes = append(nodes, c.node(d, state, cases))
		}
	}
	return nodes
}

func (c *compiler) node(d *draft, state bool, cases []choiceCase) *schemaNode {
	n := &schemaNode{
		name: d.name, module: d.owner.module, kind: d.kind, state: state, presence: d.presence, cases: cases,
		userOrdered: !state && d.from.value("ordered-by") == "user",
	}
	if n.isScalar() {
		n.types = c.leafTypes(d, 0)
		return n
	}
	children := c.children(d, state, nil)
	for reference := range strings.FieldsSeq(d.from.value("key")) {
		_, name := splitPrefix(reference)
		at := slices.IndexFunc(children, func(child *schemaNode) bool {
			return child.name == name && child.module == n.module && child.kind == leafNode && !child.isKey
		})
		if at >= 0 && d.kind == listNode {
			children[at].isKey = true
			n.keys = append(n.keys, children[at])
			n.add(children[at])
		} else if key := d.byName[draftName{d.owner.Name, name}]; key == nil || !key.disabled {
			c.reject(d.owner.Name, d.from.errorf("the key %s is not a leaf of it", name))
		}
	}
	c.addAll(n, children)
	return n
}

// leafTypes returns the types of a leaf or leaf-list, with each leafref replaced by its target's.
func (c *compiler) leafTypes(d *draft, depth int) []*scalarType {
	if types, known := c.resolved[d]; known {
		return types
	}
	c.resolved[d] = unknownTypes // ends a circle of leafrefs
	if d.typ == nil {
		c.reject(d.owner.Name, d.from.errorf("has no type"))
		return unknownTypes
	}
	members, err := c.types.compile(d.typ, 0)
	if err != nil {
		c.reject(d.typedBy.Name, err)
		return unknownTypes
	}
	var types []*scalarType
	for _, member := range members {
		if member.base != leafrefType {
			types = appendNew(types, member)
		} else if target := c.referent(d, c.types.paths[member]); target != nil && depth < maxNesting {
			types = appendNew(types, c.leafTypes(target, depth+1)...)
		} else {
			types = appendNew(types, unknownTypes...)
		}
	}
	c.resolved[d] = types
	return types
}

func appendNew(types []*scalarType, more ...*scalarType) []*scalarType {
	for _, t := range more {
		if !slices.Contains(types, t) {
			types = append(types, t)
		}
	}
	return types
}

// referent follows a leafref's path from a leaf. It returns nil if no leaf is there.
func (c *compiler) referent(leaf *draft, path *statement) *draft {
	steps := strings.TrimSpace(withoutPredicates(path.argument))
	at := leaf
	if strings.HasPrefix(steps, "/") {
		at, steps = c.root, steps[1:]
	}
	for step := range strings.SplitSeq(steps, "/") {
		prefix, name := splitPrefix(strings.TrimSpace(step))
		in, err := c.imported(path.file, prefix)
		switch {
		case err != nil:
			return nil
		case name == "..":
			at = at.dataParent()
		case prefix == "":
			at = at.dataChild(draftName{leaf.owner.Name, name})
		default:
			found := at.dataChild(draftName{in.Name, name})
			if found == nil && in == path.file.owner { // a grouping that names its own nodes by prefix
				found = at.dataChild(draftName{leaf.owner.Name, name})
			}
			at = found
		}
		if at == nil {
			return nil
		}
	}
	if at.kind != leafNode && at.kind != leafListNode {
		return nil
	}
	return at
}

func withoutPredicates(path string) string {
	var plain strings.Builder
	for path != "" {
		before, after, _ := strings.Cut(path, "[")
		plain.WriteString(before)
		_, path, _ = strings.Cut(after, "]")
	}
	return plain.String()
}

// dataParent passes over choices and cases. An input or output stands for its operation.
func (d *draft) dataParent() *draft {
	parent := d.parent
	for parent != nil && (parent.kind == choiceNode || parent.kind == caseNode || parent.kind == operationNode) {
		parent = parent.parent
	}
	return parent
}

func (d *draft) dataChild(name draftName) *draft {
	if child := d.byName[name]; child != nil && child.kind < parametersNode {
		return child
	}
	for _, child := range d.children {
		if child.kind >= parametersNode {
			if found := child.dataChild(name); found != nil {
				return found
			}
		}
	}
	return nil
}
