package cpspath

import (
	"slices"
	"strconv"
	"strings"
)

type test func(place) bool

// A path is compiled to tests on the one line of nodes from the root to its target.
type path struct {
	target *node
	// ofEntry are the tests that one and the same public property must pass.
	ofHandle, ofEntry []test
}

func (p *path) require(n *node, t test) {
	if n == public {
		p.ofEntry = append(p.ofEntry, t)
	} else {
		p.ofHandle = append(p.ofHandle, t)
	}
}

func (p *path) selects(h *handle) bool {
	if absent := p.target.absent; absent != nil && absent(h) || !passesAll(p.ofHandle, place{handle: h}) {
		return false
	}
	if p.target != public {
		return true
	}
	for name, value := range h.Public.All() {
		if passesAll(p.ofEntry, place{h, name, value}) {
			return true
		}
	}
	return false
}

func passesAll(tests []test, at place) bool {
	return !slices.ContainsFunc(tests, func(t test) bool { return !t(at) })
}

func allOf(tests []test) test {
	return func(at place) bool { return passesAll(tests, at) }
}

func anyOf(tests []test) test {
	return func(at place) bool { return slices.ContainsFunc(tests, func(t test) bool { return t(at) }) }
}

func equals(l leaf, wanted string) test {
	return func(at place) bool {
		text, there := l(at)
		return there && text == wanted
	}
}

func containing(l leaf, part string) test {
	return func(at place) bool {
		text, there := l(at)
		return there && strings.Contains(text, part)
	}
}

// compares fails a leaf that is not a whole number.
func compares(l leaf, operator string, number int64) test {
	below, same, above := operator[0] == '<', strings.HasSuffix(operator, "="), operator[0] == '>'
	return func(at place) bool {
		text, _ := l(at)
		// ParseInt allocates its error, and most leaves are words.
		if text == "" || text[0] > '9' {
			return false
		}
		value, err := strconv.ParseInt(text, 10, 64)
		return err == nil && (below && value < number || same && value == number || above && value > number)
	}
}
