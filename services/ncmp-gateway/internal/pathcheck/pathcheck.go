// Package pathcheck holds subscriptions' paths against the YANG modules that the inventory has stored.
package pathcheck

import (
	"context"
	"slices"
	"strings"
	"sync"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/pkg/yang"
	"example.com/ncmp/pkg/yang/datapath"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
)

const (
	keptSchemas, keptFindings = 2, 10_000
	// A module set with more text is not loaded. Loading takes loadCost times the text's size.
	maxSourceBytes, loadCost = 8 << 20, 12
	modulesPerRead           = 16
)

// Checker is safe for concurrent use.
type Checker struct {
	inventory *inventory.Store
	memory    *budget.Memory
	schemas   *yang.Cache

	mu       sync.Mutex
	findings map[question]Finding
}

type question struct {
	moduleSet, classes, path string
}

// Finding is what is known of one path on one kind of device.
type Finding struct {
	// Warning says why the path will not match as its author expects. It is empty if nothing is known against it.
	Warning string
	// ListKeys is as from yang.Schema.CheckFilter, and must not be changed.
	ListKeys map[string][]string
}

// New returns a Checker.
func New(store *inventory.Store, memory *budget.Memory) *Checker {
	return &Checker{inventory: store, memory: memory, schemas: yang.NewCache(keptSchemas), findings: map[question]Finding{}}
}

// Classes are the names of the steps of an alternate id, such as SubNetwork/ManagedElement.
func Classes(alternateID string) string {
	var names []string
	for _, step := range datapath.AppendTarget(nil, alternateID) {
		names = append(names, step.Name)
	}
	return strings.Join(names, "/")
}

// Check looks only at a path's syntax where the modules are not known, or cannot be had before ctx ends.
// A path may also start at, or with, the handle's own name, whose Classes are given.
func (c *Checker) Check(ctx context.Context, moduleSet, classes, path string) Finding {
	asked := question{moduleSet, classes, path}
	c.mu.Lock()
	finding, known := c.findings[asked]
	c.mu.Unlock()
	if known {
		return finding
	}
	filter, err := datapath.ParseFilter(path)
	if err != nil {
		finding.Warning = err.Error()
	}
	if moduleSet == "" || ctx.Err() != nil || !slices.ContainsFunc(filter, func(p datapath.Path) bool { return len(p) > 0 }) {
		return finding
	}
	schema, err := c.schema(ctx, moduleSet)
	if err != nil {
		return finding
	}
	finding.addFrom(schema, filter, classes)
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.findings) == keptFindings {
		clear(c.findings)
	}
	c.findings[asked] = finding
	return finding
}

func (f *Finding) addFrom(schema *yang.Schema, filter datapath.Filter, classes string) {
	if _, empty := schema.CheckFilter(datapath.Path{{Name: datapath.Any}}); empty != nil {
		return
	}
	f.ListKeys = map[string][]string{}
	for _, path := range filter {
		listKeys, lack := schema.CheckFilter(path)
		for _, reading := range otherReadings(path, classes) {
			if found, err := schema.CheckFilter(reading); lack != nil && err == nil {
				listKeys, lack = found, nil
			}
		}
		if yang.MergeListKeys(f.ListKeys, listKeys); lack == nil || f.Warning != "" {
			continue
		}
		if f.Warning = lack.Error(); len(schema.Rejected()) > 0 {
			f.Warning += ", unless it is in one that could not be loaded, such as " + schema.Rejected()[0].Module
		}
	}
}

// otherReadings are for 3GPP's devices, whose modules may start above, at or below the object that is the handle.
func otherReadings(path datapath.Path, classes string) []datapath.Path {
	if classes == "" {
		return nil
	}
	names := strings.Split(classes, "/")
	if len(path) >= len(names) && slices.EqualFunc(path[:len(names)], names, func(s datapath.Step, name string) bool { return s.Name == name }) {
		path = path[len(names):]
	}
	return []datapath.Path{path, slices.Concat(datapath.Path{{Name: datapath.AnyDepth}, {Name: names[len(names)-1]}}, path)}
}

// schema is empty for a set that is too large.
func (c *Checker) schema(ctx context.Context, moduleSet string) (*yang.Schema, error) {
	var memory *budget.Grant
	defer func() { memory.Release() }()
	return c.schemas.Get(ctx, moduleSet, func(ctx context.Context) (sources []yang.Source, err error) {
		modules, err := c.inventory.ModulesOf(ctx, &inventory.Handle{ModuleSet: moduleSet})
		size := 0
		for some := range slices.Chunk(modules, modulesPerRead) {
			texts, err := c.inventory.Sources(ctx, some)
			if err != nil {
				return nil, err
			}
			for _, text := range texts {
				sources, size = append(sources, yang.Source{Text: text, AllFeatures: true}), size+len(text)
			}
			if size > maxSourceBytes {
				return nil, nil
			}
		}
		if err == nil {
			memory, err = c.memory.Acquire(ctx, budget.Owner{Request: "modules"}, int64(loadCost*size))
		}
		return sources, err
	})
}
