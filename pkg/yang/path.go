package yang

import (
	"fmt"
	"slices"
	"strings"

	"example.com/ncmp/pkg/yang/apipath"
)

// A Path names the datastore, a node in it, a whole list or leaf-list, or an operation.
// Paths come from a [Schema]; the zero Path can only be printed and compared.
type Path struct {
	schema *Schema
	steps  []step
}

type step struct {
	node *schemaNode
	keys []value // nil for a whole list or leaf-list
}

// ParsePath reads a RESTCONF path (RFC 8040, section 3.5.3), with or without a leading slash.
//
// A key must have the syntax of its type, but may break its range or pattern, so that any entry
// that a device holds can be read and deleted.
func (s *Schema) ParsePath(path string) (Path, error) { return s.Root().extend(path) }

// extend reads a RESTCONF path that is relative to p.
func (p Path) extend(relative string) (Path, error) {
	segments, err := apipath.Parse(relative)
	if err != nil {
		return Path{}, faultAt(p, tagInvalidValue, "%v", err)
	}
	p.steps = append(make([]step, 0, len(p.steps)+len(segments)), p.steps...)
	for _, segment := range segments {
		if err := p.checkParent(); err != nil {
			return Path{}, err
		}
		n, err := p.schema.resolve(p.node(), segment.Module, segment.Name)
		if err != nil {
			return Path{}, faultAt(p, tagUnknownElement, "%v", err)
		}
		p.steps = append(p.steps, step{node: n})
		if segment.Keys != nil {
			if p.steps[len(p.steps)-1].keys, err = (valueParser{schema: p.schema}).keys(n, segment.Keys); err != nil {
				return Path{}, faultAt(p, tagInvalidValue, "%v", err)
			}
		}
	}
	return p, nil
}

// checkParent refuses a path that cannot be continued.
func (p Path) checkParent() error {
	switch {
	case p.IsOperation():
		return faultAt(p, tagInvalidValue, "a path ends at an operation")
	case p.isWholeList() && p.node().kind == listNode:
		return faultAt(p, tagMissingElement, "a path through a list needs the keys of an entry: %s", describeKeys(p.node()))
	}
	return nil
}

func describeKeys(list *schemaNode) string {
	if len(list.keyNodes()) == 0 {
		return list.name + " has no keys"
	}
	var names []string
	for _, key := range list.keyNodes() {
		names = append(names, "<"+key.name+">")
	}
	return list.name + "=" + strings.Join(names, ",")
}

func (p valueParser) keys(list *schemaNode, texts []string) ([]value, error) {
	leaves := list.keyNodes()
	if len(texts) != len(leaves) {
		return nil, fmt.Errorf("wrong number of keys: %s, and a comma in a key is written %%2C", describeKeys(list))
	}
	keys := make([]value, len(texts))
	for i, leaf := range leaves {
		keys[i] = p.accept(leaf, texts[i], textForm)
		if keys[i].typ == untyped || checkCharacters(keys[i].text) != nil {
			if _, err := p.check(leaf, texts[i], textForm); err != nil {
				return nil, fmt.Errorf("the key %s: %w", leaf.name, err)
			}
		}
	}
	return keys, nil
}

// String returns the path in RESTCONF's form, with a leading slash.
func (p Path) String() string {
	segments := make([]apipath.Segment, 0, len(p.steps))
	for i := range p.steps {
		n := p.steps[i].node
		segment := apipath.Segment{Name: n.name}
		if i == 0 || n.module.name != p.steps[i-1].node.module.name {
			segment.Module = n.module.name
		}
		for _, key := range p.steps[i].keys {
			segment.Keys = append(segment.Keys, key.text)
		}
		segments = append(segments, segment)
	}
	return apipath.Format(segments)
}

// IsRoot reports whether the path names the whole datastore.
func (p Path) IsRoot() bool { return len(p.steps) == 0 }

// IsOperation reports whether the path names an RPC or an action.
func (p Path) IsOperation() bool { return !p.IsRoot() && p.node().kind == operationNode }

// IsConfig reports whether the path names the root or configuration, not state or an operation.
func (p Path) IsConfig() bool { return p.IsRoot() || !p.node().state && !p.IsOperation() }

// Parent returns the path without its last segment. The root is its own parent.
func (p Path) Parent() Path { return Path{p.schema, p.steps[:max(len(p.steps)-1, 0)]} }

// Contains reports whether other is the same path or lies below it. A whole list contains its entries.
func (p Path) Contains(other Path) bool {
	return len(p.steps) <= len(other.steps) && slices.EqualFunc(p.steps, other.steps[:len(p.steps)], func(a, b step) bool {
		return sameName(a.node, b.node) && (a.keys == nil || sameValues(a.keys, b.keys))
	})
}

// sameName compares nodes that may be of different schemas.
func sameName(a, b *schemaNode) bool {
	return a == b || a.name == b.name && a.module.name == b.module.name
}

func sameValues(a, b []value) bool { return slices.EqualFunc(a, b, value.equal) }

func (v value) equal(other value) bool { return v.text == other.text || v.folded() == other.folded() }

func (p Path) last() step { return p.steps[len(p.steps)-1] }

func (p Path) node() *schemaNode {
	if p.IsRoot() {
		return p.schema.root
	}
	return p.last().node
}

func (p Path) isWholeList() bool { return p.node().isRepeated() && p.last().keys == nil }

func (p Path) with(next step) Path { return Path{p.schema, append(slices.Clip(p.steps), next)} }

func (p Path) child(n *node) Path { return p.with(step{n.schema, n.keys()}) }
