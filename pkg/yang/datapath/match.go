package datapath

import "slices"

// Matches tells whether a change of target can change what the filter names: the
// target is at, below or above one of its paths. Modules are not compared.
func (f Filter) Matches(target Path) bool {
	var index Index[struct{}]
	index.Add(f, struct{}{})
	return len(index.Match(nil, target)) > 0
}

// WithListKeys returns the filter with both the name and the position of each key, as far
// as listKeys, which has the keys of lists by their names, can tell them.
func (f Filter) WithListKeys(listKeys map[string][]string) Filter {
	complete := make(Filter, len(f))
	for i, path := range f {
		complete[i] = slices.Clone(path)
		for j, step := range path {
			names, keys := listKeys[step.Name], slices.Clone(step.Keys)
			for k, key := range keys {
				if key.Name != "" {
					keys[k].Position = 1 + slices.Index(names, key.Name)
				} else if key.Position <= len(names) {
					keys[k].Name = names[key.Position-1]
				}
			}
			complete[i][j].Keys = keys
		}
	}
	return complete
}

// HasKeys tells whether any step picks entries of a list.
func (f Filter) HasKeys() bool {
	return slices.ContainsFunc(f, func(path Path) bool {
		return slices.ContainsFunc(path, func(s Step) bool { return len(s.Keys) > 0 })
	})
}

// CutPrefix returns the path without the steps of prefix, if it starts with just those.
func (p Path) CutPrefix(prefix Path) (rest Path, found bool) {
	same := func(a, b Step) bool {
		return a.Name == b.Name && slices.EqualFunc(a.Keys, b.Keys, func(a, b Key) bool { return a.Value == b.Value })
	}
	if len(p) < len(prefix) || !slices.EqualFunc(p[:len(prefix)], prefix, same) {
		return p, false
	}
	return p[len(prefix):], true
}

// keysAgree tells whether the entries that a target's keys pick can include one that is wanted.
func keysAgree(wanted, target []Key) bool {
	return !slices.ContainsFunc(wanted, func(key Key) bool { return !key.agrees(wanted, target) })
}

func (k Key) agrees(siblings, target []Key) bool {
	if k.Value == Any || len(target) == 0 {
		return true
	}
	if at := slices.IndexFunc(target, k.isSameKey); at >= 0 {
		return target[at].Value == k.Value || target[at].Value == Any
	}
	// A target that gives only some of the other keys is all entries that have those.
	if !slices.ContainsFunc(target, func(given Key) bool { return !slices.ContainsFunc(siblings, given.isSameKey) }) {
		return true
	}
	// Nothing tells which of the target's keys this is.
	return slices.ContainsFunc(target, func(given Key) bool { return given.Value == k.Value || given.Value == Any })
}

func (k Key) isSameKey(other Key) bool {
	return k.Name != "" && k.Name == other.Name || k.Position != 0 && k.Position == other.Position
}
