package yang

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

// A value is the content of a leaf. Its text is canonical, and names modules as JSON does.
type value struct {
	text string
	typ  *scalarType // for a union, the member that matched
}

// folded returns a text that equal values share.
func (v value) folded() string {
	if v.typ != nil && v.typ.fold != nil {
		return v.typ.fold(v.text)
	}
	return v.text
}

// A form is how a value was written. JSON's forms select among the members of a union.
type form uint8

const (
	textForm form = iota // in XML or in a path
	stringForm
	numberForm
	booleanForm
	emptyForm
)

var formNames = [...]string{stringForm: "a string", numberForm: "a number", booleanForm: "true or false", emptyForm: "[null]"}

func (t *scalarType) jsonForm() form {
	switch t.base {
	case integerType:
		return numberForm
	case booleanType:
		return booleanForm
	case emptyType:
		return emptyForm
	}
	return stringForm
}

func (t *scalarType) isNumeric() bool {
	return t.base == integerType || t.base == longType || t.base == decimalType
}

func (t *scalarType) tolerates(written form) bool {
	return t.isNumeric() && (written == stringForm || written == numberForm) || t.base == booleanType && written == stringForm
}

// A valueParser reads the values of one document or path.
type valueParser struct {
	schema *Schema
	// namespace resolves XML prefixes. If it is nil, prefixes are module names, as in JSON.
	namespace func(prefix string) string
	nesting   int // of instance-identifiers in the keys of instance-identifiers
}

// module resolves the prefix of a name or value. Without one, it is the default namespace or local.
func (p valueParser) module(prefix string, local *module) *module {
	if p.namespace == nil {
		if prefix == "" {
			return local
		}
		return p.schema.byName[prefix]
	}
	if namespace := p.namespace(prefix); local != nil && (namespace == local.namespace || namespace == "" && prefix == "") {
		return local
	} else if namespace != "" {
		return p.schema.byNamespace[namespace]
	}
	// Some devices use a module's own prefix, or its name, without declaring it.
	if local != nil && local.prefix == prefix {
		return local
	}
	return cmp.Or(p.schema.byPrefix[prefix], p.schema.byName[prefix])
}

// check reads a value that must satisfy its type. With an error, it returns the text untyped.
func (p valueParser) check(leaf *schemaNode, text string, written form) (value, error) {
	var reasons []string
	// A number or a boolean may be quoted or not, but in a union a member that RFC 7951 writes that way comes first.
	for _, exact := range [...]bool{true, false} {
		for _, t := range leaf.types {
			if exact != (written == textForm || written == t.jsonForm() || t.base == unknownType) {
				continue
			}
			if !exact && !t.tolerates(written) {
				reasons = append(reasons, fmt.Sprintf("is %s, but the type %s takes %s", formNames[written], t.name, formNames[t.jsonForm()]))
				continue
			}
			canonical, err := p.canonical(t, leaf, text)
			if err == nil {
				err = p.satisfies(t, canonical)
			}
			if err == nil {
				return value{canonical, t}, nil
			}
			reasons = append(reasons, err.Error())
		}
	}
	return value{text, untyped}, fmt.Errorf("%.100q %s", text, strings.Join(slices.Compact(reasons), ", and "))
}

// accept reads a value that a device holds. It takes one outside its type as well as it can.
func (p valueParser) accept(leaf *schemaNode, text string, written form) value {
	if len(leaf.types) > 1 {
		for _, t := range leaf.types {
			if written != textForm && written != t.jsonForm() {
				continue
			}
			if canonical, err := p.canonical(t, leaf, text); err == nil && p.violation(t, canonical) == nil {
				return value{canonical, t}
			}
		}
	}
	for _, t := range leaf.types {
		if canonical, err := p.canonical(t, leaf, text); err == nil {
			return value{canonical, t}
		}
	}
	return value{text, untyped}
}

func trimSpace(text string) string {
	if text != "" && text[0] > ' ' && text[len(text)-1] > ' ' {
		return text
	}
	return strings.Trim(text, " \t\r\n")
}

var (
	errNotInteger  = errors.New("is not an integer of at most 64 bits")
	errNotBoolean  = errors.New("is neither true nor false")
	errNotEmpty    = errors.New("is not empty")
	errNotBase64   = errors.New("is not base64")
	errNotIdentity = errors.New("is not of the form module:identity, with a module of the device")
)

