// Package cpspath evaluates ONAP's cps-path, a small XPath, against the registry tree of a CM handle.
package cpspath

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
)

// MaxBytes bounds a path, and so what it costs for each handle.
const MaxBytes = 16 << 10

// Error says where a path goes wrong.
type Error struct {
	// Position counts characters from 1.
	Position int
	// Found is the start of the text there.
	Found, Reason string
}

func (e *Error) Error() string {
	if e.Found == "" {
		return fmt.Sprintf("at position %d, its end: %s", e.Position, e.Reason)
	}
	return fmt.Sprintf("at position %d, %q: %s", e.Position, e.Found, e.Reason)
}

// A parser keeps its first error, after which it takes no more text.
type parser struct {
	text string
	at   int
	err  *Error
	path path
}

// Compile returns whether a path selects a handle or anything inside it. It fails with an *Error.
func Compile(text string) (func(*inventory.Handle) bool, error) {
	p := &parser{text: text}
	if len(text) > MaxBytes {
		p.failAt(MaxBytes, "a path takes at most %d bytes", MaxBytes)
	}
	last := p.steps()
	if p.take("[") {
		p.contains(last)
	}
	if p.take("/ancestor::") {
		last = p.ancestors(last)
	}
	if p.skipSpace(); p.at < len(text) {
		p.fail("the path should end here")
	}
	if last == registry {
		p.fail("dmi-registry is no part of a cm handle; select cm-handles or a node inside it")
	}
	if p.err != nil {
		return nil, p.err
	}
	return p.path.selects, nil
}

// steps reads /a/b or //a/b, with their conditions, and returns the last node.
func (p *parser) steps() *node {
	last, choices := handles, []*node{registry}
	if p.expect("/"); p.take("/") {
		choices = tree
	}
	for first := true; p.err == nil; first = false {
		name, start := p.name()
		if !first && p.take("[", "text()") {
			p.expect("=")
			p.path.require(last, equals(p.leaf(last, name, start), p.quoted()))
			p.expect("]")
			break
		}
		last = p.node(choices, name, start)
		p.path.target, choices = last, last.children()
		p.conditions(last)
		if p.sees("/ancestor::") || !p.take("/") {
			break
		}
	}
	return last
}

// ancestors reads a/b after /ancestor::, and returns the last node.
func (p *parser) ancestors(of *node) (last *node) {
	var line []*node
	for n := of.parent; n != nil; n = n.parent {
		line = append(line, n)
	}
	if of == handles {
		line = append(line, handles) // as when a client appends what upstream would
	}
	for choices, more := line, true; more; more = p.take("/") {
		name, start := p.name()
		last, choices = p.node(choices, name, start), nil
		p.conditions(last)
		for _, n := range line {
			if n.parent == last {
				choices = append(choices, n)
			}
		}
	}
	return last
}

// conditions reads [@a='x' and @b>1 or ...], if that is there. "and" binds more tightly.
func (p *parser) conditions(n *node) {
	if p.sees("[", "contains") || !p.take("[") {
		return
	}
	var alternatives []test
	for more := true; more; more = p.take("or") {
		terms := []test{p.comparison(n)}
		for p.take("and") {
			terms = append(terms, p.comparison(n))
		}
		alternatives = append(alternatives, allOf(terms))
	}
	if !p.take("]") {
		p.fail(`expected "and", "or" or "]"`)
	}
	p.path.require(n, anyOf(alternatives))
}

func (p *parser) comparison(n *node) test {
	value := p.attribute(n)
	for _, operator := range []string{"=", "<=", ">=", "<", ">"} {
		if !p.take(operator) {
			continue
		}
		if p.skipSpace(); operator == "=" && (p.sees("'") || p.sees(`"`)) {
			return equals(value, p.quoted())
		}
		start := p.at
		number, err := strconv.ParseInt(p.run(func(r rune) bool { return r >= '0' && r <= '9' }), 10, 64)
		switch {
		case err != nil && operator == "=":
			p.failAt(start, "expected text in quotes, or a whole number of up to 18 digits")
		case err != nil:
			p.failAt(start, "%s takes a whole number of up to 18 digits", operator)
		}
		return compares(value, operator, number)
	}
	p.fail("expected =, <, >, <= or >=")
	return nil
}

func (p *parser) contains(n *node) {
	p.expect("contains")
	p.expect("(")
	value := p.attribute(n)
	p.expect(",")
	p.path.require(n, containing(value, p.quoted()))
	p.expect(")")
	p.expect("]")
}

func (p *parser) attribute(n *node) leaf {
	p.expect("@")
	name, start := p.name()
	return p.leaf(n, name, start)
}

func (p *parser) node(choices []*node, name string, start int) *node {
	names := make([]string, len(choices))
	for i, n := range choices {
		if names[i] = n.name; n.name == name {
			return n
		}
	}
	if len(choices) == 0 {
		p.failAt(start, "no node can follow here")
	}
	p.failAt(start, "expected one of the nodes %s", strings.Join(names, ", "))
	return handles
}

func (p *parser) leaf(n *node, name string, start int) leaf {
	if p.err != nil {
		return nil
	}
	if n.leaves[name] == nil {
		p.failAt(start, "%s", n.describeLeaves())
	}
	return n.leaves[name]
}

func (p *parser) name() (name string, start int) {
	p.skipSpace()
	start = p.at
	if name = p.run(func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("-_.:", r) }); name == "" {
		p.fail("expected a name")
	}
	return name, start
}
