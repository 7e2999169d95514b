package refresh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/yang"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	"example.com/ncmp/services/config-manager/internal/copies"
	"example.com/ncmp/services/config-manager/internal/document"
	"example.com/ncmp/services/config-manager/internal/gateway"
	"example.com/ncmp/services/config-manager/internal/store"
)

// An answer is in memory as it came, while it is made canonical, as parts, and compressed.
const answerCopies = 4

// read fails only if NCMP itself does. A device's failure is in the reading.
func (r *Refresher) read(ctx context.Context, c copies.Copy, memory *budget.Buffer) (*store.Reading, error) {
	schema, err := r.Gateway.Schema(ctx, c.ModuleSet)
	if err != nil {
		return nil, err
	}
	reading := copies.Reading{Of: c, Started: copies.Now()}
	parts, err := r.readParts(ctx, c, schema, memory)
	if failure, ok := errors.AsType[*gateway.Failure](err); ok {
		reading.Failure = strings.ReplaceAll(fmt.Sprintf("%.500s", failure.Reason), "\x00", "")
	} else if err != nil {
		return nil, err
	}
	reading.Finished = copies.Now()
	return r.Store.Prepare(reading, parts), nil
}

func (r *Refresher) readParts(ctx context.Context, c copies.Copy, schema *yang.Schema, memory *budget.Buffer) (parts []document.Part, err error) {
	var size int64
	var refusal error
	answered := false
	for _, resource := range resources(c.Datastore, schema) {
		answer, err := r.Gateway.Read(ctx, c.HandleID, resource, size, memory.Reserve)
		if failure, ok := errors.AsType[*gateway.Failure](err); ok && (failure.Status == http.StatusNotFound || failure.Status == http.StatusBadRequest) {
			refusal = err // the device has no such node, if it has others
			continue
		} else if err != nil {
			return nil, err
		}
		some, err := document.Split(schema, answer)
		if err != nil {
			return nil, &gateway.Failure{Reason: "its answer cannot be used: " + err.Error()}
		}
		answered = true
		for _, part := range some {
			at, held := slices.BinarySearchFunc(parts, part.Name, func(p document.Part, name string) int { return cmp.Compare(p.Name, name) })
			if !held {
				parts, size = slices.Insert(parts, at, part), size+int64(len(part.JSON))
			}
		}
	}
	if !answered {
		return nil, refusal
	}
	return parts, nil
}

// resources are the reads that make up a copy. The configuration is read whole, so that it is of one moment.
// Operational data is read as ONAP does it, by its top-level nodes, since devices refuse or take long over all of it.
func resources(datastore copies.Datastore, schema *yang.Schema) (reads []*dmiv1.Resource) {
	if datastore == copies.Running {
		return []*dmiv1.Resource{{Datastore: dmi.Running, Identifier: "/"}}
	}
	for _, node := range schema.Top().Children() {
		if node.IsContainer() || node.IsList() {
			reads = append(reads, &dmiv1.Resource{Datastore: dmi.Operational, Identifier: "/", Options: "(fields=" + node.Member(schema.Top()) + ")"})
		}
	}
	if reads == nil {
		return []*dmiv1.Resource{{Datastore: dmi.Operational, Identifier: "/"}}
	}
	return reads
}
