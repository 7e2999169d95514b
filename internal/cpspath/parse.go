package cpspath

import (
	"strconv"
	"strings"
	"unicode"
)

// A parser keeps its first error, after which it takes no more text.
type parser struct {
	Path
	at  int
	err *Error
}

// Parse fails with an *Error.
func Parse(text string) (*Path, error) {
	p := &parser{Path: Path{text: text}}
	if len(text) > MaxBytes {
		p.failAt(MaxBytes, "a path takes at most %d bytes", MaxBytes)
	}
	p.steps()
	if p.take("[") {
		p.contains()
	}
	for more := p.take("/ancestor::"); more; more = !p.sees("/", "@") && p.take("/") {
		p.Ancestors = append(p.Ancestors, p.step(p.name()))
	}
	if p.sees("/", "@") {
		p.expect("/")
		p.skipSpace()
		p.Attribute = Name{at: p.at}
		p.Attribute.Text = p.attribute().Text
	}
	if p.skipSpace(); p.at < len(text) {
		p.fail("the path should end here")
	}
	if p.err != nil {
		return nil, p.err
	}
	return &p.Path, nil
}

// steps reads /a/b or //a/b, with their conditions.
func (p *parser) steps() {
	p.expect("/")
	p.Anywhere = p.take("/")
	for more := true; more; more = !p.sees("/ancestor::") && !p.sees("/", "@") && p.take("/") {
		name := p.name()
		if len(p.Steps) > 0 && p.take("[", "text()") {
			p.expect("=")
			p.require(Comparison{Leaf: name, Operator: "=", Text: p.quoted()})
			p.expect("]")
			return
		}
		p.Steps = append(p.Steps, p.step(name))
	}
}

// require adds a condition to the last step.
func (p *parser) require(c Comparison) {
	last := &p.Steps[len(p.Steps)-1]
	last.Conditions = append(last.Conditions, Condition{{c}})
}

// step reads [@a='x' and @b>1 or ...] after a name, if that is there. "and" binds more tightly.
func (p *parser) step(name Name) Step {
	if p.sees("[", Contains) || !p.take("[") {
		return Step{Name: name}
	}
	var alternatives Condition
	for more := true; more; more = p.take("or") {
		terms := []Comparison{p.comparison()}
		for p.take("and") {
			terms = append(terms, p.comparison())
		}
		alternatives = append(alternatives, terms)
	}
	if !p.take("]") {
		p.fail(`expected "and", "or" or "]"`)
	}
	return Step{name, []Condition{alternatives}}
}

func (p *parser) comparison() Comparison {
	leaf := p.attribute()
	for _, operator := range []string{"=", "<=", ">=", "<", ">"} {
		if !p.take(operator) {
			continue
		}
		if p.skipSpace(); operator == "=" && (p.sees("'") || p.sees(`"`)) {
			return Comparison{Leaf: leaf, Operator: operator, Text: p.quoted()}
		}
		start := p.at
		number, err := strconv.ParseInt(p.run(func(r rune) bool { return r == '-' || r >= '0' && r <= '9' }), 10, 64)
		switch {
		case err != nil && operator == "=":
			p.failAt(start, "expected text in quotes, or a whole number of up to 18 digits")
		case err != nil:
			p.failAt(start, "%s takes a whole number of up to 18 digits", operator)
		}
		return Comparison{Leaf: leaf, Operator: operator, Numeric: true, Number: number}
	}
	p.fail("expected =, <, >, <= or >=")
	return Comparison{}
}

func (p *parser) contains() {
	p.expect(Contains)
	p.expect("(")
	leaf := p.attribute()
	p.expect(",")
	p.require(Comparison{Leaf: leaf, Operator: Contains, Text: p.quoted()})
	p.expect(")")
	p.expect("]")
}

func (p *parser) attribute() Name {
	p.expect("@")
	return p.name()
}

func (p *parser) name() Name {
	p.skipSpace()
	name := Name{at: p.at}
	if name.Text = p.run(func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("-_.:", r) }); name.Text == "" {
		p.fail("expected a name")
	}
	return name
}
