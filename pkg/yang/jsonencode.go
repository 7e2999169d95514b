package yang

import (
	"math"

	"github.com/go-json-experiment/json/jsontext"
)

const datastoreMember = "ietf-restconf:data"

// JSON returns what a query of the tree's schema selects, as RESTCONF answers a read: one member
// named for the node, or ietf-restconf:data for the root. It returns false if the node is absent.
func (t *Tree) JSON(q Query) (body []byte, found bool) {
	nodes := t.find(q.path)
	if nodes == nil {
		return nil, false
	}
	w := jsonWriter{out: make([]byte, 0, 512), depth: q.depth}
	return w.document(nodes, q.fields), true
}

type jsonWriter struct {
	out   []byte
	depth int // the limit; 0 for none
}

// document writes one node, or the entries of one list, as the only member of an object.
func (w *jsonWriter) document(group []*node, fields selection) []byte {
	if w.out = append(w.out, '{'); group[0].schema.module == nil {
		w.out = append(w.out, `"`+datastoreMember+`":`...)
	} else {
		w.name(group[0].schema, nil)
	}
	w.group(group, fields, w.levels())
	return append(w.out, '}')
}

// levels is how many levels are written from a node of depth 1 down, that node included.
func (w *jsonWriter) levels() int {
	if w.depth == 0 {
		return math.MaxInt
	}
	return w.depth
}

// name needs no escapes, since names are identifiers.
func (w *jsonWriter) name(n *schemaNode, parent *module) {
	if w.out = append(w.out, '"'); n.module != parent {
		w.out = append(append(w.out, n.module.name...), ':')
	}
	w.out = append(append(w.out, n.name...), '"', ':')
}

func (w *jsonWriter) group(group []*node, fields selection, levels int) {
	if !group[0].schema.isRepeated() {
		w.node(group[0], fields, levels)
		return
	}
	separator := byte('[')
	for _, entry := range group {
		w.out, separator = append(w.out, separator), ','
		w.node(entry, fields, levels)
	}
	w.out = append(w.out, ']')
}

func (w *jsonWriter) node(n *node, fields selection, levels int) {
	if n.typ != nil {
		w.out = n.appendJSON(w.out)
		return
	}
	w.out = append(w.out, '{')
	if fields == nil { // the nodes that fields names have depth 1, like their ancestors
		levels--
	}
	empty := len(w.out)
	for group := range groups(n.children) {
		schema := group[0].schema
		below, selected := fields[schema]
		if levels == 0 || fields != nil && !selected && !schema.isKey {
			continue
		}
		before := len(w.out)
		if before > empty {
			w.out = append(w.out, ',')
		}
		w.name(schema, n.schema.module)
		start := len(w.out)
		w.group(group, below, levels)
		if below != nil && !schema.presence && len(w.out) == start+len("{}") {
			w.out = w.out[:before] // a container that has none of the fields
		}
	}
	w.out = append(w.out, '}')
}

func (v value) appendJSON(out []byte) []byte {
	switch v.typ.jsonForm() {
	case numberForm, booleanForm:
		return append(out, v.text...)
	case emptyForm:
		return append(out, "[null]"...)
	}
	return appendString(out, v.text)
}

func appendString(out []byte, text string) []byte {
	out, _ = jsontext.AppendQuote(out, text) // bytes that are not UTF-8 become U+FFFD
	return out
}
