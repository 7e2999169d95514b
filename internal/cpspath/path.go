// Package cpspath parses ONAP's cps-path, a small XPath:
//
//	/a/b[@x='1' and @y>2]/c[text()='v'][contains(@z,'w')]/ancestor::a/@x
package cpspath

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// MaxBytes bounds a path, and so what it costs for each device.
const MaxBytes = 16 << 10

// Path is a parsed cps-path.
type Path struct {
	// Anywhere says that the first step may be at any depth.
	Anywhere bool
	Steps    []Step
	// Ancestors, if there are any, select a node above each match in its place.
	Ancestors []Step
	// Attribute is the leaf of a final /@leaf. Its Text is empty without one.
	Attribute Name

	text string
}

// Name is that of a node or leaf, with its place in the path.
type Name struct {
	Text string
	at   int
}

// Step selects the nodes of a name that meet all of its conditions.
type Step struct {
	Name       Name
	Conditions []Condition
}

// Condition holds if all the comparisons of one alternative do.
type Condition [][]Comparison

// Holds asks holds about the comparisons.
func (c Condition) Holds(holds func(*Comparison) bool) bool {
	return slices.ContainsFunc(c, func(terms []Comparison) bool {
		for i := range terms {
			if !holds(&terms[i]) {
				return false
			}
		}
		return true
	})
}

// Contains is the operator of contains(@leaf,'text').
const Contains = "contains"

// Comparison is a test of one leaf, against Number if it is Numeric and else against Text.
type Comparison struct {
	Leaf Name
	// Operator is =, <, >, <=, >= or Contains.
	Operator string
	Numeric  bool
	Number   int64
	Text     string
}

// Holds tests a leaf's value. A numeric comparison fails one that is not a whole number.
func (c *Comparison) Holds(value string) bool {
	switch {
	case c.Operator == Contains:
		return strings.Contains(value, c.Text)
	case !c.Numeric:
		return value == c.Text
	case value == "" || value[0] > '9': // ParseInt allocates its error, and most leaves are words
		return false
	}
	number, err := strconv.ParseInt(value, 10, 64)
	return err == nil && c.Accepts(cmp.Compare(number, c.Number))
}

// Accepts tells whether a value passes that is below (-1), at (0) or above (1) Number.
func (c *Comparison) Accepts(order int) bool {
	return strings.IndexByte(c.Operator, "<=>"[order+1]) >= 0
}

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

// End is the place after the path's last character.
func (p *Path) End() Name {
	return Name{at: len(p.text)}
}

// ErrorAt blames a name, for a caller that knows which exist.
func (p *Path) ErrorAt(name Name, reason string, args ...any) *Error {
	return &Error{Position: utf8.RuneCountInString(p.text[:name.at]) + 1, Found: fmt.Sprintf("%.24s", p.text[name.at:]), Reason: fmt.Sprintf(reason, args...)}
}
