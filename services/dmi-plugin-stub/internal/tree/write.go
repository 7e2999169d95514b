package tree

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// A write that fails may have changed part of the tree, which must then be dropped.

// Create adds the members of body under a path. None may exist yet.
func (n *Node) Create(path Path, body *Node) error {
	parent, err := n.container(path)
	if err != nil {
		return err
	}
	return parent.absorb(body, func(existing Step, _, _ *Node) error {
		return &Error{http.StatusConflict, fmt.Sprintf("%s exists already", append(slices.Clone(path), existing))}
	})
}

// Replace puts the resource in body at a path, whether or not one is there.
func (n *Node) Replace(path Path, body *Node) error {
	// A list that is named without keys is replaced whole, not entry by entry.
	if old, _, err := n.find(path); err == nil && old.kind == list {
		old.entries = nil
	}
	return n.put(path, body, func(_ Step, old, replacement *Node) error {
		*old = *replacement
		return nil
	})
}

// Merge changes the parts of a resource that body names.
func (n *Node) Merge(path Path, body *Node) error {
	if _, _, err := n.find(path); err != nil {
		return err
	}
	return n.put(path, body, merge)
}

// Delete removes the resource at a path.
func (n *Node) Delete(path Path) error {
	if _, _, err := n.find(path); err != nil {
		return err
	}
	if len(path) == 0 {
		return invalid("the root cannot be deleted")
	}
	parent, _, _ := n.find(path[:len(path)-1])
	last := path[len(path)-1]
	i := parent.index(last.Name)
	if l := parent.members[i].node; last.Keys != nil && len(l.entries) > 1 {
		entry := l.entryIndex(last)
		l.entries = slices.Delete(l.entries, entry, entry+1)
	} else {
		parent.members = slices.Delete(parent.members, i, i+1)
	}
	return nil
}

// A clash says what happens where a write meets a node that exists.
type clash func(at Step, old, incoming *Node) error

func merge(_ Step, old, incoming *Node) error {
	if old.kind == container && incoming.kind == container {
		return old.absorb(incoming, merge)
	}
	*old = *incoming
	return nil
}

func (n *Node) container(path Path) (*Node, error) {
	node, _, err := n.find(path)
	if err == nil && node.kind != container {
		return nil, invalid("%s is neither a container nor a list entry", path)
	}
	return node, err
}

// put writes a body that holds just the resource at path.
func (n *Node) put(path Path, body *Node, onClash clash) error {
	if len(path) == 0 {
		return onClash(Step{}, n, body)
	}
	last := path[len(path)-1]
	if len(body.members) != 1 || !sameName(body.members[0].name, last.Name) {
		return invalid("the data must have one member, named %s", last.Name)
	}
	name, resource := body.members[0].name, body.members[0].node
	if last.Keys != nil {
		if resource.kind != list {
			resource = &Node{kind: list, entries: []*Node{resource}}
		}
		if len(resource.entries) != 1 || resource.entryIndex(last) != 0 {
			return invalid("the data must be the one entry %s", Path{last})
		}
	}
	parent, err := n.container(path[:len(path)-1])
	if err != nil {
		return err
	}
	return parent.absorb(&Node{members: []member{{name, resource}}}, onClash)
}

// absorb adds the members of another container, and the entries of its lists.
func (n *Node) absorb(other *Node, onClash clash) error {
	existing := make(map[string]*Node, len(n.members))
	for _, m := range n.members {
		existing[localName(m.name)] = m.node
	}
	for _, m := range other.members {
		var err error
		switch old := existing[localName(m.name)]; {
		case old == nil:
			n.members, existing[localName(m.name)] = append(n.members, m), m.node
		case old.kind == list && m.node.kind == list:
			err = old.absorbEntries(m.name, m.node.entries, onClash)
		case old.kind == list:
			err = old.absorbEntries(m.name, []*Node{m.node}, onClash)
		default:
			err = onClash(Step{Name: m.name}, old, m.node)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (n *Node) absorbEntries(name string, entries []*Node, onClash clash) error {
	identity := func(entry *Node) string { return strings.Join(keysOf(name, entry), "\x00") }
	existing := make(map[string]*Node, len(n.entries))
	for _, entry := range n.entries {
		existing[identity(entry)] = entry
	}
	for _, entry := range entries {
		if old := existing[identity(entry)]; old == nil {
			n.entries, existing[identity(entry)] = append(n.entries, entry), entry
		} else if err := onClash(Step{name, keysOf(name, entry)}, old, entry); err != nil {
			return err
		}
	}
	return nil
}
