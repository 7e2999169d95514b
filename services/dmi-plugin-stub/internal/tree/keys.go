package tree

import "slices"

// keyNames are those of the lists in the devices' YANG modules.
func keyNames(listName string) []string {
	switch localName(listName) {
	case "categories":
		return []string{"code"}
	case "books":
		return []string{"title"}
	case "cell":
		return []string{"id"}
	case "schema":
		return []string{"identifier", "version", "format"}
	}
	return nil
}

// keyLeaves takes the first member for the key of a list that no module
// describes. It returns nil for an entry that lacks a key.
func keyLeaves(listName string, entry *Node) []*Node {
	var leaves []*Node
	switch names := keyNames(listName); {
	case len(entry.members) == 0:
		leaves = []*Node{entry}
	case names == nil:
		leaves = []*Node{entry.members[0].node}
	default:
		for _, name := range names {
			leaves = append(leaves, entry.child(name))
		}
	}
	if slices.ContainsFunc(leaves, func(leaf *Node) bool { return leaf == nil || leaf.kind == container || leaf.kind == list }) {
		return nil
	}
	return leaves
}

func keysOf(listName string, entry *Node) []string {
	var keys []string
	for _, leaf := range keyLeaves(listName, entry) {
		keys = append(keys, leaf.value)
	}
	return keys
}

func (n *Node) entryIndex(step Step) int {
	return slices.IndexFunc(n.entries, func(entry *Node) bool { return slices.Equal(keysOf(step.Name, entry), step.Keys) })
}

// keepKey refuses to change or, with a nil value, to delete the key of an entry (RFC 8040, 4.5).
// parent is the node that holds the last step of path.
func keepKey(parent *Node, path Path, value *Node) error {
	if len(path) < 2 || path[len(path)-2].Keys == nil {
		return nil
	}
	entry, old := path[len(path)-2], parent.child(path[len(path)-1].Name)
	if slices.Contains(keyLeaves(entry.Name, parent), old) && (value == nil || value.value != old.value) {
		return invalid("the key of %s cannot be changed or deleted", Path{entry})
	}
	return nil
}
