package datapath

import (
	"cmp"
	"slices"
)

// Index is a trie of filters, each with a value. Matching walks down it, and so
// does not look at the filters that name other nodes or entries. The zero value is empty.
type Index[T comparable] struct {
	root node[T]
}

type node[T comparable] struct {
	children map[string]*list[T]
	// deep is the child for AnyDepth, if any.
	deep *node[T]
	// The values of the filters that end here, and of those that go on from here.
	here, below []T
}

// A list is the steps with one name. Each entry is found by one of its keys' values.
type list[T comparable] struct {
	// byValue has the steps without a key under Any.
	byValue  map[string][]*entry[T]
	mostKeys int
}

type entry[T comparable] struct {
	keys []Key
	node[T]
}

// Add stores a filter.
func (x *Index[T]) Add(filter Filter, value T) {
	for _, path := range filter {
		n := &x.root
		for _, s := range path {
			if n.below = appendOnce(n.below, value); s.Name == AnyDepth {
				n.deep = cmp.Or(n.deep, &node[T]{})
				n = n.deep
			} else {
				n = n.child(s)
			}
		}
		n.here = appendOnce(n.here, value)
	}
}

// appendOnce relies on a value's filters being added together.
func appendOnce[T comparable](values []T, value T) []T {
	if len(values) > 0 && values[len(values)-1] == value {
		return values
	}
	return append(values, value)
}

func (n *node[T]) child(s Step) *node[T] {
	if n.children == nil {
		n.children = map[string]*list[T]{}
	}
	l := n.children[s.Name]
	if l == nil {
		l = &list[T]{byValue: map[string][]*entry[T]{}}
		n.children[s.Name] = l
	}
	// The rarest value keeps one that many filters share from being searched through.
	rarest := Any
	for _, key := range s.Keys {
		if key.Value != Any && (rarest == Any || len(l.byValue[key.Value]) < len(l.byValue[rarest])) {
			rarest = key.Value
		}
	}
	at := slices.IndexFunc(l.byValue[rarest], func(e *entry[T]) bool { return slices.Equal(e.keys, s.Keys) })
	if at < 0 {
		at, l.mostKeys = len(l.byValue[rarest]), max(l.mostKeys, len(s.Keys))
		l.byValue[rarest] = append(l.byValue[rarest], &entry[T]{keys: s.Keys})
	}
	return &l.byValue[rarest][at].node
}

// Match appends the values of the filters that match target, some of them twice. See Filter.Matches.
func (x *Index[T]) Match(to []T, target Path) []T {
	var room [3][8]*node[T]
	// reached are the nodes that the steps so far lead to. An AnyDepth that was passed stays in roaming.
	reached, next, roaming := append(room[0][:0], &x.root), room[1][:0], room[2][:0]
	for _, s := range target {
		for _, at := range reached {
			to = append(to, at.here...)
			if at.deep != nil && !slices.Contains(roaming, at.deep) {
				roaming = append(roaming, at.deep)
			}
		}
		for _, at := range append(reached, roaming...) {
			if next = at.children[s.Name].follow(next, s.Keys); s.Name != Any {
				next = at.children[Any].follow(next, s.Keys)
			}
		}
		reached, next = next, reached[:0]
	}
	for _, at := range reached {
		to = append(append(to, at.here...), at.below...)
	}
	return to
}

// follow appends the nodes that a target's keys lead to.
func (l *list[T]) follow(to []*node[T], keys []Key) []*node[T] {
	if l == nil {
		return to
	}
	visit := func(entries []*entry[T]) {
		for _, e := range entries {
			if keysAgree(e.keys, keys) {
				to = append(to, &e.node)
			}
		}
	}
	if len(keys) < l.mostKeys || len(keys) > maxIndexedKeys || slices.ContainsFunc(keys, func(k Key) bool { return k.Value == Any }) {
		for _, entries := range l.byValue {
			visit(entries)
		}
		return to
	}
	visit(l.byValue[Any])
	for i, key := range keys {
		if !slices.ContainsFunc(keys[:i], func(earlier Key) bool { return earlier.Value == key.Value }) {
			visit(l.byValue[key.Value])
		}
	}
	return to
}

// maxIndexedKeys is more than any list has. It keeps the search for repeated values short.
const maxIndexedKeys = 16
