package change

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"

	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/yang"
	"example.com/ncmp/services/config-manager/internal/document"
)

// ErrNotData is for a write that would run something.
var ErrNotData = errors.New("an RPC or an action can be neither planned nor undone")

// Intent is what devices with one schema are to become. It is safe for concurrent use.
type Intent struct {
	schema *yang.Schema
	scopes []yang.Path
	// apply returns what a scope is to hold.
	apply func(scope yang.Path, current *yang.Tree) (*yang.Tree, error)
	// only is the client's write, if it gave just one. That is sent as it is.
	only []Write
	// needsParents says that RESTCONF would not create the nodes above a scope.
	needsParents bool
}

// A step is the edits of one write, with the node that must exist by the time of it.
type step struct {
	edits []yang.Edit
	needs yang.Path
}

// OfWrites is the intent of a client's writes, in their order. With retype, their values get the form that their types take.
func OfWrites(schema *yang.Schema, writes []Write, retype bool) (*Intent, error) {
	intent := &Intent{schema: schema, needsParents: true}
	var steps []step
	for _, w := range writes {
		s, typed, err := w.check(schema)
		if errors.Is(err, ErrNotData) {
			return nil, err
		} else if err != nil {
			return nil, fmt.Errorf("its modules refuse the write: %w", err)
		}
		if retype {
			w = typed
		}
		if steps = append(steps, s); len(writes) == 1 {
			intent.only = []Write{w}
		}
		for _, edit := range s.edits {
			intent.addScope(edit.Scope())
		}
	}
	intent.apply = func(scope yang.Path, current *yang.Tree) (*yang.Tree, error) {
		return applySteps(scope, current, steps)
	}
	return intent, nil
}

// addScope bounds the reads of one device, by taking the node above all scopes once there are many.
func (i *Intent) addScope(scope yang.Path) {
	const maxScopes = 16
	if slices.ContainsFunc(i.scopes, func(known yang.Path) bool { return known.Contains(scope) }) {
		return
	}
	for len(i.scopes) == maxScopes && slices.ContainsFunc(i.scopes, func(known yang.Path) bool { return !scope.Contains(known) }) {
		scope = scope.Parent()
	}
	i.scopes = append(slices.DeleteFunc(i.scopes, scope.Contains), scope)
}

func applySteps(scope yang.Path, tree *yang.Tree, steps []step) (_ *yang.Tree, err error) {
	for _, s := range steps {
		if probe, needed := s.needs.Existence(); needed && scope.Contains(probe.Path()) {
			if _, found := tree.JSON(probe); !found {
				return nil, missing(probe.Path())
			}
		}
		edits := slices.DeleteFunc(slices.Clone(s.edits), func(edit yang.Edit) bool { return !scope.Contains(edit.Path) })
		if err := checkReversible(tree, edits...); err != nil {
			return nil, err
		}
		if tree, err = tree.Apply(edits...); err != nil {
			return nil, err
		}
	}
	return tree, nil
}

// missing has the words of yang.Tree.Apply.
func missing(path yang.Path) error {
	return fmt.Errorf("%s: does not exist", path)
}

// OfConfiguration is the intent to hold just what load returns, which is an answer to a read of the root.
func OfConfiguration(schema *yang.Schema, load func() (string, error)) *Intent {
	return &Intent{schema: schema, scopes: []yang.Path{schema.Root()}, apply: func(root yang.Path, _ *yang.Tree) (*yang.Tree, error) {
		configuration, err := load()
		if err != nil {
			return nil, err
		}
		return decode(root, configuration)
	}}
}

// Scopes are the resources that it reads, and within which it writes.
func (i *Intent) Scopes() (resources []string) {
	for _, scope := range i.scopes {
		resources = append(resources, resourceOf(scope))
	}
	return resources
}

// Reads lists those that Plan needs, as far as the answers so far show.
func (i *Intent) Reads(answers Answers) (reads []Read) {
	for _, scope := range i.scopes {
		read := readOf(resourceOf(scope))
		reads = append(reads, read)
		if answer, answered := answers[read]; answered && answer == "" {
			if probe, _, needed := i.parentProbe(scope); needed {
				reads = append(reads, probe)
			}
		}
	}
	return reads
}

// parentProbe is the read that shows whether a scope that is absent could be created.
func (i *Intent) parentProbe(scope yang.Path) (read Read, parent yang.Path, needed bool) {
	probe, needed := scope.Parent().Existence()
	return Read{dmi.Running, resourceOf(probe.Path()), "(depth=1)"}, probe.Path(), needed && i.needsParents
}

// Plan is what an intent means for one device.
type Plan struct {
	// Leaves is empty if the device needs nothing.
	Leaves []Leaf
	// Record has the scopes that change.
	Record Record

	intent      *Intent
	transitions []transition
}

// Plan fails where the device would, as far as its modules and its answers show.
func (i *Intent) Plan(answers Answers) (*Plan, error) {
	p := &Plan{intent: i}
	for _, scope := range i.scopes {
		before := answers[readOf(resourceOf(scope))]
		current, err := decode(scope, before)
		if err != nil {
			return nil, err
		}
		wanted, err := i.apply(scope, current)
		if err != nil {
			return nil, err
		}
		t := newTransition(scope, current, wanted)
		if p.transitions = append(p.transitions, t); len(t.Edits) == 0 {
			continue
		}
		if probe, parent, needed := i.parentProbe(scope); before == "" && needed && answers[probe] == "" {
			return nil, missing(parent)
		}
		p.Record = append(p.Record, Part{Scope: resourceOf(scope), Before: before, Wanted: encode(scope, wanted)})
		for _, c := range t.Changes {
			p.Leaves = append(p.Leaves, Leaf{c.Path.String(), c.Old, c.New})
		}
	}
	return p, nil
}

// Writes must be sent in their order.
func (p *Plan) Writes(takesPatch TakesPatch) ([]Write, error) {
	if p.intent.only != nil {
		return p.intent.only, nil
	}
	return writesOf(p.transitions, takesPatch)
}

// Fingerprint stands for what the device held, however it spelt that.
func (p *Plan) Fingerprint() string {
	hash := sha256.New()
	for _, t := range p.transitions {
		parts, _ := document.Split(p.intent.schema, []byte(encode(p.intent.schema.Root(), t.from))) // it was decoded
		_, _ = fmt.Fprintf(hash, "%q", parts)
	}
	return base64.RawStdEncoding.EncodeToString(hash.Sum(nil)[:16])
}
