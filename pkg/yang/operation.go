package yang

import "errors"

// EncodeInput checks {"module:input":{...}}, and returns the element to put in <rpc> for the RPC or
// action at the path. An empty body, or {}, is an empty input.
func (p Path) EncodeInput(body []byte) ([]byte, error) {
	if !p.IsOperation() {
		return nil, faultAt(p, tagInvalidValue, "is not an RPC or action")
	}
	var arguments []*node
	if !isBlank(body) {
		input := p.parameters("input")
		d := newJSONDecoder(p, body, parameters)
		if d.expectObject() {
			for name := range d.members() {
				if name != input.qualifiedName() && name != input.name || len(d.pending) > 0 {
					d.refuse(tagUnknownElement, "the body must have one member, %s, but has %.100q", input.qualifiedName(), name)
				} else {
					d.node(input)
					arguments = d.pending[0].children
				}
			}
		}
		if err := d.finish(); err != nil {
			return nil, err
		}
	}
	w := xmlWriter{schema: p.schema}
	w.within(p.steps, func(parent *module) { w.nodes(arguments, parent) })
	if len(p.steps) == 1 {
		return w.out, nil
	}
	return append(append([]byte(`<action xmlns="`+yangNamespace+`">`), w.out...), "</action>"...), nil
}

// DecodeOutput turns the <rpc-reply> to the RPC or action at the path into {"module:output":{...}}.
// It returns nil if the reply has no output. It does not look for <rpc-error>.
func (p Path) DecodeOutput(reply []byte) ([]byte, error) {
	if !p.IsOperation() {
		return nil, faultAt(p, tagInvalidValue, "is not an RPC or action")
	}
	d, err := newXMLDecoder(p.schema, reply)
	if err != nil {
		return nil, err
	}
	if d.in.Name != "rpc-reply" {
		return nil, errors.New("the document is not an <rpc-reply>")
	}
	output := &node{schema: p.parameters("output")}
	output.children = d.children(output.schema)
	if err := d.finish(); err != nil || len(output.children) == 0 {
		return nil, err
	}
	return new(jsonWriter).document([]*node{output}, nil), nil
}

func (p Path) parameters(name string) *schemaNode { return p.node().child(p.node().module.name, name) }
