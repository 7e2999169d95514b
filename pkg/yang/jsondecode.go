package yang

import (
	"fmt"
	"slices"
	"strings"

	"example.com/ncmp/pkg/yang/apipath"
)

// DecodeJSON reads what RESTCONF answers to a read of a path. The tree holds that node with its
// ancestors, and is empty for an empty body.
//
// Like [Schema.DecodeXML], it takes state data, skips unknown nodes, and keeps values outside their
// types.
func (p Path) DecodeJSON(body []byte) (*Tree, error) {
	if isBlank(body) {
		return &Tree{schema: p.schema, root: &node{schema: p.schema.root}}, nil
	}
	d := newJSONDecoder(p.Parent(), body, readAnswer)
	nodes := d.target(p)
	if err := d.finish(); err != nil {
		return nil, err
	}
	if p.IsRoot() {
		return &Tree{p.schema, nodes[0], d.skipped}, nil
	}
	return &Tree{p.schema, p.Parent().enclose(nodes), d.skipped}, nil
}

// A jsonPurpose decides how strictly a body is read.
type jsonPurpose uint8

const (
	readAnswer    jsonPurpose = iota
	parameters                // validated
	configuration             // validated, and without state data
)

// A jsonDecoder turns a body into nodes, and collects its faults.
type jsonDecoder struct {
	*jsonReader
	builder
	purpose   jsonPurpose
	values    valueParser
	base      Path    // the parent of the body's members
	pathKeys  []value // of the entry that the body is for
	ancestors []*node // from base down to the node being read
	faults    []pendingFault
}

// A pendingFault gets its path at the end, since an entry's keys may come after the fault.
type pendingFault struct {
	tag, message string
	at           []*node
}

func newJSONDecoder(base Path, body []byte, purpose jsonPurpose) *jsonDecoder {
	return &jsonDecoder{jsonReader: newJSONReader(body), purpose: purpose, values: valueParser{schema: base.schema}, base: base}
}

func (d *jsonDecoder) fault(tag, format string, args ...any) {
	if len(d.faults) < maxReported {
		d.faults = append(d.faults, pendingFault{tag, fmt.Sprintf(format, args...), slices.Clone(d.ancestors)})
	}
}

// refuse notes a fault, and passes over the value that has it.
func (d *jsonDecoder) refuse(tag, format string, args ...any) {
	d.fault(tag, format, args...)
	d.raw()
}

// refuseNode is refuse for a child that was not begun.
func (d *jsonDecoder) refuseNode(schema *schemaNode, tag, message string) {
	d.ancestors = append(d.ancestors, &node{schema: schema})
	d.refuse(tag, "%s", message)
	d.ancestors = d.ancestors[:len(d.ancestors)-1]
}

func (d *jsonDecoder) finish() error {
	if d.end(); d.fatal != nil {
		return faultAt(d.base.schema.Root(), d.fatal.Tag, "%s", d.fatal.Message)
	}
	if d.faults == nil {
		return nil
	}
	all := &Error{}
	for _, pending := range d.faults {
		path := d.base
		for _, n := range pending.at {
			if n.schema.kind == leafListNode && n.typ == nil {
				path = path.with(step{node: n.schema})
			} else {
				path = path.child(n)
			}
		}
		all.Faults = append(all.Faults, Fault{pending.tag, path, pending.message})
	}
	return all
}

func (d *jsonDecoder) expectObject() bool {
	isObject := d.peek() == '{'
	if !isObject {
		d.refuse(tagInvalidValue, "expected a JSON object")
	}
	return isObject
}

// only reads a body that is an object of one member, and returns the nodes that read adds for it.
func (d *jsonDecoder) only(expected string, read func(name string)) []*node {
	if !d.expectObject() {
		return nil
	}
	members := 0
	for name := range d.members() {
		if members++; members == 1 {
			read(name)
		} else {
			d.refuse(tagBadElement, "the body must have one member, %s, but also has %.100q", expected, name)
		}
	}
	if members == 0 {
		d.fault(tagMissingElement, "the body must have one member, %s", expected)
	}
	return d.collect(0)
}

