// Package tree is a device's data: JSON that keeps its order and its digits,
// read and changed in the manner of RESTCONF (RFC 8040).
package tree

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/ncmp/pkg/plugin"
)

func invalid(format string, args ...any) error {
	return plugin.Errorf(http.StatusBadRequest, format, args...)
}

type kind uint8

const (
	container kind = iota
	list
	text
	literal // a number, true, false or null
)

// Node is a container, a list or a leaf.
type Node struct {
	kind    kind
	members []member
	entries []*Node
	value   string
}

type member struct {
	name string
	node *Node
}

// Parse reads a JSON object.
func Parse(data []byte) (*Node, error) {
	// This also bounds the nesting, and with it the recursion below.
	if !json.Valid(data) || !utf8.Valid(data) {
		return nil, invalid("the data is not JSON in UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	node, err := parseValid(decoder)
	if err == nil && node.kind != container {
		return nil, invalid("the data is not a JSON object")
	}
	return node, err
}

func parseValid(decoder *json.Decoder) (*Node, error) {
	token, _ := decoder.Token()
	node := &Node{}
	switch token {
	case json.Delim('{'):
		for named := map[string]bool{}; decoder.More(); {
			token, _ = decoder.Token()
			name := token.(string)
			if named[name] {
				return nil, invalid("the data gives %q twice in one object", name)
			}
			child, err := parseValid(decoder)
			if err != nil {
				return nil, err
			}
			node.members, named[name] = append(node.members, member{name, child}), true
		}
	case json.Delim('['):
		for node.kind = list; decoder.More(); {
			entry, err := parseValid(decoder)
			if err != nil {
				return nil, err
			}
			node.entries = append(node.entries, entry)
		}
	case nil:
		return &Node{kind: literal, value: "null"}, nil
	default:
		if value, ok := token.(string); ok {
			return &Node{kind: text, value: value}, nil
		}
		return &Node{kind: literal, value: fmt.Sprint(token)}, nil
	}
	_, _ = decoder.Token()
	return node, nil
}

// Join returns a container with the members of all. It shares them, so it must only be read.
func Join(containers ...*Node) *Node {
	joined := &Node{}
	for _, c := range containers {
		joined.members = append(joined.members, c.members...)
	}
	return joined
}

// localName is a name without its module.
func localName(name string) string {
	return name[strings.IndexByte(name, ':')+1:]
}

// sameName lets either side leave out the module.
func sameName(a, b string) bool {
	return a == b || localName(a) == b || a == localName(b)
}

func (n *Node) index(name string) int {
	if exact := slices.IndexFunc(n.members, func(m member) bool { return m.name == name }); exact >= 0 {
		return exact
	}
	return slices.IndexFunc(n.members, func(m member) bool { return sameName(m.name, name) })
}

func (n *Node) child(name string) *Node {
	if i := n.index(name); i >= 0 {
		return n.members[i].node
	}
	return nil
}

func (n *Node) leaf(name string) string {
	if child := n.child(name); child != nil {
		return child.value
	}
	return ""
}

// JSON writes the node compactly.
func (n *Node) JSON() []byte {
	return n.appendJSON(nil)
}

func (n *Node) appendJSON(to []byte) []byte {
	switch n.kind {
	case container:
		to = append(to, '{')
		for i, m := range n.members {
			if i > 0 {
				to = append(to, ',')
			}
			to = m.node.appendJSON(append(appendQuoted(to, m.name), ':'))
		}
		return append(to, '}')
	case list:
		to = append(to, '[')
		for i, entry := range n.entries {
			if i > 0 {
				to = append(to, ',')
			}
			to = entry.appendJSON(to)
		}
		return append(to, ']')
	case text:
		return appendQuoted(to, n.value)
	default:
		return append(to, n.value...)
	}
}

func appendQuoted(to []byte, value string) []byte {
	quoted, _ := json.Marshal(value) // a string always encodes
	return append(to, quoted...)
}

// XML writes a container's members inside a data element, without namespaces.
func (n *Node) XML() ([]byte, error) {
	var out bytes.Buffer
	err := n.writeXML(&out, "data")
	return out.Bytes(), err
}

func (n *Node) writeXML(out *bytes.Buffer, name string) error {
	if !identifier.MatchString(name) {
		return plugin.Errorf(http.StatusNotAcceptable, "%q cannot be the name of an XML element", name)
	}
	if n.kind == list {
		for _, entry := range n.entries {
			if err := entry.writeXML(out, name); err != nil {
				return err
			}
		}
		return nil
	}
	out.WriteString("<" + name + ">")
	defer out.WriteString("</" + name + ">")
	for _, m := range n.members {
		if err := m.node.writeXML(out, localName(m.name)); err != nil {
			return err
		}
	}
	if n.kind == literal && n.value == "null" {
		return nil // a leaf of YANG's type empty (RFC 7951, 6.9)
	}
	return xml.EscapeText(out, []byte(n.value))
}
