package tree

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var identifier = regexp.MustCompile(`^[A-Za-z_][\w.-]*$`)

// Path leads to a resource. The empty path is the root.
type Path []Step

// Step is a member, and for one entry of a list, its keys.
type Step struct {
	Name string
	Keys []string
}

// ParsePath reads a RESTCONF path such as stores:bookstore/categories=01.
func ParsePath(source string) (Path, error) {
	source = strings.Trim(strings.TrimSpace(source), "/")
	if source == "" {
		return nil, nil
	}
	var path Path
	for segment := range strings.SplitSeq(source, "/") {
		name, keys, isEntry := strings.Cut(segment, "=")
		if !identifier.MatchString(localName(name)) {
			return nil, invalid("%q is not a step of a RESTCONF path, such as categories=01", segment)
		}
		step := Step{Name: name}
		if isEntry {
			for escaped := range strings.SplitSeq(keys, ",") {
				key, err := url.PathUnescape(escaped)
				if err != nil {
					return nil, invalid("the key %q has a broken percent escape", escaped)
				}
				step.Keys = append(step.Keys, key)
			}
		}
		path = append(path, step)
	}
	return path, nil
}

func (p Path) String() string {
	segments := make([]string, len(p))
	for i, step := range p {
		segments[i] = step.Name
		separator := "="
		for _, key := range step.Keys {
			segments[i] += separator + url.PathEscape(key)
			separator = ","
		}
	}
	return strings.Join(segments, "/")
}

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

// keysOf takes the first member for the key of a list that no module describes.
func keysOf(listName string, entry *Node) []string {
	if len(entry.members) == 0 {
		return []string{entry.value}
	}
	var keys []string
	for _, name := range keyNames(listName) {
		keys = append(keys, entry.leaf(name))
	}
	if keys == nil {
		return []string{entry.members[0].node.value}
	}
	return keys
}

func (n *Node) entryIndex(step Step) int {
	return slices.IndexFunc(n.entries, func(entry *Node) bool { return slices.Equal(keysOf(step.Name, entry), step.Keys) })
}

// find returns the node at a path, and the name that it has in an answer.
func (n *Node) find(path Path) (node *Node, qualifiedName string, err error) {
	module := ""
	for depth, step := range path {
		i := n.index(step.Name)
		if i < 0 {
			return nil, "", notFound(path[:depth+1])
		}
		name := n.members[i].name
		if local := localName(name); local != name {
			module = strings.TrimSuffix(name, local)
		}
		n, qualifiedName = n.members[i].node, module+localName(name)
		if step.Keys != nil {
			if i = n.entryIndex(step); i < 0 {
				return nil, "", notFound(path[:depth+1])
			}
			n = n.entries[i]
		}
	}
	return n, qualifiedName, nil
}

func notFound(path Path) *Error {
	return &Error{http.StatusNotFound, fmt.Sprintf("%s does not exist", path)}
}