// target reads a body that holds the node at a path, whose parent is d.base.
func (d *jsonDecoder) target(p Path) []*node {
	if p.IsRoot() {
		return []*node{d.datastore()}
	}
	d.pathKeys = p.last().keys
	nodes := d.named(p.node())
	if d.pathKeys != nil && d.faults == nil && (len(nodes) != 1 || !sameValues(nodes[0].keys(), d.pathKeys)) {
		d.ancestors = []*node{p.last().bare()}
		d.fault(tagInvalidValue, "the body must hold one entry, with the keys of the path")
	}
	return nodes
}

// named reads a body whose one member is the given node.
func (d *jsonDecoder) named(schema *schemaNode) []*node {
	return d.only(schema.qualifiedName(), func(name string) {
		if name == schema.name || name == schema.qualifiedName() {
			d.member(schema)
		} else {
			d.refuse(tagUnknownElement, "the body must have the member %s, not %.100q", schema.qualifiedName(), name)
		}
	})
}

// datastore reads top-level nodes, which may be wrapped in ietf-restconf:data.
func (d *jsonDecoder) datastore() *node {
	root := &node{schema: d.base.schema.root}
	if !d.expectObject() {
		return root
	}
	for name := range d.members() {
		if name != datastoreMember {
			d.child(root.schema, name, 0)
		} else if d.expectObject() {
			for name := range d.members() {
				d.child(root.schema, name, 0)
			}
		}
	}
	d.checkCases(0)
	root.children = d.collect(0)
	return root
}

// child reads the member of an object whose earlier members are in pending from first on.
func (d *jsonDecoder) child(parent *schemaNode, name string, first int) {
	moduleName, local := splitPrefix(name)
	schema, err := d.base.schema.resolve(parent, moduleName, local)
	switch {
	case err != nil && d.purpose == readAnswer:
		d.noteSkipped(name)
		d.raw()
	case strings.HasPrefix(name, "@"):
		d.refuse(tagUnknownAttribute, "metadata such as %.100q is not supported", name)
	case err != nil:
		d.refuse(tagUnknownElement, "%v", err)
	case schema.kind == operationNode:
		d.refuseNode(schema, tagUnknownElement, "is an operation, not data")
	case d.isPending(schema, first):
		d.refuseNode(schema, tagBadElement, "is given twice")
	default:
		d.member(schema)
	}
}

// isPending finds a node that was given both with and without its module.
func (d *jsonDecoder) isPending(schema *schemaNode, first int) bool {
	return slices.ContainsFunc(d.pending[first:], func(n *node) bool { return n.schema == schema })
}

// member reads the value of a member: one node, or the entries of a list or leaf-list.
func (d *jsonDecoder) member(schema *schemaNode) {
	switch {
	case schema.state && d.purpose == configuration:
		d.refuseNode(schema, tagInvalidValue, "is state data (config false), and cannot be written")
	case schema.isRepeated() && d.peek() == '[':
		first := len(d.pending)
		d.elements(func() { d.node(schema) })
		d.checkUnique(schema, d.pending[first:])
	case schema.isRepeated() && len(d.ancestors) > 0: // the body's own entry may come without an array
		d.refuseNode(schema, tagInvalidValue, "expected a JSON array")
	default:
		d.node(schema)
	}
}

func (d *jsonDecoder) node(schema *schemaNode) {
	n := d.add(schema)
	if d.count > maxDataNodes {
		d.stop(tagTooBig, "the body has more than %d nodes", maxDataNodes)
	}
	d.ancestors = append(d.ancestors, n)
	switch {
	case schema.isScalar():
		d.leaf(n)
	case schema.kind == anyNode:
		d.anyContent(n)
	case d.expectObject():
		first := len(d.pending)
		for name := range d.members() {
			d.child(schema, name, first)
		}
		d.checkKeys(schema, first)
		d.checkCases(first)
		n.children = d.collect(first)
	}
	d.ancestors = d.ancestors[:len(d.ancestors)-1]
}

// scalar reads a string, a number, a boolean or [null].
func (d *jsonDecoder) scalar() (text string, written form, ok bool) {
	switch d.peek() {
	case '"':
		return d.token(), stringForm, true
	case '0':
		return d.token(), numberForm, true
	case 't', 'f':
		return d.token(), booleanForm, true
	}
	if strings.Join(strings.Fields(string(d.raw())), "") == "[null]" {
		return "", emptyForm, true
	}
	d.fault(tagInvalidValue, "expected a string, a number, true, false or [null]")
	return "", 0, false
}

