package yang

import (
	"strings"
)

// A Query is a read: a path, with RESTCONF's fields and depth (RFC 8040, sections 4.8.2 and 4.8.3).
type Query struct {
	path   Path
	fields selection
	depth  int
}

// A selection holds the children that fields names, each with what is selected below it.
// Nil selects everything.
type selection map[*schemaNode]selection

// NewQuery checks a read. Empty fields select everything, and a depth of 0 is unbounded.
func NewQuery(path Path, fields string, depth int) (Query, error) {
	switch {
	case path.IsOperation():
		return Query{}, faultAt(path, tagInvalidValue, "an operation cannot be read")
	case depth < 0 || depth > 65535:
		return Query{}, faultAt(path, tagInvalidValue, "depth must be from 1 to 65535, or unbounded")
	case len(fields) > maxExpression:
		return Query{}, faultAt(path, tagTooBig, "fields is longer than %d bytes", maxExpression)
	case fields == "":
		return Query{path: path, depth: depth}, nil
	}
	q := Query{path, selection{}, depth}
	parser := fieldsParser{path, fields}
	if err := parser.expression(path.node(), q.fields); err != nil {
		return Query{}, err
	}
	if parser.rest != "" {
		return Query{}, faultAt(path, tagInvalidValue, "fields: unexpected %.100q", parser.rest)
	}
	return q, nil
}

// Path is what the query reads.
func (q Query) Path() Path { return q.path }

// Existence returns the smallest read that shows whether the path exists. There is none for the root,
// nor for containers without presence at the top, which always exist.
func (p Path) Existence() (q Query, needed bool) {
	for !p.IsRoot() && p.node().kind == containerNode && !p.node().presence {
		p = p.Parent()
	}
	if p.IsRoot() {
		return Query{}, false
	}
	q = Query{path: p}
	for _, key := range p.node().keys {
		if q.fields == nil {
			q.fields = selection{}
		}
		q.fields[key] = nil
	}
	return q, true
}

// A fieldsParser recurses no deeper than the schema does.
type fieldsParser struct {
	path Path
	rest string
}

func (p *fieldsParser) accept(token string) (seen bool) {
	p.rest, seen = strings.CutPrefix(p.rest, token)
	return seen
}

func (p *fieldsParser) expression(parent *schemaNode, into selection) error {
	for {
		if err := p.field(parent, into); err != nil || !p.accept(";") {
			return err
		}
	}
}

func (p *fieldsParser) field(parent *schemaNode, into selection) error {
	end := strings.IndexAny(p.rest, "/;()")
	if end < 0 {
		end = len(p.rest)
	}
	moduleName, name := splitPrefix(trimSpace(p.rest[:end]))
	p.rest = p.rest[end:]
	n, err := p.path.schema.resolve(parent, moduleName, name)
	if err != nil {
		return faultAt(p.path, tagInvalidValue, "fields: %v", err)
	}
	if n.kind == operationNode {
		return faultAt(p.path, tagInvalidValue, "fields: %s is an operation", n.name)
	}
	below, named := into[n]
	if below == nil {
		below = selection{}
	}
	if !named { // if all of the node is selected already, it stays so
		into[n] = below
	}
	switch {
	case p.accept("/"):
		return p.field(n, below)
	case !p.accept("("):
		into[n] = nil
	default:
		if err = p.expression(n, below); err == nil && !p.accept(")") {
			err = faultAt(p.path, tagInvalidValue, "fields: the ( after %s is not closed", n.name)
		}
	}
	return err
}

// Filter returns the content of a subtree filter (RFC 6241, section 6) that selects at least what
// the query does. It is nil if the query takes the whole datastore.
func (q Query) Filter() []byte {
	w := xmlWriter{schema: q.path.schema}
	if q.path.IsRoot() {
		w.selected(q.path.node(), q.fields)
	} else {
		w.out = make([]byte, 0, 256)
		w.filter(q.path.steps, q.fields, nil)
	}
	return w.out
}

func (w *xmlWriter) filter(steps []step, fields selection, parent *module) {
	n, rest := steps[0].node, steps[1:]
	if len(rest) == 1 && rest[0].node.isKey {
		rest, fields = nil, selection{rest[0].node: nil}
	}
	narrowed := len(rest) > 0 || fields != nil
	w.open(n, parent)
	for i, key := range n.keys {
		if steps[0].keys != nil && isMatchable(steps[0].keys[i]) {
			w.nodes([]*node{{schema: key, value: steps[0].keys[i]}}, n.module)
		} else if narrowed {
			w.nodes([]*node{{schema: key}}, n.module)
		}
	}
	if len(rest) > 0 {
		w.filter(rest, fields, n.module)
	} else {
		w.selected(n, fields)
	}
	w.end(n)
}

func (w *xmlWriter) selected(parent *schemaNode, fields selection) {
	if fields == nil {
		return
	}
	for _, child := range parent.children {
		if below, selected := fields[child]; selected && !child.isKey {
			w.filter([]step{{node: child}}, below, parent.module)
		}
	}
}

// isMatchable reports whether every device can find a key by a content match. A match ignores outer
// white space, and some devices compare prefixes as text. For other keys all entries
// are read, and the one is picked from the reply.
func isMatchable(key value) bool {
	return key.text != "" && key.text == trimSpace(key.text) && key.typ.base != identityrefType && key.typ.base != instanceType
}
