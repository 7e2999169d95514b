package provmns

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"example.com/ncmp/internal/policy"
)

// maxAttributeDepth is far beyond any model's, and keeps the cost of nesting a value linear.
const maxAttributeDepth = 32

// Changes are what the policy executor is asked about: one for a PUT or DELETE, one for each item of a patch, and none for anything else.
// holder is the alternate id of the object's handle.
func (r Request) Changes(holder string) ([]policy.Change, error) {
	var change policy.Change
	var refusal *Error
	switch r.Method {
	case http.MethodPut:
		change, refusal = creation(r.Name, holder, r.Body)
	case http.MethodDelete:
		change, refusal = changeOf("delete", r.Name, holder, nil)
	default:
		return r.patchChanges(holder)
	}
	if refusal != nil {
		return nil, refusal
	}
	return []policy.Change{change}, nil
}

func (r Request) patchChanges(holder string) (changes []policy.Change, _ error) {
	for i, item := range r.patch {
		change, refusal := item.change(r.Name, holder)
		if refusal != nil {
			if refusal.BadOp == "" {
				refusal.BadOp = r.ItemAt(i)
			}
			return nil, refusal
		}
		changes = append(changes, change)
	}
	return changes, nil
}

// ItemAt is the badOp for one of Changes, which only a patch has.
func (r Request) ItemAt(index int) string {
	if r.Method != http.MethodPatch {
		return ""
	}
	return "/" + strconv.Itoa(index)
}

func (item patchItem) change(base, holder string) (policy.Change, *Error) {
	name, attribute, ok := locate(base, item.Path)
	switch {
	case !slices.Contains([]string{"add", "replace", "remove"}, item.Op):
		return policy.Change{}, &Error{Status: http.StatusUnprocessableEntity, Title: "Unsupported Patch Operation Type: " + item.Op, BadOp: item.Op}
	case !ok:
		return policy.Change{}, invalidPath(base + item.Path)
	case item.Op == "remove":
		return changeOf("delete", name, holder, nil)
	case item.Op == "add" && attribute == nil:
		return creation(name, holder, item.Value)
	}
	var attributes any = item.Value
	for _, step := range slices.Backward(attribute) {
		attributes = map[string]any{step: attributes}
	}
	return changeOf("update", name, holder, attributes)
}

// locate splits an item's path into the object, and the steps that follow its /attributes. Those are nil if the path ends at the object.
func locate(base, path string) (name string, attribute []string, ok bool) {
	objects, pointer, _ := strings.Cut(path, "#")
	if objects != "" && objects[0] != '/' {
		return "", nil, false
	}
	steps := strings.FieldsFunc(objects, func(r rune) bool { return r == '/' })
	last := slices.IndexFunc(append(steps, ""), func(step string) bool { return !strings.Contains(step, "=") })
	name = strings.Join(append([]string{base}, steps[:last]...), "/")
	rest := slices.Concat(steps[last:], strings.FieldsFunc(pointer, func(r rune) bool { return r == '/' }))
	if len(rest) > maxAttributeDepth || slices.ContainsFunc(steps, func(step string) bool { return !isPlainStep(step) }) {
		return "", nil, false
	}
	if len(rest) == 0 {
		return name, nil, true
	}
	attribute = []string{}
	for _, step := range rest[1:] {
		attribute = append(attribute, strings.NewReplacer("~1", "/", "~0", "~").Replace(step))
	}
	return name, attribute, rest[0] == "attributes"
}

func creation(name, holder string, resource []byte) (policy.Change, *Error) {
	// A map takes the member of exactly that name, as a plugin would.
	var members map[string]json.RawMessage
	if json.Unmarshal(resource, &members) != nil {
		return policy.Change{}, &Error{Status: http.StatusBadRequest, Title: "The resource for " + name + " is not a JSON object"}
	}
	return changeOf("create", name, holder, members["attributes"])
}

// changeOf names a deleted object itself, and any other by its parent, both relative to the handle.
func changeOf(operation, name, holder string, attributes any) (policy.Change, *Error) {
	if len(name) <= len(holder) {
		return policy.Change{}, &Error{Status: http.StatusBadRequest, Title: "Data manipulation operations are not supported on " + name}
	}
	if operation == "delete" {
		return policy.Change{Operation: operation, Resource: name[len(holder):]}, nil
	}
	parent, last := cutLast(name[len(holder):])
	class, id, _ := strings.Cut(last, "=")
	type instance struct {
		ID         string `json:"id"`
		Attributes any    `json:"attributes"`
	}
	data, _ := json.Marshal(map[string][]instance{class: {{id, attributes}}}) // it holds strings and valid JSON
	return policy.Change{Operation: operation, Resource: parent, Data: data}, nil
}