func (d *jsonDecoder) leaf(n *node) {
	text, written, ok := d.scalar()
	if !ok {
		return
	}
	if written == numberForm {
		text = withoutExponent(text)
	}
	if d.purpose == readAnswer {
		n.value = d.values.accept(n.schema, text, written)
		return
	}
	var err error
	if n.value, err = d.values.check(n.schema, text, written); err != nil {
		d.fault(tagInvalidValue, "%v", err)
	}
}

// checkKeys also gives the body's own entry those keys of the path that it leaves out.
func (d *jsonDecoder) checkKeys(list *schemaNode, first int) {
	for i, key := range list.keys {
		switch {
		case d.isPending(key, first):
		case d.pathKeys != nil && len(d.ancestors) == 1:
			d.add(key).value = d.pathKeys[i]
		case d.purpose != readAnswer:
			d.fault(tagMissingElement, "an entry lacks its key %s", key.name)
		}
	}
}

func (d *jsonDecoder) checkCases(first int) {
	var chosen []*schemaNode
	for group := range groups(d.pending[first:]) {
		schema := group[0].schema
		if schema.cases == nil || d.purpose == readAnswer {
			continue
		}
		if at := slices.IndexFunc(chosen, schema.excludes); at >= 0 {
			d.fault(tagBadElement, "%s and %s are in different cases of one choice", chosen[at].name, schema.name)
		}
		chosen = append(chosen, schema)
	}
}

func (d *jsonDecoder) checkUnique(schema *schemaNode, entries []*node) {
	if len(entries) < 2 || d.purpose == readAnswer || schema.kind == leafListNode && d.purpose != configuration {
		return
	}
	seen := make(map[string]bool, len(entries))
	for _, entry := range entries {
		keys := entry.keys()
		if keys == nil {
			continue
		}
		joined := joinKeys(keys)
		if seen[joined] {
			d.ancestors = append(d.ancestors, entry)
			d.fault(tagBadElement, "is given twice")
			d.ancestors = d.ancestors[:len(d.ancestors)-1]
		}
		seen[joined] = true
	}
}

// opaqueTypes keep the JSON form of values that no module describes.
var opaqueTypes = [...]*scalarType{
	stringForm: untyped, numberForm: {base: integerType}, booleanForm: {base: booleanType}, emptyForm: {base: emptyType},
}

func (d *jsonDecoder) anyContent(n *node) {
	if d.peek() == 'n' && n.schema.array { // the [null] of an empty leaf
		d.token()
		n.schema.array, n.value = false, value{typ: opaqueTypes[emptyForm]}
		return
	}
	if d.peek() != '{' {
		if text, written, ok := d.scalar(); ok {
			n.value = value{text, opaqueTypes[written]}
		}
		if err := checkCharacters(n.text); err != nil && d.purpose != readAnswer {
			d.fault(tagInvalidValue, "the text %v", err)
		}
		return
	}
	outer := d.purpose
	d.purpose = min(outer, parameters) // anydata may hold state data
	first, known := len(d.pending), opaqueNodes{}
	for name := range d.members() {
		d.anyMember(n.schema, name, known, first)
	}
	n.children, d.purpose = d.collect(first), outer
}

func (d *jsonDecoder) anyMember(parent *schemaNode, name string, known opaqueNodes, first int) {
	moduleName, local := splitPrefix(name)
	in := d.values.module(moduleName, parent.module)
	if in == nil || !apipath.IsIdentifier(local) {
		if d.purpose == readAnswer {
			d.noteSkipped(name)
			d.raw()
		} else {
			d.refuse(tagUnknownElement, "%.100q is not of the form module:name, with a module of the device", name)
		}
		return
	}
	schema, seen := known.get(d.base.schema, parent, in, local)
	if seen || !schema.opaque && d.isPending(schema, first) {
		d.refuseNode(schema, tagBadElement, "is given twice")
		return
	}
	if schema.opaque {
		schema.array = d.peek() == '['
	}
	d.member(schema)
}
