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
		if s.Module == "" {
			s.Module = at.module.name
		}
		if at = at.child(s.Module, s.Name); at == nil {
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
		if s.Module != "" {
			in = p.module(s.Module, nil)
		}
		if in == nil {
			return "", fmt.Errorf("has a node %.100q without a module of the device", s.Name)
		}
		out.WriteString("/" + name(in, parent, s.Name))
		if parent = in; at != nil {
			at = at.child(in.name, s.Name)
		}
		if s.Index != "" {
			out.WriteString("[" + s.Index + "]")
		}
		for _, test := range s.Keys {
			leaf, spelled := at, "."
			if test.Name != "." {
				if spelled = name(in, in, test.Name); at != nil {
					leaf = at.child(in.name, test.Name)
				}
			}
			v := value{test.Value, untyped}
			if leaf != nil {
				v = p.accept(leaf, test.Value, textForm)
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
