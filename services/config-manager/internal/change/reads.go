// Package change works out what one device must be sent, whether it took it, and how to take it back. It does no I/O.
//
// All of that is done within scopes. A scope is a node that holds all that some edits can change. The scopes of one change do not overlap.
package change

import (
	"encoding/json"
	"fmt"
	"strings"

	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/yang"
)

// Read is one that a device must answer.
type Read struct {
	Datastore, Resource, Options string
}

// Answers hold a device's JSON, or "" where it has no such resource.
type Answers map[Read]string

func readOf(scope string) Read {
	return Read{Datastore: dmi.Running, Resource: scope}
}

// resourceOf spells a path as ONAP's clients do.
func resourceOf(path yang.Path) string {
	if path.IsRoot() {
		return "/"
	}
	return strings.TrimPrefix(path.String(), "/")
}

func decode(scope yang.Path, answer string) (*yang.Tree, error) {
	tree, err := scope.DecodeJSON([]byte(answer))
	if err != nil {
		return nil, fmt.Errorf("its answer for %s cannot be used: %w", scope, err)
	}
	return tree, nil
}

func encode(scope yang.Path, tree *yang.Tree) string {
	whole, _ := yang.NewQuery(scope, "", 0) // a scope is data
	body, _ := tree.JSON(whole)
	return string(body)
}

// Leaf is one that differs. Old or New is left out where it is absent.
type Leaf struct {
	Path string          `json:"path"`
	Old  json.RawMessage `json:"old,omitempty"`
	New  json.RawMessage `json:"new,omitempty"`
}
