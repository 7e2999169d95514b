// Package history compares versions, and says who made each change.
package history

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/pkg/yang"
	"example.com/ncmp/services/config-manager/internal/copies"
	"example.com/ncmp/services/config-manager/internal/document"
	"example.com/ncmp/services/config-manager/internal/gateway"
	"example.com/ncmp/services/config-manager/internal/store"
)

// diffCopies is the memory for a comparison, in sizes of the data: its JSON, and an index of the entries of a list.
const diffCopies = 4

// History is safe for concurrent use.
type History struct {
	Store   *store.Store
	Gateway *gateway.Client
	Memory  *budget.Memory
}

// Change is a document.Change as clients see it.
type Change struct {
	Path       string          `json:"path"`
	Old        json.RawMessage `json:"old,omitempty"`
	New        json.RawMessage `json:"new,omitempty"`
	Order      bool            `json:"order,omitzero"`
	Unmodelled bool            `json:"unmodelled,omitzero"`
	// Cause is zero unless a device is compared with an earlier version of itself.
	Cause Cause `json:"cause,omitzero"`
}

// Diff visits the changes between two versions. With a HandleID, both are that device's, and the changes get causes.
func (h History) Diff(ctx context.Context, owner budget.Owner, s store.Succession, visit func(Change) error) error {
	schema, err := h.Gateway.Schema(ctx, s.To.ModuleSet)
	if err != nil {
		return err
	}
	var causes *suspects
	if s.HandleID != "" {
		if causes, err = h.suspects(ctx, s, schema); err != nil {
			return err
		}
	}
	return h.eachPair(ctx, owner, s.From, s.To, schema, func(from, to document.Value) (err error) {
		document.Diff(document.Path{}.Child(to.Name), from, to, func(c document.Change) bool {
			change := Change{Path: c.Path.String(), Old: json.RawMessage(c.Old), New: json.RawMessage(c.New), Order: c.Order, Unmodelled: c.Unmodelled}
			if causes != nil {
				change.Cause = causes.of(change.Path)
			}
			err = visit(change)
			return err == nil
		})
		return err
	})
}

// eachPair visits the parts that differ, both by the modules of the second version.
func (h History) eachPair(ctx context.Context, owner budget.Owner, from, to copies.Version, schema *yang.Schema, visit func(from, to document.Value) error) error {
	memory, err := h.Memory.Acquire(ctx, owner, diffCopies*(from.Bytes+to.Bytes))
	if err != nil {
		return err
	}
	defer memory.Release()
	before, after := maps.Collect(from.Manifest.Parts()), maps.Collect(to.Manifest.Parts())
	var names, digests []string
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))))) {
		if before[name] != after[name] {
			names, digests = append(names, name), append(digests, before[name], after[name])
		}
	}
	parts, err := h.Store.Parts(ctx, digests)
	if err != nil {
		return err
	}
	for _, name := range names {
		oldPart, oldErr := parts.Open(name, before[name])
		newPart, newErr := parts.Open(name, after[name])
		if err := cmp.Or(oldErr, newErr); err != nil {
			return err
		}
		old := oldPart.In(schema)
		if from.ModuleSet != to.ModuleSet && oldPart.JSON != "" {
			if respelled, err := document.Canonical(name, old.Node, []byte(oldPart.JSON)); err == nil {
				old = respelled
			}
		}
		if err := visit(old, newPart.In(schema)); err != nil {
			return err
		}
	}
	return nil
}
