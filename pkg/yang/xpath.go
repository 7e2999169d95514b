package yang

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/ncmp/pkg/yang/apipath"
)

// An xpathStep is prefix:name[prefix:key='value'], as in an instance-identifier.
type xpathStep struct {
	prefix, name string
	predicates   []predicate
}

// A predicate tests a key, the value of a leaf-list if name is ".", or a position if name is empty.
type predicate struct{ prefix, name, text string }

var errNotInstance = errors.New("is not of the form /module:node/list[key='value']")

// splitXPath returns the steps before a syntax error too.
func splitXPath(text string) (steps []xpathStep, err error) {
	if len(text) > maxExpression {
		return nil, fmt.Errorf("is longer than %d bytes", maxExpression)
	}
	if text = trimSpace(text); text == "/" {
		return nil, nil
	}
	for text != "" || steps == nil {
		var s xpathStep
		var ok bool
		if text, ok = strings.CutPrefix(text, "/"); !ok || len(steps) == maxNesting {
			return steps, errNotInstance
		}
		end := strings.IndexAny(text, "/[")
		if end < 0 {
			end = len(text)
		}
		s.prefix, s.name = splitPrefix(trimSpace(text[:end]))
		ok = apipath.IsIdentifier(s.name)
		for text = text[end:]; ok && strings.HasPrefix(text, "["); text = trimSpace(text) {
			var p predicate
			p, text, ok = cutPredicate(text[1:])
			s.predicates = append(s.predicates, p)
		}
		if !ok {
			return steps, errNotInstance
		}
		steps = append(steps, s)
	}
	return steps, nil
}

func cutPredicate(text string) (p predicate, rest string, ok bool) {
	end := strings.IndexAny(text, "=]")
	if end < 0 {
		return p, "", false
	}
	left, rest := trimSpace(text[:end]), trimSpace(text[end+1:])
	if text[end] == ']' {
		return predicate{text: left}, rest, left != "" && strings.Trim(left, "0123456789") == ""
	}
	p.prefix, p.name = splitPrefix(left)
	if rest == "" || rest[0] != '\'' && rest[0] != '"' || p.name != "." && !apipath.IsIdentifier(p.name) {
		return p, "", false
	}
	// XPath has no escapes, and devices write keys with quotes in them regardless. So a literal ends
	// at the first of its quotes that a bracket follows.
	for i := 1; i < len(rest); i++ {
		if rest[i] != rest[0] {
			continue
		}
		if after, closed := strings.CutPrefix(strings.TrimLeft(rest[i+1:], " \t"), "]"); closed {
			p.text = rest[1:i]
			return p, after, true
		}
	}
	return p, "", false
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
			return path, faultAt(path, tagUnknownElement, "unknown node %.100q", next.name)
		}
		var texts []string
		for _, key := range n.keyNodes() {
			if at := slices.IndexFunc(next.predicates, func(p predicate) bool { return p.name == key.name || p.name == "." }); at >= 0 {
				texts = append(texts, next.predicates[at].text)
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
func (p valueParser) withoutEnvelope(steps []xpathStep) []xpathStep {
	for _, names := range [][]string{{"rpc"}, {"action", "edit-config", "edit-data"}, {"config"}} {
		if len(steps) > 0 && slices.Contains(names, steps[0].name) {
			if n := p.xpathChild(p.schema.root, steps[0]); n == nil || n.kind == operationNode {
				steps = steps[1:]
			}
		}
	}
	return steps
}

func (p valueParser) xpathChild(parent *schemaNode, s xpathStep) *schemaNode {
	namespace := ""
	if s.prefix != "" {
		namespace = p.namespace(s.prefix)
	}
	for _, candidate := range parent.byName[s.name] {
		if m := candidate.module; namespace == m.namespace || namespace == "" && (s.prefix == m.prefix || s.prefix == m.name) {
			return candidate
		}
	}
	if namespace != "" {
		return nil
	}
	found, _ := p.schema.resolve(parent, "", s.name)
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
