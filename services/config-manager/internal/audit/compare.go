package audit

import (
	"encoding/json"
	"slices"
	"strings"

	"example.com/ncmp/services/config-manager/internal/document"
)

// Deviation is a leaf that is not as a rule asks.
type Deviation struct {
	Path string `json:"path"`
	// Expected and Actual are left out where the leaf should be absent, or is.
	Expected json.RawMessage `json:"expected,omitempty"`
	Actual   json.RawMessage `json:"actual,omitempty"`
	// Rule is mustHave, mustBe, mustNotHave or mustNotExist.
	Rule string `json:"rule"`
}

// Check visits the deviations in a part, which may be absent, until visit returns false.
func (p *Plan) Check(part document.Value, visit func(Deviation) bool) {
	for _, c := range p.checks {
		if run := (comparison{check: c, ignores: p.ignores, visit: visit}); c.isAbout(part.Name) {
			if run.descend(document.Path{}.Child(part.Name), part, c.path); run.stopped {
				return
			}
		}
	}
}

// A comparison is one check of one part.
type comparison struct {
	check
	ignores func(document.Path) bool
	visit   func(Deviation) bool
	stopped bool
}

func (c *comparison) report(at document.Path, rule, expected, actual string) bool {
	if !c.stopped && !c.ignores(at) {
		c.stopped = !c.visit(Deviation{at.String(), json.RawMessage(expected), json.RawMessage(actual), rule})
	}
	return !c.stopped
}

// descend follows a rule's path, whose first step is actual. A list on the way stands for each entry that its keys pick.
func (c *comparison) descend(at document.Path, actual document.Value, path []step) {
	keys, rest := path[0].keys, path[1:]
	arrive := func(at document.Path, actual document.Value) {
		if len(rest) > 0 {
			c.descend(at.Child(rest[0].member), actual.Member(rest[0].member), rest)
		} else {
			c.compare(at, c.pattern, actual)
		}
	}
	if keys == nil && (len(rest) == 0 || !actual.Node.IsList() && !actual.JSON.IsArray()) {
		arrive(at, actual)
		return
	}
	found := false
	for entry := range actual.Entries() {
		if entryKeys := entry.Keys(); picks(keys, entryKeys) {
			found = true
			arrive(at.Entry(entryKeys), entry)
		}
	}
	if namesOne := len(keys) >= max(1, len(actual.Node.Keys())) && !slices.Contains(keys, anyKey); !found && namesOne {
		arrive(at.Entry(keys), actual.Absent())
	}
}

func (c *comparison) compare(at document.Path, pattern, actual document.Value) {
	switch {
	case c.MustNotExist:
		if actual.JSON.Exists() {
			c.report(at, "mustNotExist", "", actual.JSON.Raw)
		}
	case c.MustBe != nil:
		document.Diff(at, pattern, actual, func(change document.Change) bool {
			// The resource has the keys of its own entry, so the pattern need not.
			ownKey := len(change.Path) == len(at)+1 && change.Old == "" && slices.Contains(actual.Node.Keys(), change.Path[len(at)].Name)
			return ownKey && at[len(at)-1].Keys != nil || c.report(change.Path, "mustBe", change.Old, change.New)
		})
	default:
		c.leaves(at, pattern, actual)
	}
}

// leaves judges each leaf that a pattern names.
func (c *comparison) leaves(at document.Path, pattern, actual document.Value) {
	keys := pattern.Node.Keys()
	switch {
	case pattern.JSON.IsArray() && (keys != nil || pattern.Node.IsLeafList()):
		c.entries(at, pattern, actual)
	case pattern.JSON.IsObject():
		named := false
		for member := range pattern.Members() {
			if !slices.Contains(keys, member.Name) {
				named = true
				c.leaves(at.Child(member.Name), member, actual.Member(member.Name))
			}
		}
		if !named { // so it is about the entry or container itself
			c.judge(at, pattern, actual, actual.JSON.Exists())
		}
	default:
		c.judge(at, pattern, actual, actual.JSON.Exists() && actual.Text() == pattern.Text())
	}
}

// entries holds each entry of a pattern against the one with its keys, or if it lacks some, against all that have the others.
func (c *comparison) entries(at document.Path, pattern, actual document.Value) {
	byKeys := map[string]document.Value{}
	for wanted := range pattern.Entries() {
		keys := wanted.Keys()
		if keys == nil {
			c.everyEntry(at, wanted, actual)
			continue
		}
		if len(byKeys) == 0 {
			for entry := range actual.Entries() {
				byKeys[strings.Join(entry.Keys(), "\x00")] = entry
			}
		}
		entry, found := byKeys[strings.Join(keys, "\x00")]
		if !found {
			entry = actual.Absent()
		}
		c.leaves(at.Entry(keys), wanted, entry)
	}
}

func (c *comparison) everyEntry(at document.Path, pattern, list document.Value) {
	var wanted []string
	for _, name := range pattern.Node.Keys() {
		if key := pattern.Member(name); key.JSON.Exists() {
			wanted = append(wanted, key.Text())
		} else {
			wanted = append(wanted, anyKey)
		}
	}
	for entry := range list.Entries() {
		if keys := entry.Keys(); picks(wanted, keys) {
			c.leaves(at.Entry(keys), pattern, entry)
		}
	}
}

func (c *comparison) judge(at document.Path, pattern, actual document.Value, same bool) {
	if c.MustHave != nil && !same {
		c.report(at, "mustHave", pattern.JSON.Raw, actual.JSON.Raw)
	} else if c.MustNotHave != nil && same {
		c.report(at, "mustNotHave", "", actual.JSON.Raw)
	}
}
