package document

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"example.com/ncmp/pkg/yang"
)

// maxDepth bounds the cost of a walk, which passes over each byte once for each level above it.
const maxDepth = 64

// Split turns a device's answer to a read of the root into its parts, sorted by name. The answer must not change afterwards.
func Split(schema *yang.Schema, answer []byte) ([]Part, error) {
	if len(bytes.TrimSpace(answer)) == 0 {
		return nil, nil
	}
	root, err := parse(answer)
	if err != nil {
		return nil, err
	}
	if !root.IsObject() {
		return nil, errors.New("it is not a JSON object")
	}
	top := Value{Node: schema.Top(), JSON: root}
	if wrapped := top.find(func(name string) bool { return name == "ietf-restconf:data" }); wrapped.IsObject() {
		top.JSON = wrapped
	}
	w := writer{out: make([]byte, 0, len(answer))}
	var parts []Part
	for _, member := range w.sorted(top, nil) {
		if w.out = w.out[:0]; w.value(member) {
			parts = append(parts, Part{member.Name, string(w.out)})
		}
	}
	return parts, w.err
}

// Canonical reads the JSON of one node, or of a list's entries. The result is absent if that means nothing.
func Canonical(name string, node yang.Node, json []byte) (Value, error) {
	parsed, err := parse(json)
	var w writer
	if err != nil || !w.value(Value{name, node, parsed}) {
		return Value{Name: name, Node: node}, cmp.Or(err, w.err)
	}
	return Value{name, node, gjson.Parse(string(w.out))}, w.err
}

func parse(json []byte) (gjson.Result, error) {
	// gjson's own check would recurse without a limit.
	if !jsontext.Value(json).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) {
		return gjson.Result{}, errors.New("it is not JSON")
	}
	json = bytes.TrimSpace(json)
	return gjson.Parse(unsafe.String(unsafe.SliceData(json), len(json))), nil
}

// A writer keeps its first error.
type writer struct {
	out   []byte
	depth int
	// members is a stack of those of the open objects.
	members []Value
	err     error
}

// value reports false if what it wrote means nothing, and should be dropped.
func (w *writer) value(v Value) (meaningful bool) {
	if w.depth++; w.depth > maxDepth {
		w.err = cmp.Or(w.err, fmt.Errorf("it is nested more than %d levels deep", maxDepth))
	}
	defer func() { w.depth-- }()
	switch isArray, isObject := v.JSON.IsArray(), v.JSON.IsObject(); {
	case w.err != nil:
		return false
	case isArray, isObject && v.Node.IsList(), !isObject && v.Node.IsLeafList():
		return w.array(v)
	case isObject:
		return w.object(v, nil) || !v.Node.IsContainer() || v.Node.HasPresence()
	}
	w.scalar(v)
	return true
}

func (w *writer) scalar(v Value) {
	if v.JSON.Type == gjson.Null {
		w.out = append(w.out, "null"...)
	} else {
		w.out = v.Node.AppendValue(w.out, v.Text(), v.JSON.Type == gjson.String)
	}
}

// sorted pushes an object's members on the stack, and returns them.
func (w *writer) sorted(object Value, keys []string) []Value {
	first := len(w.members)
	for member := range object.Members() {
		if member.Node.Known() {
			member.Name = member.Node.Member(object.Node)
		} else {
			member.Name = string([]rune(member.Name)) // as it will be written, in valid UTF-8
		}
		w.members = append(w.members, member)
	}
	members := w.members[first:]
	slices.SortFunc(members, func(a, b Value) int {
		// As unsigned, the -1 of a member that is no key sorts last.
		return cmp.Or(cmp.Compare(uint(slices.Index(keys, a.Name)), uint(slices.Index(keys, b.Name))), cmp.Compare(a.Name, b.Name))
	})
	for i := 1; i < len(members); i++ {
		if members[i].Name == members[i-1].Name {
			w.err = cmp.Or(w.err, fmt.Errorf("it has the member %.100q twice", members[i].Name))
		}
	}
	return members
}

func (w *writer) object(v Value, keys []string) (hasMembers bool) {
	defer func(stack int) { w.members = w.members[:stack] }(len(w.members))
	w.out = append(w.out, '{')
	for _, member := range w.sorted(v, keys) {
		before := len(w.out)
		if hasMembers {
			w.out = append(w.out, ',')
		}
		w.out = append(AppendString(w.out, member.Name), ':')
		if w.value(member) {
			hasMembers = true
		} else {
			w.out = w.out[:before]
		}
	}
	w.out = append(w.out, '}')
	return hasMembers
}

// A span is the place of an entry in a writer's output.
type span struct{ start, end int }

// array takes a single value for a list with one entry.
func (w *writer) array(v Value) (meaningful bool) {
	entries := v.Entries()
	if !v.JSON.IsArray() {
		entries = slices.Values([]Value{v})
	}
	keys := v.Node.Keys()
	w.out = append(w.out, '[')
	var spans []span
	for entry := range entries {
		if len(spans) > 0 {
			w.out = append(w.out, ',')
		}
		start := len(w.out)
		switch {
		case v.Node.IsList() && entry.JSON.IsObject():
			w.object(entry, keys)
		case v.Node.IsLeafList() && entry.JSON.Type != gjson.JSON:
			w.scalar(entry)
		default:
			w.value(Value{JSON: entry.JSON})
		}
		spans = append(spans, span{start, len(w.out)})
	}
	if (keys != nil || v.Node.IsLeafList()) && !v.Node.IsUserOrdered() {
		w.sort(spans)
	}
	w.out = append(w.out, ']')
	return len(spans) > 0 || !v.Node.IsList() && !v.Node.IsLeafList()
}

// sort orders the entries that end the output. They start with their keys.
func (w *writer) sort(spans []span) {
	byText := func(a, b span) int { return compareNaturally(w.out[a.start:a.end], w.out[b.start:b.end]) }
	if slices.IsSortedFunc(spans, byText) {
		return
	}
	start := spans[0].start
	slices.SortFunc(spans, byText)
	sorted := make([]byte, 0, len(w.out)-start+1)
	for _, entry := range spans {
		sorted = append(append(sorted, w.out[entry.start:entry.end]...), ',')
	}
	copy(w.out[start:], sorted)
}

// compareNaturally puts eth2 before eth10: of two runs of digits, the shorter comes first.
func compareNaturally(a, b []byte) int {
	same := 0
	for same < len(a) && same < len(b) && a[same] == b[same] {
		same++
	}
	digitsA, digitsB := leadingDigits(a[same:]), leadingDigits(b[same:])
	if inNumber := same > 0 && leadingDigits(a[same-1:same]) > 0; digitsA != digitsB && (inNumber || digitsA > 0 && digitsB > 0) {
		return cmp.Compare(digitsA, digitsB)
	}
	return bytes.Compare(a[same:], b[same:])
}

func leadingDigits(text []byte) (n int) {
	for n < len(text) && '0' <= text[n] && text[n] <= '9' {
		n++
	}
	return n
}

// AppendString appends text as a JSON string. Bytes that are not UTF-8 become U+FFFD.
func AppendString(out []byte, text string) []byte {
	out, _ = jsontext.AppendQuote(out, text)
	return out
}
