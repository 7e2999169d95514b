package yang

import "slices"

// A builder makes the nodes of one document. It allocates them in blocks.
type builder struct {
	count    int
	spare    []node
	pointers []*node // spare room for lists of children
	pending  []*node // the children of the nodes that are not yet complete
	skipped  []string
}

func (b *builder) blockSize() int { return min(max(b.count, 16), 512) }

// add makes a child of the innermost incomplete node.
func (b *builder) add(schema *schemaNode) *node {
	if len(b.spare) == 0 {
		b.spare = make([]node, b.blockSize())
	}
	n := &b.spare[0]
	n.schema = schema
	b.count, b.spare, b.pending = b.count+1, b.spare[1:], append(b.pending, n)
	return n
}

// collect returns the children added since pending had the length first.
func (b *builder) collect(first int) []*node {
	arranged := arrange(b.pending[first:])
	if len(b.pointers) < len(arranged) {
		b.pointers = make([]*node, max(len(arranged), b.blockSize()))
	}
	children := b.pointers[:len(arranged):len(arranged)]
	copy(children, arranged)
	b.pointers, b.pending = b.pointers[len(arranged):], b.pending[:first]
	return children
}

func (b *builder) noteSkipped(name string) {
	if len(b.skipped) < maxReported && !slices.Contains(b.skipped, name) {
		b.skipped = append(b.skipped, name)
	}
}

// opaqueNodes makes up the schema nodes for the children of one anydata or anyxml node.
type opaqueNodes map[draftName]*schemaNode

// get returns a top-level node of the schema if the anydata holds one, and else an opaque node.
func (known opaqueNodes) get(s *Schema, parent *schemaNode, in *module, name string) (n *schemaNode, seen bool) {
	if top := s.root.child(in.name, name); top != nil && top.kind != operationNode && !parent.opaque {
		return top, false
	}
	if n, seen = known[draftName{in.name, name}]; !seen {
		n = &schemaNode{name: name, module: in, kind: anyNode, opaque: true, position: len(s.root.children) + len(known)}
		known[draftName{in.name, name}] = n
	}
	return n, seen
}
