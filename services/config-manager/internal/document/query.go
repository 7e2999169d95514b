package document

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/ncmp/internal/cpspath"
	"example.com/ncmp/pkg/yang"
)

// Query evaluates a cps-path. A name in it may have its module's name or prefix. A Query is for one goroutine.
type Query struct {
	path *cpspath.Path
	// toLeaves lets the last step name a leaf, which then counts as /@leaf would.
	toLeaves bool
	// first is how the name of the first step ends in JSON.
	first string
	// spellings holds the path's texts as values of the leaves that they have met.
	spellings map[spelling]string

	trail []frame
	visit func(Match) bool
}

type spelling struct {
	leaf yang.Node
	text string
}

// A frame is a container or entry on the way from the top to the one at hand.
type frame struct {
	Value
	// position counts an array's entries from 1, and is 0 for a container.
	position int
	// wanted says that the path's ancestors name it, and that it has not been visited yet.
	wanted bool
}

// Match is a container or an entry. It is valid during its visit only.
type Match struct {
	Value
	// Leaf is the one that the path names, if it names one.
	Leaf  string
	trail []frame
}

// NewQuery returns a Query. With toLeaves, the path's last step may name a leaf, which in ONAP matches nothing.
func NewQuery(path *cpspath.Path, toLeaves bool) *Query {
	return &Query{path: path, toLeaves: toLeaves, first: LocalName(path.Steps[0].Name.Text) + `":`, spellings: map[spelling]string{}}
}

// Reaches tells whether a part of this name can hold a match.
func (q *Query) Reaches(part string) bool {
	return q.path.Anywhere || LocalName(part) == LocalName(q.path.Steps[0].Name.Text)
}

// Each visits the matches in a part, until visit returns false. It then does too.
func (q *Query) Each(part Value, visit func(Match) bool) bool {
	q.trail, q.visit = q.trail[:0], visit
	return q.member(part, nil, nil)
}

// member walks a container, or a list's entries. steps and ancestors are the indexes of those that could match it, beside the first.
func (q *Query) member(v Value, steps, ancestors []int) bool {
	mayStart := q.path.Anywhere || len(q.trail) == 0
	if v.isLeaf() {
		return !q.toLeaves || !q.endsAt(v, steps, mayStart) || q.found(LocalName(v.Name))
	}
	if len(steps) == 0 && (!mayStart || !isNamed(v, q.path.Steps[0].Name) && !strings.Contains(v.JSON.Raw, q.first)) {
		return true
	}
	if v.JSON.IsObject() {
		return q.node(frame{Value: v}, steps, ancestors, mayStart)
	}
	position := 0
	for entry := range v.Entries() {
		if position++; entry.JSON.IsObject() && !q.node(frame{Value: entry, position: position}, steps, ancestors, mayStart) {
			return false
		}
	}
	return true
}

// endsAt tells whether the path's last step names a leaf.
func (q *Query) endsAt(leaf Value, steps []int, mayStart bool) bool {
	last := len(q.path.Steps) - 1
	step := q.path.Steps[last]
	return (last == 0 && mayStart || slices.Contains(steps, last)) && len(q.trail) > 0 && step.Conditions == nil && isNamed(leaf, step.Name)
}

func (q *Query) node(f frame, steps, ancestors []int, mayStart bool) bool {
	steps, matched := q.advance(q.path.Steps, steps, mayStart, f.Value)
	if q.path.Ancestors != nil {
		ancestors, f.wanted = q.advance(q.path.Ancestors, ancestors, true, f.Value)
	}
	q.trail = append(q.trail, f)
	defer func() { q.trail = q.trail[:len(q.trail)-1] }()
	if matched && !q.found("") {
		return false
	}
	if len(steps) == 0 && (!q.path.Anywhere || !strings.Contains(f.JSON.Raw, q.first)) {
		return true
	}
	for member := range f.Members() {
		if !q.member(member, steps, ancestors) {
			return false
		}
	}
	return true
}

// advance tries some steps on a node. It returns those that its children could match, and whether it matched the last.
func (q *Query) advance(all []cpspath.Step, steps []int, mayStart bool, v Value) (next []int, complete bool) {
	try := func(i int) {
		if !q.matches(all[i], v) {
			return
		}
		if i == len(all)-1 {
			complete = true
		} else {
			next = append(next, i+1)
		}
	}
	if mayStart {
		try(0)
	}
	for _, i := range steps {
		try(i)
	}
	return next, complete
}

