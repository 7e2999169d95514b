package change

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/ncmp/pkg/yang"
)

// Record is all that an undo needs. It is stored before the device is written, and its tags are a storage format.
type Record []Part

// Part is one scope of a Record. Its states are answers to a read, or "" for none.
type Part struct {
	Scope  string `json:"scope"`
	Before string `json:"before"`
	Wanted string `json:"wanted"`
	// Seen are other states that the change itself has led to, as when a device adds defaults.
	Seen []string `json:"seen,omitempty"`
	// Mixed names a leaf that somebody else changed between two attempts, so that Wanted holds their change too.
	Mixed string `json:"mixed,omitempty"`
}

// Reads are those that the other methods need.
func (r Record) Reads() (reads []Read) {
	for _, part := range r {
		reads = append(reads, readOf(part.Scope))
	}
	return reads
}

// An openPart is a Part beside what the device holds now.
type openPart struct {
	*Part
	scope                   yang.Path
	before, wanted, current *yang.Tree
}

func (p *Part) open(schema *yang.Schema, answer string) (o openPart, err error) {
	o = openPart{Part: p}
	if o.scope, err = schema.ParsePath(p.Scope); err != nil {
		return o, fmt.Errorf("its modules have changed: %w", err)
	}
	var errs [3]error
	o.before, errs[0] = decode(o.scope, p.Before)
	o.wanted, errs[1] = decode(o.scope, p.Wanted)
	o.current, errs[2] = decode(o.scope, answer)
	return o, cmp.Or(errs[:]...)
}

// differsFrom names a leaf in which the device differs from a state, or is "".
func (o openPart) differsFrom(state *yang.Tree) string {
	if d := yang.Diff(o.scope, state, o.current); len(d.Edits) > 0 {
		return d.Changes[0].Path.String()
	}
	return ""
}

// foreign names a leaf that somebody else has changed, or is "".
func (o openPart) foreign() string {
	if o.differsFrom(o.before) == "" {
		return ""
	}
	leaf := o.differsFrom(o.wanted)
	for _, seen := range o.Seen {
		if state, err := decode(o.scope, seen); err == nil && leaf != "" {
			leaf = o.differsFrom(state)
		}
	}
	return cmp.Or(leaf, o.Mixed)
}

// Holds tells whether the device has the change of an earlier attempt already, as far as the answers show.
func (r Record) Holds(schema *yang.Schema, answers Answers) bool {
	if slices.ContainsFunc(r.Reads(), func(read Read) bool { _, answered := answers[read]; return !answered }) {
		return false
	}
	e, err := r.Verify(schema, answers, false)
	return err == nil && e.Missed == "" && e.Altered == ""
}

// Retried is the record after a further attempt has been planned. It keeps each scope's first state.
func (r Record) Retried(schema *yang.Schema, next Record) (Record, error) {
	r = slices.Clone(r)
	for _, part := range next {
		at := slices.IndexFunc(r, func(p Part) bool { return p.Scope == part.Scope })
		if at < 0 {
			r = append(r, part)
			continue
		}
		o, err := r[at].open(schema, part.Before)
		if err != nil {
			return nil, err
		}
		r[at] = Part{Scope: part.Scope, Before: o.Before, Wanted: part.Wanted, Mixed: cmp.Or(o.Mixed, o.foreign()), Seen: append(slices.Clip(o.Seen), o.Wanted, part.Before)}
	}
	return r, nil
}

// Effect is what a write has left on a device. Its texts name one leaf each, or are empty.
type Effect struct {
	// Changed is a leaf that is not as before.
	Changed string
	// Missed is one that was to change, and has not.
	Missed string
	// Altered is one that was to change, and has another value than was written, such as a password's hash.
	Altered string
}

// Verify compares a device with its record. If the answers came right after the write,
// what the device has made of it is noted as Seen, so that it is not taken for somebody else's change.
func (r Record) Verify(schema *yang.Schema, answers Answers, prompt bool) (e Effect, err error) {
	for i := range r {
		answer := answers[readOf(r[i].Scope)]
		if answer == r[i].Wanted {
			e.Changed = cmp.Or(e.Changed, r[i].Scope)
			continue
		}
		o, err := r[i].open(schema, answer)
		if err != nil {
			return e, err
		}
		e.Changed = cmp.Or(e.Changed, o.differsFrom(o.before))
		if ours := o.compare(&e); ours && prompt {
			r[i].Seen = append(r[i].Seen, answer)
		}
	}
	return e, nil
}

// compare adds to an effect, and tells whether the device differs from what was wanted, but only within the nodes that were written.
func (o openPart) compare(e *Effect) (ours bool) {
	planned, surprises := yang.Diff(o.scope, o.before, o.wanted), yang.Diff(o.scope, o.wanted, o.current).Changes
	old, written := map[string]string{}, map[string]bool{}
	for _, c := range planned.Changes {
		old[c.Path.String()], written[c.Path.String()] = string(c.Old), true
	}
	for _, edit := range planned.Edits {
		written[edit.Path.String()] = true
	}
	ours = len(surprises) > 0
	for _, c := range surprises {
		leaf := c.Path.String()
		if was, isPlanned := old[leaf]; isPlanned && was == string(c.New) {
			e.Missed = cmp.Or(e.Missed, leaf)
		} else if isPlanned {
			e.Altered = cmp.Or(e.Altered, leaf)
		}
		within := c.Path
		for !within.IsRoot() && !written[within.String()] {
			within = within.Parent()
		}
		ours = ours && !within.IsRoot()
	}
	return ours
}

// Conflict is a device that somebody else has changed.
type Conflict struct {
	Leaf string
}

func (c *Conflict) Error() string {
	return c.Leaf + " has been changed since"
}

// Undo returns the writes that put back what was there, which may be none. Without force, it fails with a *Conflict rather than overwrite another change.
func (r Record) Undo(schema *yang.Schema, answers Answers, force bool, takesPatch TakesPatch) ([]Write, error) {
	var transitions []transition
	for i := range slices.Backward(r) {
		o, err := r[i].open(schema, answers[readOf(r[i].Scope)])
		if err != nil {
			return nil, err
		}
		if leaf := o.foreign(); leaf != "" && !force {
			return nil, &Conflict{leaf}
		}
		transitions = append(transitions, newTransition(o.scope, o.current, o.before))
	}
	return writesOf(transitions, takesPatch)
}
