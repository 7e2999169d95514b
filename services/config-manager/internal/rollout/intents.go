package rollout

import (
	"cmp"
	"fmt"
	"sync"

	"example.com/ncmp/internal/placeholder"
	"example.com/ncmp/pkg/yang"
	"example.com/ncmp/services/config-manager/internal/audit"
	"example.com/ncmp/services/config-manager/internal/change"
)

// keptIntents bounds the cache, which devices with values of their own do not gain from.
const keptIntents = 64

// Intents applies a Spec to devices. It is safe for concurrent use.
type Intents struct {
	spec  Spec
	rules *audit.Checks

	mu      sync.Mutex
	intents map[intentKey]*change.Intent
	checks  map[*yang.Schema][]change.Check
}

type intentKey struct {
	schema *yang.Schema
	rest   string
}

// NewIntents fails for rules that are wrong.
func NewIntents(s Spec) (i *Intents, err error) {
	i = &Intents{spec: s, intents: map[intentKey]*change.Intent{}, checks: map[*yang.Schema][]change.Check{}}
	if s.Mend != nil {
		i.rules, err = s.Mend.Checks()
	}
	return i, err
}

// ValuesOf takes those of a device's values and public properties that its placeholders name.
func (i *Intents) ValuesOf(d *Device, given placeholder.Values, properties string) (placeholder.Values, error) {
	if i.rules != nil {
		return i.rules.ValuesOf(properties)
	}
	return placeholder.Lookup(Spec{Operations: i.operationsOf(d), Placeholders: i.spec.Placeholders}.PlaceholderNames(), given, properties)
}

func (i *Intents) operationsOf(d *Device) (operations []Operation) {
	if d.Operations == nil {
		return i.spec.Operations
	}
	for _, index := range d.Operations {
		operations = append(operations, i.spec.Operations[index])
	}
	return operations
}

// Of fails if the device's modules refuse the change. version gives the configuration to restore, and is called only by a plan.
func (i *Intents) Of(d *Device, schema *yang.Schema, version func() (string, error)) (*change.Intent, error) {
	if i.spec.Restore != nil {
		return change.OfConfiguration(schema, version), nil
	}
	key := intentKey{schema: schema}
	if d.Operations != nil || d.Values != nil {
		key.rest = fmt.Sprintf("%v %q", d.Operations, d.Values)
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	if intent := i.intents[key]; intent != nil {
		return intent, nil
	}
	intent, err := i.build(d, schema)
	if len(i.intents) == keptIntents {
		clear(i.intents)
	}
	i.intents[key] = intent
	return intent, err
}

func (i *Intents) build(d *Device, schema *yang.Schema) (*change.Intent, error) {
	if i.rules != nil {
		plan, err := i.rules.Plan(schema, d.Values)
		if err != nil {
			return nil, err
		}
		return change.OfRules(schema, plan)
	}
	var writes []change.Write
	for _, o := range i.operationsOf(d) {
		w := change.Write{Operation: o.Name, Resource: o.Resource, DataType: cmp.Or(o.DataType, "application/json"), Data: string(o.Data)}
		if i.spec.Placeholders {
			w = w.Filled(d.Values)
		}
		writes = append(writes, w)
	}
	return change.OfWrites(schema, writes, i.spec.Placeholders)
}

// Checks fails if a schema lacks what one names.
func (i *Intents) Checks(schema *yang.Schema) ([]change.Check, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	checks := i.checks[schema]
	for _, c := range i.spec.Checks[len(checks):] {
		check, err := change.NewCheck(schema, c.Resource, c.MustMatch+c.MustNotMatch, c.MustMatch != "")
		if err != nil {
			return nil, err
		}
		checks = append(checks, check)
	}
	if len(i.checks) == keptIntents {
		clear(i.checks)
	}
	i.checks[schema] = checks
	return checks, nil
}
