package yang

import "strings"

// A Node is a data node of a schema, for code that walks JSON by itself.
// The zero Node is one that no module describes, and so are all its children.
type Node struct {
	schema *Schema
	node   *schemaNode
}

// Top returns the node whose children are those at the top of the datastore.
func (s *Schema) Top() Node { return Node{s, s.root} }

// Known reports whether a module describes the node.
func (n Node) Known() bool { return n.node != nil }

// Child finds the node that a JSON member names. A module's prefix may stand for its name.
func (n Node) Child(member string) Node {
	if n.node == nil {
		return Node{}
	}
	moduleName, name, qualified := strings.Cut(member, ":")
	if !qualified {
		name = member
	}
	var found Node
	candidates := n.node.byName[name]
	for _, c := range candidates {
		switch {
		case c.kind == operationNode:
		case qualified && c.module.name == moduleName, !qualified && c.module == n.node.module:
			return Node{n.schema, c}
		case qualified && c.module.prefix == moduleName, !qualified && len(candidates) == 1:
			found = Node{n.schema, c}
		}
	}
	return found
}

// Children lists the data nodes below a known node.
func (n Node) Children() (children []Node) {
	for _, c := range n.node.children {
		if c.kind != operationNode {
			children = append(children, Node{n.schema, c})
		}
	}
	return children
}

// Member returns the name that RFC 7951 gives a known node below its parent.
func (n Node) Member(parent Node) string {
	if n.node.module == parent.node.module {
		return n.node.name
	}
	return n.node.qualifiedName()
}

// Module returns the name and the prefix of a known node's module.
func (n Node) Module() (name, prefix string) { return n.node.module.name, n.node.module.prefix }

func (n Node) is(k kind) bool { return n.node != nil && n.node.kind == k }

// IsContainer reports whether the node is a container.
func (n Node) IsContainer() bool { return n.is(containerNode) }

// IsList reports whether the node is a list.
func (n Node) IsList() bool { return n.is(listNode) }

// IsLeaf reports whether the node is a leaf.
func (n Node) IsLeaf() bool { return n.is(leafNode) }

// IsLeafList reports whether the node is a leaf-list.
func (n Node) IsLeafList() bool { return n.is(leafListNode) }

// HasPresence reports whether the node is a container that means something even when it is empty.
func (n Node) HasPresence() bool { return n.node != nil && n.node.presence }

// IsUserOrdered reports whether the order of the node's entries counts.
func (n Node) IsUserOrdered() bool { return n.node != nil && n.node.userOrdered }

// Keys returns the names of a list's keys.
func (n Node) Keys() (names []string) {
	if n.node != nil {
		for _, key := range n.node.keys {
			names = append(names, key.name)
		}
	}
	return names
}

// AppendValue appends the JSON that all spellings of a leaf's value share, by the rules of [Diff].
// text is the content of a JSON string if quoted is set, and else a number, true or false.
// A value that is not of the leaf's type stays as it is.
func (n Node) AppendValue(out []byte, text string, quoted bool) []byte {
	v := n.read(text, quoted)
	if v.typ.base == unknownType && !quoted {
		return append(out, text...)
	}
	v.text = v.folded()
	return v.appendJSON(out)
}

// IsNumber reports whether a JSON string holds a number, as it does for the types of 64 bits.
func (n Node) IsNumber(text string) bool { return n.read(text, true).typ.isNumeric() }

func (n Node) read(text string, quoted bool) value {
	if n.node == nil || !n.node.isScalar() {
		return value{text, untyped}
	}
	written := numberForm
	if quoted {
		written = stringForm
	} else if text == "true" || text == "false" {
		written = booleanForm
	}
	return valueParser{schema: n.schema}.accept(n.node, text, written)
}
