package tree

// Read returns the resource at a path as RESTCONF does: inside an object, under its own name.
func (n *Node) Read(path Path, options Options) (*Node, error) {
	node, name, err := n.find(path)
	if err != nil {
		return nil, err
	}
	node = node.narrow(options.fields, options.depth)
	if len(path) == 0 {
		return node, nil
	}
	if path[len(path)-1].Keys != nil {
		node = &Node{kind: list, entries: []*Node{node}}
	}
	return &Node{members: []member{{name, node}}}, nil
}

// narrow counts depth from the selected fields, if there are any (RFC 8040, 4.8.2).
func (n *Node) narrow(fields selection, depth int) *Node {
	narrowed := &Node{kind: n.kind, value: n.value}
	for _, entry := range n.entries {
		narrowed.entries = append(narrowed.entries, entry.narrow(fields, depth))
	}
	for _, m := range n.members {
		if below, selected := fields[localName(m.name)]; selected {
			narrowed.members = append(narrowed.members, member{m.name, m.node.narrow(below, depth)})
		} else if fields == nil && depth > 1 {
			narrowed.members = append(narrowed.members, member{m.name, m.node.narrow(nil, depth-1)})
		}
	}
	return narrowed
}
