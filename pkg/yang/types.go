package yang

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"example.com/ncmp/pkg/yang/internal/xsdregexp"
)

type baseType uint8

const (
	stringType  baseType = iota
	integerType          // of up to 32 bits, which JSON writes as a number
	longType             // of 64 bits, which JSON writes as a string
	decimalType
	booleanType
	emptyType
	enumerationType
	bitsType
	binaryType
	identityrefType
	instanceType
	leafrefType // only while compiling
	unknownType // of a leafref whose target is not in the schema, and of text that fits no type
)

// A scalarType is a built-in type other than union, with its restrictions.
type scalarType struct {
	base           baseType
	name           string    // of the built-in type
	allowed        intervals // the values of a number; the lengths of a string or binary
	fractionDigits int
	patterns       []*pattern
	names          map[string]int // the enabled enums or bits, with the position of each bit
	bases          []*identity
	isXPath        bool // a string whose prefixes XML and JSON write differently
	// fold gives all spellings of one value the same text, for types such as ipv6-address.
	fold func(string) string
}

var (
	untyped      = &scalarType{base: unknownType}
	unknownTypes = []*scalarType{untyped}
)

var builtins = map[string]scalarType{
	"int8": {base: integerType, allowed: signed(8)}, "uint8": {base: integerType, allowed: unsigned(8)},
	"int16": {base: integerType, allowed: signed(16)}, "uint16": {base: integerType, allowed: unsigned(16)},
	"int32": {base: integerType, allowed: signed(32)}, "uint32": {base: integerType, allowed: unsigned(32)},
	"int64": {base: longType, allowed: signed(64)}, "uint64": {base: longType, allowed: unsigned(64)},
	"decimal64":           {base: decimalType, allowed: signed(64)},
	"string":              {base: stringType, allowed: unsigned(64)},
	"binary":              {base: binaryType, allowed: unsigned(64)},
	"boolean":             {base: booleanType},
	"empty":               {base: emptyType},
	"enumeration":         {base: enumerationType},
	"bits":                {base: bitsType},
	"identityref":         {base: identityrefType},
	"instance-identifier": {base: instanceType},
	"leafref":             {base: leafrefType},
}

type pattern struct {
	text     string
	inverted bool
	compiled func() *regexp.Regexp // at first use; nil if the pattern is left to the device
}

func newPattern(s *statement) *pattern {
	text := s.argument
	return &pattern{text, s.value("modifier") == "invert-match", sync.OnceValue(func() *regexp.Regexp {
		// Older OpenConfig modules mean ^ as an anchor. Read by the standard, they would refuse every value.
		if strings.HasPrefix(text, "^") {
			return nil
		}
		compiled, _ := xsdregexp.Compile(text)
		return compiled
	})}
}

func (p *pattern) allows(text string) bool {
	compiled := p.compiled()
	return compiled == nil || compiled.MatchString(text) != p.inverted
}

// A typeCompiler compiles each type statement once.
type typeCompiler struct {
	*library
	compiled map[*statement][]*scalarType
	paths    map[*scalarType]*statement // of leafrefs
}

func newTypeCompiler(l *library) *typeCompiler {
	linkIdentities(l)
	return &typeCompiler{l, map[*statement][]*scalarType{}, map[*scalarType]*statement{}}
}

// compile returns the one type that a type statement describes, or the members of a union.
func (c *typeCompiler) compile(s *statement, depth int) (types []*scalarType, err error) {
	if types, known := c.compiled[s]; known {
		return types, nil
	}
	if depth > maxNesting {
		return nil, s.errorf("is defined by itself, or by more than %d others", maxNesting)
	}
	if builtin, isBuiltin := builtins[s.argument]; isBuiltin {
		types, err = c.builtin(builtin, s)
	} else if s.argument == "union" {
		types, err = c.union(s, depth)
	} else {
		types, err = c.derived(s, depth)
	}
	if err == nil {
		c.compiled[s] = types
	}
	return types, err
}

func (c *typeCompiler) union(s *statement, depth int) ([]*scalarType, error) {
	var members []*scalarType
	for member := range s.all("type") {
		types, err := c.compile(member, depth+1)
		if err != nil {
			return nil, err
		}
		members = appendNew(members, types...)
	}
	if members == nil {
		return nil, s.errorf("has no members")
	}
	return members, nil
}

func (c *typeCompiler) builtin(t scalarType, s *statement) ([]*scalarType, error) {
	t.name = strings.Clone(s.argument)
	switch t.base {
	case decimalType:
		t.fractionDigits, _ = strconv.Atoi(s.value("fraction-digits"))
		if t.fractionDigits < 1 || t.fractionDigits > 18 {
			return nil, s.errorf("needs fraction-digits from 1 to 18")
		}
	case identityrefType:
		for base := range s.all("base") {
			found, err := c.identity(base)
			if err != nil {
				return nil, err
			}
			t.bases = append(t.bases, found)
		}
	case leafrefType:
		if c.paths[&t] = s.first("path"); c.paths[&t] == nil {
			return nil, s.errorf("has no path")
		}
	}
	return []*scalarType{&t}, c.restrict(&t, s)
}

func (c *typeCompiler) derived(s *statement, depth int) ([]*scalarType, error) {
	typedef, err := c.lookup(s, "typedef", s.argument)
	if err != nil {
		return nil, err
	}
	if typedef.first("type") == nil {
		return nil, typedef.errorf("has no type")
	}
	types, err := c.compile(typedef.first("type"), depth+1)
	name := typedef.file.owner.Name + ":" + typedef.argument
	fold, isXPath := folds[name], name == "ietf-yang-types:xpath1.0"
	if err != nil || len(types) > 1 || types[0].base == leafrefType || len(s.children) == 0 && fold == nil && !isXPath {
		return types, err
	}
	t := *types[0]
	if t.isXPath = t.isXPath || isXPath; fold != nil {
		t.fold = fold
	}
	return []*scalarType{&t}, c.restrict(&t, s)
}

func (c *typeCompiler) restrict(t *scalarType, s *statement) error {
	inherited := t.names
	if s.first("enum") != nil || s.first("bit") != nil {
		t.names = map[string]int{}
	}
	nextPosition := 0
	for _, restriction := range s.children {
		switch restriction.keyword {
		case "range", "length":
			ok := t.allowed != nil
			if ok {
				t.allowed, ok = t.allowed.restrict(restriction.argument, t.fractionDigits)
			}
			if !ok {
				return restriction.errorf("does not fit the type %s", t.name)
			}
		case "pattern":
			t.patterns = append(slices.Clip(t.patterns), newPattern(restriction))
		case "enum", "bit":
			position, known := inherited[restriction.argument]
			if stated, err := strconv.Atoi(restriction.value("position")); err == nil {
				position = stated
			} else if !known {
				position = nextPosition
			}
			nextPosition = max(nextPosition, position+1)
			if c.enabled(restriction) && (known || inherited == nil) {
				t.names[restriction.argument] = position
			}
		}
	}
	return nil
}
