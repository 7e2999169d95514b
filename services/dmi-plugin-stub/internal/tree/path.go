package tree

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"example.com/ncmp/pkg/plugin"
)

var (
	identifier = regexp.MustCompile(`^[A-Za-z_][\w.-]*$`)
	stepName   = regexp.MustCompile(`^([A-Za-z_][\w.-]*:)?[A-Za-z_][\w.-]*$`)
)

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
		if !stepName.MatchString(name) {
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

func notFound(path Path) error {
	return plugin.Errorf(http.StatusNotFound, "%s does not exist", path)
}