// canonical checks the syntax of a value, and returns its canonical form.
func (p valueParser) canonical(t *scalarType, leaf *schemaNode, text string) (string, error) {
	if t.isXPath {
		return p.canonicalXPath(text), nil
	}
	if t.base == stringType || t.base == unknownType {
		return text, nil
	}
	text = trimSpace(text)
	switch t.base {
	case integerType, longType, decimalType:
		return t.canonicalNumber(text)
	case booleanType:
		if text != "true" && text != "false" {
			return "", errNotBoolean
		}
	case emptyType:
		if text != "" {
			return "", errNotEmpty
		}
	case bitsType:
		names := strings.Fields(text)
		slices.SortFunc(names, func(a, b string) int { return cmp.Or(cmp.Compare(t.names[a], t.names[b]), cmp.Compare(a, b)) })
		return strings.Join(slices.Compact(names), " "), nil
	case binaryType:
		decoded, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), ""))
		if err != nil {
			return "", errNotBase64
		}
		return base64.StdEncoding.EncodeToString(decoded), nil
	case identityrefType:
		prefix, name := splitPrefix(text)
		in := p.module(prefix, leaf.module)
		if in == nil || name == "" {
			return "", errNotIdentity
		}
		if known := in.identities[name]; known != nil {
			return known.qualifiedName, nil
		}
		return in.name + ":" + name, nil
	case instanceType:
		return p.canonicalInstance(text)
	}
	return text, nil
}

func (t *scalarType) canonicalNumber(text string) (string, error) {
	n, ok := parseNumber(text, t.fractionDigits)
	if !ok && t.base == decimalType {
		return "", fmt.Errorf("is not a decimal64 with at most %d fraction digits", t.fractionDigits)
	} else if !ok {
		return "", errNotInteger
	}
	var buffer [48]byte
	if canonical := n.appendTo(buffer[:0], t.fractionDigits); string(canonical) != text {
		return string(canonical), nil
	}
	return text, nil
}

// satisfies checks a canonical value against the restrictions of its type.
func (p valueParser) satisfies(t *scalarType, text string) error {
	if err := checkCharacters(text); err != nil {
		return err
	}
	if describe := p.violation(t, text); describe != nil {
		return errors.New(describe(t))
	}
	return nil
}

// violation returns nil, or a way to describe the restriction that a canonical value breaks.
// Reading a union tries its members in turn, and has no use for the descriptions.
func (p valueParser) violation(t *scalarType, text string) (describe func(*scalarType) string) {
	switch t.base {
	case integerType, longType, decimalType:
		if n, _ := parseNumber(text, t.fractionDigits); !t.allowed.contain(n) {
			return (*scalarType).describeRange
		}
	case binaryType:
		if length := len(strings.TrimRight(text, "=")) * 6 / 8; !t.allowed.contain(number{magnitude: uint64(length)}) {
			return (*scalarType).describeLength
		}
	case stringType:
		if !t.allowed.contain(number{magnitude: uint64(utf8.RuneCountInString(text))}) {
			return (*scalarType).describeLength
		}
		for _, pattern := range t.patterns {
			if !pattern.allows(text) {
				return pattern.describe
			}
		}
	case enumerationType:
		if _, known := t.names[text]; !known {
			return (*scalarType).describeNames
		}
	case bitsType:
		for name := range strings.FieldsSeq(text) {
			if _, known := t.names[name]; !known {
				return (*scalarType).describeNames
			}
		}
	case identityrefType:
		moduleName, name := splitPrefix(text)
		found := p.schema.byName[moduleName].identities[name]
		if found == nil || found.disabled || slices.ContainsFunc(t.bases, func(base *identity) bool { return !found.derivesFrom(base) }) {
			return (*scalarType).describeBases
		}
	case instanceType:
		if !p.namesNode(text) {
			return func(*scalarType) string { return "names no node of the schema" }
		}
	}
	return nil
}

func (t *scalarType) describeRange() string {
	return "is outside the range " + t.allowed.format(t.fractionDigits)
}

func (t *scalarType) describeLength() string { return "has a length outside " + t.allowed.format(0) }

func (t *scalarType) describeNames() string {
	return fmt.Sprintf("is not among %.500s", strings.Join(slices.Sorted(maps.Keys(t.names)), ", "))
}

func (t *scalarType) describeBases() string {
	names := make([]string, len(t.bases))
	for i, base := range t.bases {
		names[i] = base.qualifiedName
	}
	return "is not a module:identity derived from " + strings.Join(names, " and ")
}

func (p *pattern) describe(*scalarType) string {
	if p.inverted {
		return "matches the forbidden pattern " + p.text
	}
	return "does not match the pattern " + p.text
}

// checkCharacters refuses text that XML cannot carry.
func checkCharacters(text string) error {
	if !utf8.ValidString(text) {
		return errors.New("is not UTF-8")
	}
	for _, c := range text {
		if c < ' ' && c != '\t' && c != '\n' && c != '\r' || c == 0xFFFE || c == 0xFFFF {
			return fmt.Errorf("has the character %U, which XML cannot carry", c)
		}
	}
	return nil
}
