package yang

import (
	"cmp"
	"encoding/json"
	"slices"
)

// entries compares the entries of a list or leaf-list by their keys.
func (d *differ) entries(parent Path, from, to []*node, withEdits bool) {
	origins, kept := match(from, to)
	for i, entry := range from {
		if !kept[i] {
			d.node(parent, entry, nil, withEdits && entry.keys() != nil)
		}
	}
	var stays []bool // nil if the entries need no placing
	if len(to) > 0 && to[0].schema.userOrdered && !slices.IsSorted(origins) {
		stays = longestAscending(origins, len(from))
		whole := parent.with(step{node: to[0].schema})
		d.Changes = append(d.Changes, Change{Path: whole, Old: entryPaths(parent, from), New: entryPaths(parent, to), Order: true})
	}
	for i, entry := range to {
		withEdits, isNew := withEdits && entry.keys() != nil, origins[i] == len(from)
		if isNew {
			d.node(parent, nil, entry, withEdits)
		} else {
			d.node(parent, from[origins[i]], entry, withEdits)
		}
		if !withEdits || stays == nil || stays[i] {
			continue
		}
		if isNew {
			d.Edits[len(d.Edits)-1].Operation = Insert
		} else {
			d.Edits = append(d.Edits, Edit{Operation: Move, Path: parent.child(entry)})
		}
		placed := &d.Edits[len(d.Edits)-1]
		if placed.Where = First; i > 0 {
			placed.Where, placed.Point = After, parent.child(to[i-1])
		}
	}
}

// match returns the index in from of each entry of to, or len(from) for a new one; and for each
// entry of from whether it is kept.
func match(from, to []*node) (origins []int, kept []bool) {
	// An entry that lacks a key, as a faulty device may give it, is known by its whole content.
	identify := func(entry *node) string {
		if keys := entry.keys(); keys != nil {
			return joinKeys(keys)
		}
		return fingerprint([]*node{entry})
	}
	unmatched := make(map[string][]int, len(from))
	for i, entry := range from {
		key := identify(entry)
		unmatched[key] = append(unmatched[key], i)
	}
	origins, kept = make([]int, len(to)), make([]bool, len(from))
	for i, entry := range to {
		key := identify(entry)
		if origins[i] = len(from); len(unmatched[key]) > 0 {
			origins[i], unmatched[key] = unmatched[key][0], unmatched[key][1:]
			kept[origins[i]] = true
		}
	}
	return origins, kept
}

// longestAscending marks a longest ascending subsequence of the origins below limit. Those entries
// can stay where they are, so that the fewest move.
func longestAscending(origins []int, limit int) []bool {
	var ends []int // for each length, where the subsequence of that length with the least end ends
	previous := make([]int, len(origins))
	for i, origin := range origins {
		if origin == limit {
			continue
		}
		length, _ := slices.BinarySearchFunc(ends, origin, func(end, origin int) int { return cmp.Compare(origins[end], origin) })
		if previous[i] = -1; length > 0 {
			previous[i] = ends[length-1]
		}
		if length == len(ends) {
			ends = append(ends, i)
		}
		ends[length] = i
	}
	marked := make([]bool, len(origins))
	if len(ends) > 0 {
		for i := ends[len(ends)-1]; i >= 0; i = previous[i] {
			marked[i] = true
		}
	}
	return marked
}

func entryPaths(parent Path, entries []*node) json.RawMessage {
	out := []byte("[")
	for i, entry := range entries {
		if i > 0 {
			out = append(out, ',')
		}
		out = appendString(out, parent.child(entry).String())
	}
	return append(out, ']')
}
