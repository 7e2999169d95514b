package yang

import (
	"fmt"
	"regexp"
	"strings"
)

// canonicalInstance rewrites an instance-identifier with the names of RFC 7951.
func (p valueParser) canonicalInstance(text string) (string, error) {
	return p.rewriteInstance(text, jsonName, func(key value) string { return key.text })
}

// namesNode reports whether a canonical instance-identifier leads to a node of the schema.
func (p valueParser) namesNode(text string) bool {
	steps, _ := splitXPath(text)
	at := p.schema.root
	for _, s := range steps {
		if s.prefix == "" {
			s.prefix = at.module.name
		}
		if at = at.child(s.prefix, s.name); at == nil {
			return false
		}
	}
	return true
}

// rewriteInstance writes an instance-identifier anew, spelling its names and keys with the functions.
func (p valueParser) rewriteInstance(text string, name func(in, parent *module, name string) string, key func(value) string) (string, error) {
	steps, err := splitXPath(text)
	if p.nesting++; err != nil || steps == nil || p.nesting > 2 {
		return "", errNotInstance
	}
	var out strings.Builder
	var parent *module
	at := p.schema.root
	for _, s := range steps {
		in := parent
		if s.prefix != "" {
			in = p.module(s.prefix, nil)
		}
		if in == nil {
			return "", fmt.Errorf("has a node %.100q without a module of the device", s.name)
		}
		out.WriteString("/" + name(in, parent, s.name))
		if parent = in; at != nil {
			at = at.child(in.name, s.name)
		}
		for _, test := range s.predicates {
			if test.name == "" {
				out.WriteString("[" + test.text + "]")
				continue
			}
			leaf, spelled := at, "."
			if test.name != "." {
				if spelled = name(in, in, test.name); at != nil {
					leaf = at.child(in.name, test.name)
				}
			}
			v := value{test.text, untyped}
			if leaf != nil {
				v = p.accept(leaf, test.text, textForm)
			}
			out.WriteString("[" + spelled + "=" + literal(key(v)) + "]")
		}
	}
	return out.String(), nil
}

// canonicalXPath gives a value of yang:xpath1.0, such as the path of an access rule, module names
// for its prefixes.
func (p valueParser) canonicalXPath(text string) string {
	if instance, err := p.canonicalInstance(text); err == nil {
		return instance
	}
	return p.rewritePrefixes(text, func(in *module) string { return in.name + ":" })
}

// xpathPrefixes also matches literals and axes, so that nothing in them is taken for a prefix.
var xpathPrefixes = regexp.MustCompile(`'[^']*'|"[^"]*"|[A-Za-z_][\w.-]*::?`)

// rewritePrefixes replaces each prefix of an XPath expression, with its colon.
func (p valueParser) rewritePrefixes(text string, replacement func(*module) string) string {
	return xpathPrefixes.ReplaceAllStringFunc(text, func(token string) string {
		if prefix, ok := strings.CutSuffix(token, ":"); ok {
			if in := p.module(prefix, nil); in != nil {
				return replacement(in)
			}
		}
		return token
	})
}
