package load

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
)

// Batch is a batch that reads so many targets, until it has the result of each.
func (r *Reader) Batch(size int) Work {
	read := map[string]any{"operation": "read", "datastore": datastore, "resourceIdentifier": r.Resource, "options": r.Options}
	return r.batch(size, read, r.check)
}

// Writes is a batch that replaces a resource of so many targets, until each has succeeded.
func (r *Reader) Writes(size int, resource string, data json.RawMessage) Work {
	write := map[string]any{"operation": "update", "datastore": "ncmp-datastore:passthrough-running", "resourceIdentifier": resource, "data": data}
	return r.batch(size, write, func(int, []byte) error { return nil })
}

func (r *Reader) batch(size int, operation map[string]any, check func(turn int, answer []byte) error) Work {
	return func(ctx context.Context, turn int) (int, error) {
		references, turns, open := make([]string, size), make(map[string]int, size), make(map[string]int, size)
		for i := range references {
			id := r.text(r.ID, turn*size+i)
			references[i], turns[id] = r.text(r.Reference, turn*size+i), turn*size+i
			open[id]++
		}
		// An operation names no device twice, so that each target costs a call.
		perOperation := r.Handles / r.Step
		if r.Upstream {
			perOperation = min(perOperation, 200)
		}
		var operations []map[string]any
		for targets := range slices.Chunk(references, perOperation) {
			next := maps.Clone(operation)
			next["operationId"], next["targetIds"] = strconv.Itoa(len(operations)), targets
			operations = append(operations, next)
		}
		body, err := json.Marshal(map[string]any{"operations": operations})
		if err != nil {
			return 0, err
		}
		left := size
		return size, r.async(ctx, http.MethodPost, "/ncmp/v1/data?topic="+r.topic, body, func(got result) (bool, error) {
			for _, id := range got.IDs {
				if open[id]--; open[id] < 0 || got.StatusCode != "0" {
					return true, fmt.Errorf("%s has a result too many, or a failure: code %s", id, got.StatusCode)
				}
				if err := check(turns[id], got.Result); err != nil {
					return true, err
				}
			}
			left -= len(got.IDs)
			return left == 0, nil
		})
	}
}
