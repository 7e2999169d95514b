package xsdregexp

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// A set of characters is a list of spans, in any order, which may overlap.
type set []span

type span struct{ low, high rune }

func single(c rune) set { return set{{c, c}} }

func (s set) isSingle() bool { return len(s) == 1 && s[0].low == s[0].high }

func (s set) complement() set {
	var gaps set
	next := rune(0)
	for _, member := range slices.SortedFunc(slices.Values(s), func(a, b span) int { return cmp.Compare(a.low, b.low) }) {
		if member.low > next {
			gaps = append(gaps, span{next, member.low - 1})
		}
		next = max(next, member.high+1)
	}
	if next <= unicode.MaxRune {
		gaps = append(gaps, span{next, unicode.MaxRune})
	}
	return gaps
}

// String writes the set as a character class of Go.
func (s set) String() string {
	if len(s) == 0 {
		return `[^\x00-\x{10FFFF}]`
	}
	var class strings.Builder
	for _, span := range s {
		fmt.Fprintf(&class, `\x{%x}-\x{%x}`, span.low, span.high)
	}
	return "[" + class.String() + "]"
}

// The characters that may begin an XML name, and the further ones that may continue it.
var (
	nameStart = set{{':', ':'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}, {0xC0, 0xD6}, {0xD8, 0xF6}, {0xF8, 0x2FF},
		{0x370, 0x37D}, {0x37F, 0x1FFF}, {0x200C, 0x200D}, {0x2070, 0x218F}, {0x2C00, 0x2FEF}, {0x3001, 0xD7FF},
		{0xF900, 0xFDCF}, {0xFDF0, 0xFFFD}, {0x10000, 0xEFFFF}}
	nameRest = set{{'-', '.'}, {'0', '9'}, {0xB7, 0xB7}, {0x300, 0x36F}, {0x203F, 0x2040}}
)

func shorthand(letter rune) set {
	switch letter {
	case 's':
		return set{{'\t', '\n'}, {'\r', '\r'}, {' ', ' '}}
	case 'd':
		return named("Nd")
	case 'w':
		return slices.Concat(named("P"), named("Z"), named("C")).complement()
	case 'i':
		return nameStart
	default:
		return slices.Concat(nameStart, nameRest)
	}
}

// Go's tables have no Unicode blocks. These are the ones that YANG modules use.
var blocks = map[string]set{"IsBasicLatin": {{0, 0x7F}}, "IsLatin-1Supplement": {{0x80, 0xFF}}}

// named returns a general category or a block, or nil.
func named(name string) set {
	table := unicode.Categories[name]
	if table == nil {
		return blocks[name]
	}
	var members set
	add := func(low, high, stride rune) {
		if stride == 1 {
			members = append(members, span{low, high})
			return
		}
		for c := low; c <= high; c += stride {
			members = append(members, span{c, c})
		}
	}
	for _, r := range table.R16 {
		add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
	}
	for _, r := range table.R32 {
		add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
	}
	return members
}
