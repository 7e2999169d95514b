package tree

import (
	"errors"
	"net/http"
	"slices"

	"example.com/ncmp/pkg/plugin"
)

// Patch applies a YANG Patch (RFC 8072), or merges any other body.
func (n *Node) Patch(path Path, body *Node) error {
	patch := body.child("yang-patch")
	if patch == nil {
		return n.Merge(path, body)
	}
	edits := patch.child("edit")
	if edits == nil || edits.kind != list {
		return invalid("a yang-patch needs a list named edit")
	}
	for _, edit := range edits.entries {
		err := n.edit(path, edit)
		if refusal, ok := errors.AsType[*plugin.Error](err); ok {
			return plugin.Errorf(refusal.Status, "edit %q: %s", edit.leaf("edit-id"), refusal.Message)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (n *Node) edit(base Path, edit *Node) error {
	if edit.leaf("target") == "" {
		return invalid(`it needs a target, which is "/" for the resource itself`)
	}
	target, err := ParsePath(edit.leaf("target"))
	if err != nil {
		return err
	}
	path, operation, value := slices.Concat(base, target), edit.leaf("operation"), edit.child("value")
	_, _, err = n.find(path)
	exists := err == nil
	switch {
	case operation == "remove" && !exists:
		return nil
	case operation == "remove", operation == "delete":
		return n.Delete(path)
	case operation != "create" && operation != "replace" && operation != "merge":
		return invalid("the operation %q is not one of create, merge, replace, delete and remove", operation)
	case value == nil || value.kind != container:
		return invalid("%s needs an object named value", operation)
	case operation == "create" && exists:
		return plugin.Errorf(http.StatusConflict, "%s exists already", path)
	case operation == "merge":
		return n.put(path, value, merge)
	default:
		return n.Replace(path, value)
	}
}
