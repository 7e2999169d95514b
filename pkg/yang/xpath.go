package yang

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/ncmp/pkg/yang/datapath"
)

var errNotInstance = errors.New("is not of the form /module:node/list[key='value']")

// splitXPath returns the steps before a syntax error too.
func splitXPath(text string) (datapath.Path, error) {
	if len(text) > maxExpression {
		return nil, fmt.Errorf("is longer than %d bytes", maxExpression)
	}
	steps, err := datapath.ParseInstance(text)
	if err != nil || len(steps) > maxNesting {
		return steps[:min(len(steps), maxNesting)], errNotInstance
	}
	return steps, nil
}

func literal(text string) string {
	if strings.Contains(text, "'") {
		return `"` + text + `"`
	}
	return "'" + text + "'"
}

// ParseXPath reads an instance-identifier with XML prefixes, such as NETCONF's error-path or the
// target of a netconf-config-change. A leading /rpc/edit-config/config or /rpc is dropped.
//
// namespace resolves a prefix. Where it is nil or returns "", the prefix is taken as a module's own
// prefix or name. With an error, ParseXPath still returns the part that it understood.
func (s *Schema) ParseXPath(xpath string, namespace func(prefix string) string) (Path, error) {
	if namespace == nil {
		namespace = func(string) string { return "" }
	}
	values := valueParser{schema: s, namespace: namespace}
	steps, syntaxErr := splitXPath(xpath)
	path := s.Root()
	for _, next := range values.withoutEnvelope(steps) {
		if err := path.checkParent(); err != nil {
			return path, err
		}
		n := values.xpathChild(path.node(), next)
		if n == nil {
			return path, faultAt(path, tagUnknownElement, "unknown node %.100q", next.Name)
		}
		var texts []string
		for _, key := range n.keyNodes() {
			if at := slices.IndexFunc(next.Keys, func(k datapath.Key) bool { return k.Name == key.name || k.Name == "." }); at >= 0 {
				texts = append(texts, next.Keys[at].Value)
			}
		}
		path = path.with(step{node: n})
		if texts != nil {
			keys, err := values.keys(n, texts)
			if err != nil {
				return path, faultAt(path, tagInvalidValue, "%v", err)
			}
			path.steps[len(path.steps)-1].keys = keys
		}
	}
	if syntaxErr != nil {
		return path, faultAt(path, tagInvalidValue, "%.100q %v", xpath, syntaxErr)
	}
	return path, nil
}

// withoutEnvelope drops the leading steps that name parts of the NETCONF request.
func (p valueParser) withoutEnvelope(steps datapath.Path) datapath.Path {
	for _, names := range [][]string{{"rpc"}, {"action", "edit-config", "edit-data"}, {"config"}} {
		if len(steps) > 0 && slices.Contains(names, steps[0].Name) {
			if n := p.xpathChild(p.schema.root, steps[0]); n == nil || n.kind == operationNode {
				steps = steps[1:]
			}
		}
	}
	return steps
}

func (p valueParser) xpathChild(parent *schemaNode, s datapath.Step) *schemaNode {
	namespace := ""
	if s.Module != "" {
		namespace = p.namespace(s.Module)
	}
	for _, candidate := range parent.byName[s.Name] {
		if m := candidate.module; namespace == m.namespace || namespace == "" && (s.Module == m.prefix || s.Module == m.name) {
			return candidate
		}
	}
	if namespace != "" {
		return nil
	}
	found, _ := p.schema.resolve(parent, "", s.Name)
	return found
}

// InstanceIdentifier returns the path as RFC 7951 writes one, which RESTCONF's error-path takes.
func (p Path) InstanceIdentifier() string {
	if p.IsRoot() {
		return "/"
	}
	var out strings.Builder
	var parent *module
	for _, s := range p.steps {
		out.WriteString("/" + jsonName(s.node.module, parent, s.node.name))
		parent = s.node.module
		for i, key := range s.keys {
			name := "."
			if s.node.kind == listNode {
				name = s.node.keys[i].name
			}
			out.WriteString("[" + name + "=" + literal(key.text) + "]")
		}
	}
	return out.String()
}

func jsonName(in, parent *module, name string) string {
	if in == parent {
		return name
	}
	return in.name + ":" + name
}
