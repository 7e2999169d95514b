package yang

import (
	"slices"
	"strings"
)

const (
	netconfPrefix, netconfNamespace = "nc", "urn:ietf:params:xml:ns:netconf:base:1.0"
	yangPrefix, yangNamespace       = "yang", "urn:ietf:params:xml:ns:yang:1"
)

// XML returns the tree as the content of a <data> or <config> element.
func (t *Tree) XML() []byte {
	w := xmlWriter{schema: t.schema}
	w.nodes(t.root.children, nil)
	return w.out
}

type xmlWriter struct {
	schema   *Schema
	out      []byte
	declared []*module // the prefixes declared in the start tag being written
}

// start writes a start tag up to its attributes.
func (w *xmlWriter) start(n *schemaNode, parent *module) {
	w.out, w.declared = append(append(w.out, '<'), n.name...), w.declared[:0]
	if n.module != parent {
		w.attribute("xmlns", n.module.namespace)
	}
}

func (w *xmlWriter) attribute(name, text string) {
	w.out = append(append(append(w.out, ' '), name...), `="`...)
	w.out = append(append(w.out, attributeEscapes.Replace(text)...), '"')
}

// open writes a whole start tag.
func (w *xmlWriter) open(n *schemaNode, parent *module) {
	w.start(n, parent)
	w.out = append(w.out, '>')
}

func (w *xmlWriter) end(n *schemaNode) {
	w.out = append(append(append(w.out, "</"...), n.name...), '>')
}

func (w *xmlWriter) nodes(nodes []*node, parent *module) {
	for _, n := range nodes {
		w.start(n.schema, parent)
		w.content(n)
	}
}

// content completes an element whose start tag is still open.
func (w *xmlWriter) content(n *node) {
	text := w.spell(n.value)
	if text == "" && len(n.children) == 0 {
		w.out = append(w.out, "/>"...)
		return
	}
	w.out = append(append(w.out, '>'), textEscapes.Replace(text)...)
	w.nodes(n.children, n.schema.module)
	w.end(n.schema)
}

// Escaping > also keeps NETCONF 1.0's end of message, ]]>]]>, out of the text.
var (
	textEscapes      = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\r", "&#13;")
	attributeEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\r", "&#13;", "\n", "&#10;", "\t", "&#9;", `"`, "&quot;")
)

// spell returns a value as XML has it, and declares the prefixes that it uses in the open start tag.
func (w *xmlWriter) spell(v value) string {
	switch {
	case v.typ == nil:
	case v.typ.base == identityrefType:
		moduleName, name := splitPrefix(v.text)
		if in := w.schema.byName[moduleName]; in != nil {
			return w.prefixed(in, nil, name)
		}
	case v.typ.base == instanceType || v.typ.isXPath:
		values := valueParser{schema: w.schema}
		if text, err := values.rewriteInstance(v.text, w.prefixed, w.spell); err == nil {
			return text
		}
		return values.rewritePrefixes(v.text, func(in *module) string { return w.prefixed(in, nil, "") })
	}
	return v.text
}

func (w *xmlWriter) prefixed(in, _ *module, name string) string {
	if !slices.Contains(w.declared, in) {
		w.declared = append(w.declared, in)
		w.attribute("xmlns:"+in.xmlPrefix, in.namespace)
	}
	return in.xmlPrefix + ":" + name
}

// within writes the elements of a path with their keys, and what inside writes in the last of them.
func (w *xmlWriter) within(steps []step, inside func(parent *module)) {
	var parent *module
	for _, s := range steps {
		w.open(s.node, parent)
		parent = s.node.module
		w.nodes(s.bare().children, parent)
	}
	inside(parent)
	for _, s := range slices.Backward(steps) {
		w.end(s.node)
	}
}
