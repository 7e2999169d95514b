package audit

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/ncmp/internal/placeholder"
	"example.com/ncmp/pkg/yang"
	"example.com/ncmp/pkg/yang/apipath"
	"example.com/ncmp/services/config-manager/internal/document"
)

// ComparedAsJSON ends each warning.
const ComparedAsJSON = ", so it is compared as JSON"

// Plan is checks made ready for the devices with one schema, and the same values of properties.
type Plan struct {
	*Checks
	// Warnings name what no module describes, as a misspelt name would be.
	Warnings []string

	checks []check
}

// A check is a rule in the schema's own names and spellings.
type check struct {
	rule
	path []step
	// pattern is absent for mustNotExist.
	pattern document.Value
}

type step struct {
	member string
	// keys pick entries, and are nil for all of them.
	keys []string
}

// Plan fails if a rule makes no sense for such devices.
func (c *Checks) Plan(schema *yang.Schema, values placeholder.Values) (*Plan, error) {
	p := &Plan{Checks: c}
	for _, r := range c.rules {
		planned, err := p.plan(schema, r.with(values.InPath(r.Resource), values.InJSON))
		if err != nil {
			return nil, fmt.Errorf("the rule for %.200s cannot be checked: %w", r.Resource, err)
		}
		p.checks = append(p.checks, planned)
	}
	return p, nil
}

// PartsAmong names the parts that the rules are about, by the names that a device has for them. It may lack some.
func (p *Plan) PartsAmong(held []string) (names []string) {
	for _, c := range p.checks {
		name := c.path[0].member
		if at := slices.IndexFunc(held, c.isAbout); at >= 0 {
			name = held[at]
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// isAbout lets a name that no module describes leave its module out.
func (c check) isAbout(part string) bool {
	return part == c.path[0].member || document.LocalName(part) == c.path[0].member
}

func (p *Plan) plan(schema *yang.Schema, r rule) (c check, err error) {
	segments, err := apipath.Parse(r.Resource)
	if err != nil {
		return c, err
	}
	c.rule = r
	at := document.Value{Node: schema.Top()}
	for _, segment := range segments {
		name := segment.Name
		if segment.Module != "" {
			name = segment.Module + ":" + name
		}
		at = p.member(at, name)
		keys, err := spellKeys(at.Node, segment.Keys)
		if err != nil {
			return c, fmt.Errorf("%s %w", name, err)
		}
		c.path = append(c.path, step{at.Name, keys})
	}
	if r.MustNotExist {
		return c, nil
	}
	if c.pattern, err = document.Canonical(at.Name, at.Node, unwrap(r.pattern(), at.Name)); err != nil {
		return c, err
	}
	if !c.pattern.JSON.Exists() && r.MustBe == nil {
		return c, errors.New("it names no leaf")
	}
	p.warnBelow(c.pattern)
	if keys := c.path[len(c.path)-1].keys; keys != nil && c.pattern.JSON.Exists() {
		c.pattern, err = onlyEntry(c.pattern, keys)
	}
	return c, err
}

// onlyEntry takes the pattern for an entry from the list that canonical JSON has made of it.
func onlyEntry(list document.Value, keys []string) (document.Value, error) {
	entries := slices.Collect(list.Entries())
	if len(entries) != 1 {
		return list, errors.New("it is for one entry, and its data has several")
	}
	if own := entries[0].Keys(); own != nil && !picks(keys, own) {
		return list, fmt.Errorf("its data is for the entry %.200q", strings.Join(own, ","))
	}
	return entries[0], nil
}

// unwrap takes a value from the object that RESTCONF puts around it, if it has one.
func unwrap(pattern []byte, member string) []byte {
	members := slices.Collect(document.Value{JSON: gjson.ParseBytes(pattern)}.Members())
	if len(members) == 1 && document.LocalName(members[0].Name) == document.LocalName(member) {
		return []byte(members[0].JSON.Raw)
	}
	return pattern
}

func spellKeys(list yang.Node, written []string) ([]string, error) {
	leaves := []yang.Node{list}
	if !list.IsLeafList() {
		leaves = nil
		for _, name := range list.Keys() {
			leaves = append(leaves, list.Child(name))
		}
	}
	if len(written) > len(leaves) {
		return nil, fmt.Errorf("has %d keys in the device's modules, not %d", len(leaves), len(written))
	}
	keys := slices.Clone(written)
	for i, key := range keys {
		if key != anyKey {
			keys[i] = document.Value{JSON: gjson.ParseBytes(leaves[i].AppendValue(nil, key, true))}.Text()
		}
	}
	return keys, nil
}

func (p *Plan) member(parent document.Value, name string) document.Value {
	member := parent.Absent().Member(name)
	if warning := fmt.Sprintf("no module describes %.100q"+ComparedAsJSON, name); parent.Node.Known() && !member.Node.Known() && !slices.Contains(p.Warnings, warning) {
		p.Warnings = append(p.Warnings, warning)
	}
	return member
}

func (p *Plan) warnBelow(pattern document.Value) {
	for member := range pattern.Members() {
		if !member.Node.Known() {
			p.member(pattern, member.Name)
		}
		p.warnBelow(member)
	}
	for entry := range pattern.Entries() {
		p.warnBelow(entry)
	}
}
