package yang

import (
	"errors"
	"fmt"

	"example.com/ncmp/pkg/yang/apipath"
	"example.com/ncmp/pkg/yang/internal/xmlscan"
)

// DecodeXML reads a device's data: an <rpc-reply> with <data> in it, or a <data> or <config> alone.
//
// It fails only on XML that is malformed or past a limit. A node that the schema lacks is passed
// over and named by [Tree.Skipped]. A value outside its type is kept.
func (s *Schema) DecodeXML(document []byte) (*Tree, error) {
	d, err := newXMLDecoder(s, document)
	if err != nil {
		return nil, err
	}
	inReply := d.in.Name == "rpc-reply"
	if inReply {
		for d.in.Next() && d.in.Name != "data" {
			d.in.Skip()
		}
	}
	if d.in.Err() == nil && (d.in.Name != "data" && d.in.Name != "config" || inReply && d.in.Depth() != 2) {
		return nil, errors.New("the document has no <data>")
	}
	root := &node{schema: s.root, children: d.children(s.root)}
	if inReply {
		d.in.Skip()
	}
	if err := d.finish(); err != nil {
		return nil, err
	}
	return &Tree{s, root, d.skipped}, nil
}

type xmlDecoder struct {
	builder
	schema *Schema
	in     *xmlscan.Scanner
	values valueParser
}

// newXMLDecoder returns a decoder that has entered the document's root element.
func newXMLDecoder(s *Schema, document []byte) (*xmlDecoder, error) {
	if len(document) > maxDocument {
		return nil, fmt.Errorf("the document is longer than %d bytes", maxDocument)
	}
	in := xmlscan.New(string(document))
	if !in.Next() && in.Err() == nil {
		return nil, errors.New("the document has no XML element")
	}
	return &xmlDecoder{schema: s, in: in, values: valueParser{schema: s, namespace: in.Resolve}}, in.Err()
}

// finish is called after the root element.
func (d *xmlDecoder) finish() error {
	if d.count > maxDataNodes {
		return fmt.Errorf("the document has more than %d nodes", maxDataNodes)
	}
	if d.in.Next() {
		return errors.New("the document has more than one root element")
	}
	return d.in.Err()
}

func (d *xmlDecoder) next() bool { return d.count <= maxDataNodes && d.in.Next() }

// children reads the rest of the current element.
func (d *xmlDecoder) children(parent *schemaNode) []*node {
	first := len(d.pending)
	for d.next() {
		d.element(d.match(parent))
	}
	return d.collect(first)
}

func (d *xmlDecoder) match(parent *schemaNode) *schemaNode {
	for _, candidate := range parent.byName[d.in.Name] {
		if candidate.module.namespace == d.in.Namespace && candidate.kind != operationNode {
			return candidate
		}
	}
	return nil
}

// element reads the element just entered, or skips it if it has no schema.
func (d *xmlDecoder) element(schema *schemaNode) {
	if schema == nil {
		d.skip()
		return
	}
	switch n := d.add(schema); schema.kind {
	case leafNode, leafListNode:
		d.in.Skip()
		n.value = d.values.accept(schema, d.in.Text(), textForm)
	case anyNode:
		d.anyContent(n)
	default:
		n.children = d.children(schema)
	}
}

func (d *xmlDecoder) skip() {
	if in := d.schema.byNamespace[d.in.Namespace]; in != nil {
		d.noteSkipped(in.name + ":" + d.in.Name)
	} else {
		d.noteSkipped("{" + d.in.Namespace + "}" + d.in.Name)
	}
	d.in.Skip()
}

func (d *xmlDecoder) anyContent(n *node) {
	first, known, hasElements := len(d.pending), opaqueNodes{}, false
	for d.next() {
		hasElements = true
		in := d.schema.byNamespace[d.in.Namespace]
		if in == nil || !apipath.IsIdentifier(d.in.Name) { // JSON could not name it
			d.skip()
			continue
		}
		schema, seen := known.get(d.schema, n.schema, in, d.in.Name)
		if seen {
			schema.array = true
		}
		d.element(schema)
	}
	n.children = d.collect(first)
	if !hasElements && (n.schema.opaque || trimSpace(d.in.Text()) != "") {
		n.value = value{d.in.Text(), untyped}
	}
}
