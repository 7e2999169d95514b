package registrypath

import (
	"slices"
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
