package yang

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/netip"
	"regexp/syntax"
	"slices"
	"strings"
	"time"
	"unicode"
)

// A generator makes random data that fits a schema.
type generator struct {
	*rand.Rand
	schema *Schema
	state  bool // with state data
	// repeat is the chance that a leaf gets a value that it had before, so that trees overlap.
	repeat float64
	used   map[*schemaNode][]value
}

func newGenerator(s *Schema, seed uint64) *generator {
	return &generator{Rand: rand.New(rand.NewPCG(seed, 0)), schema: s, used: map[*schemaNode][]value{}}
}

func pick[T any](g *generator, from []T) T { return from[g.IntN(len(from))] }

func (g *generator) tree() *Tree { return &Tree{schema: g.schema, root: g.node(g.schema.root)} }

// node returns nil if it finds no value that the node needs.
func (g *generator) node(schema *schemaNode) *node {
	n := &node{schema: schema}
	if schema.isScalar() {
		if n.value = g.value(schema); n.typ == nil {
			return nil
		}
	}
	if schema.kind == anyNode {
		if n.value = (value{pick(g, []string{"x", "y"}), untyped}); schema.name != "note" {
			return nil // no oracle types the content of anydata as we do
		}
	}
	for _, i := range g.Perm(len(schema.children)) {
		child := schema.children[i]
		excluded := slices.ContainsFunc(n.children, func(other *node) bool { return child.excludes(other.schema) })
		if child.isKey || !excluded && child.kind != operationNode && (g.state || !child.state) && (g.IntN(4) > 0 || schema.module == nil) {
			n.children = append(n.children, g.group(child)...)
		}
	}
	if n.children = arrange(n.children); len(schema.keys) > 0 && n.keys() == nil {
		return nil
	}
	return n
}

func (g *generator) group(schema *schemaNode) (group []*node) {
	count, seen := 1, map[string]bool{}
	if schema.isRepeated() {
		count += g.IntN(4)
	}
	for range count {
		if n := g.node(schema); n != nil && !n.isVoid() && (n.keys() == nil || !seen[joinKeys(n.keys())]) {
			group, seen[joinKeys(n.keys())] = append(group, n), true
		}
	}
	return group
}

func (g *generator) value(leaf *schemaNode) value {
	if used := g.used[leaf]; len(used) > 1 && g.Float64() < g.repeat {
		return pick(g, used[:min(len(used), 5)])
	}
	for range 20 {
		// XML does not say which member of a union a value has, so the first that fits must have it.
		if v, err := (valueParser{schema: g.schema}).check(leaf, g.text(pick(g, leaf.types)), textForm); err == nil {
			g.used[leaf] = append(g.used[leaf], v)
			return v
		}
	}
	return value{}
}

func (g *generator) text(t *scalarType) string {
	names := slices.Sorted(maps.Keys(t.names))
	switch t.base {
	case integerType, longType, decimalType:
		span := pick(g, t.allowed)
		n := pick(g, []number{span.low, span.high})
		n.magnitude -= pick(g, []uint64{0, g.Uint64N(n.magnitude/2 + 1), n.magnitude - n.magnitude%1000})
		return string(n.appendTo(nil, t.fractionDigits))
	case booleanType:
		return pick(g, []string{"true", "false"})
	case enumerationType:
		return pick(g, append(names, ""))
	case bitsType:
		return strings.Join(slices.DeleteFunc(names, func(string) bool { return g.IntN(2) == 0 }), " ")
	case binaryType:
		return base64.StdEncoding.EncodeToString([]byte(g.words()))
	case identityrefType:
		return g.identity(t)
	case instanceType:
		return g.instance()
	case stringType:
		return g.canonicalString(t)
	}
	return ""
}

// canonicalString spells the values of RFC 6991's types as yanglint prints them.
func (g *generator) canonicalString(t *scalarType) string {
	text := g.matching(t)
	switch prefix, err := netip.ParsePrefix(text); {
	case t.isXPath:
		return cmp.Or(g.instance(), "/")
	case t.patterns != nil && strings.HasPrefix(t.patterns[0].text, `\d{4}-\d{2}-\d{2}T`):
		return time.Unix(g.Int64N(1<<31), 0).UTC().Format("2006-01-02T15:04:05+00:00")
	case t.fold == nil:
		return text
	case err == nil:
		return prefix.Masked().String()
	case len(t.patterns) > 1 && strings.Contains(text, "/"):
		return "2001:db8::/32"
	case len(t.patterns) > 1:
		return fmt.Sprintf("2001:db8::%x", 1+g.IntN(0xffff))
	}
	return t.fold(text)
}

func (g *generator) words() string {
	var text strings.Builder
	for range g.IntN(5) {
		text.WriteString(pick(g, []string{"a", "Z", "7", " ", "/", ",", "'", `"`, "<", "&", "]]>", "%", "=", `\`, "\n", "\t", "é", "名", "😀"}))
	}
	return text.String()
}

func (g *generator) identity(t *scalarType) string {
	var names []string
	for _, m := range g.schema.byName {
		for _, candidate := range m.identities {
			if candidate.derivesFrom(t.bases[0]) {
				names = append(names, candidate.qualifiedName)
			}
		}
	}
	slices.Sort(names)
	return pick(g, append(names, ""))
}

func (g *generator) instance() string {
	path := g.schema.Root()
	for len(path.node().children) > 0 && (path.IsRoot() || g.IntN(4) > 0) {
		next := step{node: pick(g, path.node().children)}
		for _, key := range next.node.keyNodes() {
			if key.types[0].base == instanceType {
				return ""
			}
			next.keys = append(next.keys, g.value(key))
		}
		if path = path.with(next); path.IsOperation() || path.isWholeList() || strings.ContainsAny(joinKeys(next.keys), `"]`) ||
			slices.ContainsFunc(next.keys, func(key value) bool { return key.typ == nil }) {
			return ""
		}
	}
	return path.InstanceIdentifier()
}

func (g *generator) matching(t *scalarType) string {
	if len(t.patterns) == 0 || t.patterns[0].compiled() == nil {
		return g.words()
	}
	parsed, err := syntax.Parse(t.patterns[0].compiled().String(), syntax.Perl)
	if err != nil {
		panic(err)
	}
	return g.spell(parsed)
}

// spell returns a text that a regular expression matches.
func (g *generator) spell(re *syntax.Regexp) string {
	parts := re.Sub
	switch re.Op {
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpCharClass:
		at := 2 * g.IntN(min(len(re.Rune)/2, 3))
		low, high := re.Rune[at], min(re.Rune[at+1], unicode.MaxASCII-1)
		if low > high {
			low, high = re.Rune[0], re.Rune[1]
		}
		return string(low + g.Int32N(high-low+1))
	case syntax.OpAlternate:
		parts = []*syntax.Regexp{pick(g, parts)}
	case syntax.OpQuest:
		parts = parts[:g.IntN(2)]
	case syntax.OpStar:
		parts = slices.Repeat(parts, g.IntN(3))
	case syntax.OpPlus:
		parts = slices.Repeat(parts, 1+g.IntN(3))
	case syntax.OpRepeat:
		parts = slices.Repeat(parts, re.Min+g.IntN(min(max(re.Max-re.Min, 0), 3)+1))
	}
	var text strings.Builder
	for _, part := range parts {
		text.WriteString(g.spell(part))
	}
	return text.String()
}