// found visits what the path selects, given that its steps match the last frame, or a leaf of it.
func (q *Query) found(leaf string) bool {
	if q.path.Ancestors == nil {
		return q.selects(q.trail, leaf)
	}
	above := len(q.trail)
	if leaf == "" {
		above--
	}
	for i := range above {
		if q.trail[i].wanted {
			if q.trail[i].wanted = false; !q.selects(q.trail[:i+1], "") {
				return false
			}
		}
	}
	return true
}

func (q *Query) selects(trail []frame, leaf string) bool {
	m := Match{trail[len(trail)-1].Value, cmp.Or(LocalName(q.path.Attribute.Text), leaf), trail}
	return m.Leaf != "" && !m.Leaves(m.Leaf).Exists() || q.visit(m)
}

// Leaves returns the value of the leaf or leaf-list with a local name.
func (v Value) Leaves(name string) gjson.Result {
	if found := (Value{JSON: v.find(func(member string) bool { return LocalName(member) == name })}); found.isLeaf() {
		return found.JSON
	}
	return gjson.Result{}
}

func isNamed(v Value, name cpspath.Name) bool {
	qualifier, local, qualified := strings.Cut(name.Text, ":")
	if !qualified {
		return LocalName(v.Name) == name.Text
	}
	if LocalName(v.Name) != local || !v.Node.Known() {
		return v.Name == name.Text || v.Name == local
	}
	module, prefix := v.Node.Module()
	return qualifier == module || qualifier == prefix
}

func (q *Query) matches(step cpspath.Step, v Value) bool {
	if !isNamed(v, step.Name) {
		return false
	}
	for _, condition := range step.Conditions {
		if !condition.Holds(func(c *cpspath.Comparison) bool { return q.holds(c, v) }) {
			return false
		}
	}
	return true
}

// holds for a leaf-list if it does for any of its values.
func (q *Query) holds(c *cpspath.Comparison, v Value) (holds bool) {
	name := LocalName(c.Leaf.Text)
	test := func(_, value gjson.Result) bool {
		switch actual := text(value); {
		case c.Holds(actual):
			holds = true
		case c.Numeric && (len(actual) > 18 || strings.Contains(actual, ".")): // a uint64 or a decimal64
			number, err := strconv.ParseFloat(actual, 64)
			holds = err == nil && c.Accepts(cmp.Compare(number, float64(c.Number)))
		case !c.Numeric && c.Operator == "=":
			holds = actual == q.spelled(v.Node.Child(name), c.Text)
		}
		return !holds
	}
	if leaves := v.Leaves(name); leaves.Exists() {
		leaves.ForEach(test)
	}
	return holds
}

// spelled gives a text the spelling that a leaf has for it, as with a MAC address in capitals.
func (q *Query) spelled(leaf yang.Node, written string) string {
	key := spelling{leaf, written}
	canonical, known := q.spellings[key]
	if !known {
		canonical = text(gjson.ParseBytes(leaf.AppendValue(nil, written, true)))
		q.spellings[key] = canonical
	}
	return canonical
}

// XPath is the match's place as ONAP writes it, without modules.
func (m Match) XPath() string {
	var xpath []byte
	for _, f := range m.trail {
		xpath = f.appendStep(xpath)
	}
	return string(xpath)
}

// IsEntry tells an entry of a list from a container.
func (m Match) IsEntry() bool {
	return m.trail[len(m.trail)-1].position > 0
}

// appendStep names an entry without keys by its position.
func (f frame) appendStep(xpath []byte) []byte {
	xpath = append(append(xpath, '/'), LocalName(f.Name)...)
	if f.position == 0 {
		return xpath
	}
	keys := f.Keys()
	if keys == nil {
		return append(strconv.AppendInt(append(xpath, '['), int64(f.position), 10), ']')
	}
	separator := "[@"
	for i, name := range f.Node.Keys() {
		xpath = append(append(append(xpath, separator...), name...), "='"...)
		xpath, separator = append(append(xpath, strings.ReplaceAll(keys[i], "'", "''")...), '\''), " and @"
	}
	return append(xpath, ']')
}
