package tree

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"example.com/ncmp/pkg/plugin"
)

// A write that fails may have changed part of the tree, which must then be dropped.

// Create adds the members of body under a path. None may exist yet.
func (n *Node) Create(path Path, body *Node) error {
	parent, err := n.container(path)
	if err != nil {
		return err
	}
	return parent.absorb(body, func(existing Step, _, _ *Node) error {
		return plugin.Errorf(http.StatusConflict, "%s exists already", append(slices.Clone(path), existing))
	})
}

// Replace puts the resource in body at a path, whether or not one is there.
func (n *Node) Replace(path Path, body *Node) error {
	if old, _, err := n.find(path); err == nil && old.kind == list {
		// A list that is named without keys is replaced whole, not entry by entry.
		resource, err := resourceIn(body, path[len(path)-1])
		if err == nil {
			*old = *asList(resource.node)
		}
		return err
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
	if err := keepKey(parent, path, nil); err != nil {
		return err
	}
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
		if len(body.members) == 1 && body.members[0].name == "ietf-restconf:data" && body.members[0].node.kind == container {
			body = body.members[0].node
		}
		return onClash(Step{}, n, body)
	}
	resource, err := resourceIn(body, path[len(path)-1])
	if err != nil {
		return err
	}
	parent, err := n.container(path[:len(path)-1])
	if err != nil {
		return err
	}
	if err := keepKey(parent, path, resource.node); err != nil {
		return err
	}
	// RFC 7951 names a module only where it differs from the parent's.
	if _, above, _ := n.find(path[:len(path)-1]); moduleOf(above) == moduleOf(resource.name) {
		resource.name = localName(resource.name)
	}
	return parent.absorb(&Node{members: []member{resource}}, onClash)
}

// resourceIn returns the one member of body, which must be what step names.
func resourceIn(body *Node, step Step) (member, error) {
	if len(body.members) != 1 || !sameName(body.members[0].name, step.Name) {
		return member{}, invalid("the data must have one member, named %s", step.Name)
	}
	resource := body.members[0]
	if localName(step.Name) != step.Name {
		resource.name = step.Name
	}
	if step.Keys != nil {
		if resource.node = asList(resource.node); len(resource.node.entries) != 1 || resource.node.entryIndex(step) != 0 {
			return member{}, invalid("the data must be the one entry %s", Path{step})
		}
	}
	return resource, nil
}

// asList lets a single entry be written without its brackets.
func asList(n *Node) *Node {
	if n.kind == list {
		return n
	}
	return &Node{kind: list, entries: []*Node{n}}
}

// absorb adds the members of another container, and the entries of its lists.
func (n *Node) absorb(other *Node, onClash clash) error {
	// These find what index would, without a scan for each member.
	exact, local := map[string]*Node{}, map[string]*Node{}
	note := func(m member) {
		exact[m.name], local[localName(m.name)] = m.node, cmp.Or(local[localName(m.name)], m.node)
	}
	for _, m := range n.members {
		note(m)
	}
	for _, m := range other.members {
		var err error
		switch old := cmp.Or(exact[m.name], exact[localName(m.name)], local[m.name]); {
		case old == nil:
			n.members = append(n.members, m)
			note(m)
		case old.kind == list:
			err = old.absorbEntries(m.name, asList(m.node).entries, onClash)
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
		if keyLeaves(name, entry) != nil {
			existing[identity(entry)] = entry
		}
	}
	for _, entry := range entries {
		if keyLeaves(name, entry) == nil {
			return invalid("an entry of %s has no key", name)
		}
		if old := existing[identity(entry)]; old == nil {
			n.entries, existing[identity(entry)] = append(n.entries, entry), entry
		} else if err := onClash(Step{name, keysOf(name, entry)}, old, entry); err != nil {
			return err
		}
	}
	return nil
}

func moduleOf(name string) string {
	return strings.TrimSuffix(name, localName(name))
}
