// Package xsdregexp compiles the regular expressions of XML Schema, which YANG's patterns are.
//
// They differ from Go's: they match the whole text, ^ and $ are ordinary characters, \d and \w
// cover all of Unicode, and one character class can be subtracted from another.
package xsdregexp

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

const maxSize = 16 << 10

// Compile returns an error for a pattern that is malformed or has no equivalent in Go.
func Compile(pattern string) (*regexp.Regexp, error) {
	if len(pattern) > maxSize {
		return nil, fmt.Errorf("the pattern is longer than %d bytes", maxSize)
	}
	t := translator{rest: []rune(pattern)}
	var out strings.Builder
	for len(t.rest) > 0 && t.err == nil {
		switch c := t.next(); c {
		case '\\':
			out.WriteString(t.escape().String())
		case '[':
			out.WriteString(t.class().String())
		case '.':
			out.WriteString(`[^\n\r]`)
		case '^', '$':
			out.WriteString(`\` + string(c))
		case '(':
			if t.accept("?") {
				t.fail("(? is not XML Schema's syntax")
			}
			t.groups++
			out.WriteString("(?:")
		case ')':
			if t.groups--; t.groups < 0 {
				t.fail("unexpected )")
			}
			out.WriteRune(c)
		default:
			out.WriteRune(c)
		}
	}
	if t.err != nil {
		return nil, t.err
	}
	return regexp.Compile(`^(?:` + out.String() + `)$`)
}

type translator struct {
	rest   []rune
	groups int
	err    error
}

func (t *translator) fail(reason string) {
	if t.err == nil {
		t.err = errors.New(reason)
	}
}

func (t *translator) next() rune {
	if len(t.rest) == 0 {
		t.fail("the pattern ends early")
		return 0
	}
	c := t.rest[0]
	t.rest = t.rest[1:]
	return c
}

func (t *translator) sees(ascii string) bool {
	return len(t.rest) >= len(ascii) && string(t.rest[:len(ascii)]) == ascii
}

func (t *translator) accept(ascii string) bool {
	seen := t.sees(ascii)
	if seen {
		t.rest = t.rest[len(ascii):]
	}
	return seen
}

// class reads a character class whose [ has been read.
func (t *translator) class() set {
	negated := t.accept("^")
	var members set
	for t.err == nil && !t.sees("]") && !t.sees("-[") {
		members = append(members, t.classItem()...)
	}
	if len(members) == 0 {
		t.fail("a character class is empty")
	}
	if negated {
		members = members.complement()
	}
	if t.accept("-[") {
		members = append(members.complement(), t.class()...).complement()
	}
	if !t.accept("]") {
		t.fail("a character class is not closed")
	}
	return members
}

func (t *translator) classItem() set {
	first := t.classCharacter()
	if !first.isSingle() || t.sees("-]") || t.sees("-[") || t.sees("--[") || !t.accept("-") {
		return first
	}
	last := t.classCharacter()
	if !last.isSingle() || last[0].low < first[0].low {
		t.fail("a character range is malformed")
		return nil
	}
	return set{{first[0].low, last[0].low}}
}

func (t *translator) classCharacter() set {
	switch c := t.next(); {
	case c == '\\':
		return t.escape()
	case c == '[' && t.sees(":"):
		t.fail("[: is not XML Schema's syntax")
		return nil
	default:
		return single(c)
	}
}

// escape reads what follows a backslash.
func (t *translator) escape() set {
	switch c := t.next(); c {
	case 'n':
		return single('\n')
	case 'r':
		return single('\r')
	case 't':
		return single('\t')
	case 'p':
		return t.property()
	case 'P':
		return t.property().complement()
	case 's', 'd', 'w', 'i', 'c':
		return shorthand(c)
	case 'S', 'D', 'W', 'I', 'C':
		return shorthand(c - 'A' + 'a').complement()
	default:
		if !strings.ContainsRune("!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~ ", c) {
			t.fail(`unknown escape \` + string(c))
		}
		return single(c)
	}
}

func (t *translator) property() set {
	if !t.accept("{") {
		t.fail(`\p lacks its {`)
	}
	var name []rune
	for t.err == nil && !t.accept("}") {
		name = append(name, t.next())
	}
	members := named(string(name))
	if members == nil {
		t.fail("unknown category or block " + string(name))
	}
	return members
}
