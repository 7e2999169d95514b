package cpspath

import (
	"strings"
	"unicode"
)

func (p *parser) fail(reason string, args ...any) {
	p.skipSpace()
	p.failAt(p.at, reason, args...)
}

func (p *parser) failAt(at int, reason string, args ...any) {
	if p.err == nil {
		p.err = p.ErrorAt(Name{at: at}, reason, args...)
	}
}

// run takes the characters that belong, up to the first that does not.
func (p *parser) run(belongs func(rune) bool) string {
	rest := p.text[p.at:]
	taken := rest[:len(rest)-len(strings.TrimLeftFunc(rest, belongs))]
	p.at += len(taken)
	return taken
}

func (p *parser) skipSpace() {
	p.run(unicode.IsSpace)
}

// take takes all of the tokens, with any space before each, or nothing.
func (p *parser) take(tokens ...string) bool {
	start := p.at
	for _, token := range tokens {
		if p.skipSpace(); p.err != nil || !strings.HasPrefix(p.text[p.at:], token) {
			p.at = start
			return false
		}
		p.at += len(token)
	}
	return true
}

func (p *parser) sees(tokens ...string) bool {
	defer func(start int) { p.at = start }(p.at)
	return p.take(tokens...)
}

func (p *parser) expect(token string) {
	if !p.take(token) {
		p.fail("expected %q", token)
	}
}

// quoted reads text in either kind of quotes, in which a doubled quote stands for one.
func (p *parser) quoted() string {
	p.skipSpace()
	start := p.at
	if !p.take("'") && !p.take(`"`) {
		p.fail("expected text in quotes")
		return ""
	}
	quote := p.text[start:p.at]
	for {
		length := strings.Index(p.text[p.at:], quote)
		if length < 0 {
			p.failAt(start, "this quote is not closed")
			return ""
		}
		if p.at += length + 1; !strings.HasPrefix(p.text[p.at:], quote) {
			return strings.ReplaceAll(p.text[start+1:p.at-1], quote+quote, quote)
		}
		p.at++
	}
}
