package yang

import (
	"fmt"
	"slices"
	"strings"

	"example.com/ncmp/pkg/yang/datapath"
)

// CheckFilter fails if no node of the schema is at a subscription's path, whatever its modules are called.
// Otherwise it returns the names of the keys of the lists whose entries the path picks, by the name
// of the list. Where lists of one name differ in their keys, the names are empty.
func (s *Schema) CheckFilter(path datapath.Path) (listKeys map[string][]string, err error) {
	listKeys = map[string][]string{}
	reached, walked := []*schemaNode{s.root}, ""
	for _, step := range path {
		if step.Name == datapath.AnyDepth {
			reached, walked = withDescendants(reached), walked+"/"
			continue
		}
		named := childrenNamed(reached, step.Name)
		if len(named) == 0 {
			return nil, fmt.Errorf("the device's modules have no %.200s", walked+"/"+step.Name)
		}
		walked += "/" + step.Name
		reached = slices.DeleteFunc(slices.Clone(named), func(n *schemaNode) bool { return !n.takesKeys(step.Keys) })
		if len(reached) == 0 {
			return nil, fmt.Errorf("%.200s %s", walked, named[0].describeKeys())
		}
		for _, n := range reached {
			if len(step.Keys) > 0 && len(n.keys) > 0 && step.Name != datapath.Any {
				MergeListKeys(listKeys, map[string][]string{step.Name: n.keyNames()})
			}
		}
	}
	return listKeys, nil
}

// MergeListKeys adds one result of CheckFilter to another, and tells whether that has changed it.
func MergeListKeys(into, more map[string][]string) (changed bool) {
	for list, names := range more {
		switch before, known := into[list]; {
		case !known:
			into[list], changed = names, true
		case len(before) > 0 && !slices.Equal(before, names):
			into[list], changed = []string{}, true
		}
	}
	return changed
}

// childrenNamed lets an anydata node stand for whatever is in it.
func childrenNamed(parents []*schemaNode, name string) (children []*schemaNode) {
	for _, parent := range parents {
		switch {
		case parent.kind == anyNode:
			children = append(children, parent)
		case name == datapath.Any:
			children = append(children, parent.children...)
		default:
			children = append(children, parent.byName[name]...)
		}
	}
	return slices.DeleteFunc(children, func(n *schemaNode) bool { return n.kind == operationNode })
}

// withDescendants does not enter anydata, or one such node would excuse every misspelling.
func withDescendants(nodes []*schemaNode) []*schemaNode {
	all, seen := slices.Clone(nodes), map[*schemaNode]bool{}
	for _, n := range nodes {
		seen[n] = true
	}
	for i := 0; i < len(all); i++ {
		for _, n := range all[i].children {
			if !seen[n] && n.kind != operationNode && n.kind != anyNode {
				seen[n], all = true, append(all, n)
			}
		}
	}
	return all
}

func (n *schemaNode) keyNames() []string {
	if n.kind == leafListNode {
		return []string{"."}
	}
	names := make([]string, len(n.keys))
	for i, key := range n.keys {
		names[i] = key.name
	}
	return names
}

func (n *schemaNode) takesKeys(keys []datapath.Key) bool {
	names := n.keyNames()
	return n.kind == anyNode || !slices.ContainsFunc(keys, func(key datapath.Key) bool {
		return key.Position > len(names) || key.Name != "" && !slices.Contains(names, key.Name)
	})
}

func (n *schemaNode) describeKeys() string {
	if names := n.keyNames(); len(names) > 0 {
		return "names its entries only by " + strings.Join(names, " and ")
	}
	return "has no keys"
}
