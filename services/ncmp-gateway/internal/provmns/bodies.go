package provmns

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"example.com/ncmp/internal/jsonbody"
)

var patchOps = []string{"add", "replace", "remove", "copy", "move", "test"}

// A patchItem has the members that ONAP's plugins get, nulls included.
type patchItem struct {
	From  *string         `json:"from"`
	Op    string          `json:"op"`
	Path  string          `json:"path"`
	Value json.RawMessage `json:"value"`
}

// SetPatch makes the request's body from a JSON Patch. It is built anew, so the plugin gets just what the policy executor is asked about.
func (r *Request) SetPatch(body []byte, maxItems int) error {
	var items jsonbody.List[patchItem]
	if err := jsonbody.Decode(body, &items); err != nil {
		return err
	}
	count := 0
	r.patch = []patchItem{}
	err := items.Each("The patch", func(item patchItem) error {
		if !slices.Contains(patchOps, item.Op) {
			return jsonbody.Invalid("The op of item %d is %.40q, and must be one of %v.", count, item.Op, patchOps)
		}
		if count++; count <= maxItems {
			r.patch = append(r.patch, item)
		}
		return nil
	})
	if err == nil && count > maxItems {
		return &Error{Status: http.StatusRequestEntityTooLarge, Title: fmt.Sprintf("%d operations in request, this exceeds the maximum of %d", count, maxItems)}
	}
	var unencodable error
	r.Body, unencodable = json.Marshal(r.patch)
	return cmp.Or(err, unencodable)
}

// SetAction makes the request's body from that of an action.
func (r *Request) SetAction(body []byte) (err error) {
	var action struct {
		CustomProperties json.RawMessage `json:"customProperties"`
		Value            json.RawMessage `json:"value"`
	}
	if err := jsonbody.Decode(body, &action); err != nil {
		return err
	}
	r.Body, err = json.Marshal(action)
	return err
}
