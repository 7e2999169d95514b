package yang

import (
	"fmt"
	"slices"
	"strings"
)

// A Schema is the data model of a device: its modules, with their features and deviations applied.
type Schema struct {
	root        *schemaNode
	byName      map[string]*module
	byNamespace map[string]*module
	byPrefix    map[string]*module // by xmlPrefix
	rejected    []Rejection
}

// A Rejection names a module that was left out of a schema.
type Rejection struct {
	Module string
	Reason string
}

// Rejected lists the modules that could not be loaded, by name.
func (s *Schema) Rejected() []Rejection { return slices.Clone(s.rejected) }

// Root returns the path of the whole datastore.
func (s *Schema) Root() Path { return Path{schema: s} }

type module struct {
	name, namespace, prefix string
	xmlPrefix               string // prefix, made unique in the schema
	identities              map[string]*identity
}

type kind uint8

const (
	containerNode kind = iota
	listNode
	leafNode
	leafListNode
	anyNode // anydata or anyxml
	operationNode
	parametersNode // input or output
	choiceNode
	caseNode
)

// A schemaNode describes a node of data, or an operation. Choices and cases have none.
type schemaNode struct {
	name   string
	module *module // nil for the root
	kind   kind

	state       bool // config false
	presence    bool
	userOrdered bool
	isKey       bool
	opaque      bool // made up for content of anydata that no module describes
	array       bool // opaque, and repeated

	position int           // among its parent's children
	children []*schemaNode // a list's keys first, then in the order of definition
	byName   map[string][]*schemaNode
	keys     []*schemaNode
	types    []*scalarType // of a leaf or leaf-list; several for a union
	cases    []choiceCase  // those between the node and its parent
}

// A choiceCase is one case of one choice, by their numbers in the schema.
type choiceCase struct{ choice, selected int }

func (n *schemaNode) add(child *schemaNode) {
	if n.byName == nil {
		n.byName = map[string][]*schemaNode{}
	}
	child.position = len(n.children)
	n.children = append(n.children, child)
	n.byName[child.name] = append(n.byName[child.name], child)
}

// child returns nil if there is none.
func (n *schemaNode) child(moduleName, name string) *schemaNode {
	for _, candidate := range n.byName[name] {
		if candidate.module.name == moduleName {
			return candidate
		}
	}
	return nil
}

func (n *schemaNode) isRepeated() bool {
	return n.kind == listNode || n.kind == leafListNode || n.array
}

func (n *schemaNode) isScalar() bool { return n.kind == leafNode || n.kind == leafListNode }

// keyNodes returns the nodes whose values tell the entries of a list or leaf-list apart.
func (n *schemaNode) keyNodes() []*schemaNode {
	if n.kind == leafListNode {
		return []*schemaNode{n}
	}
	return n.keys
}

// excludes reports whether two siblings are in different cases of one choice.
func (n *schemaNode) excludes(other *schemaNode) bool {
	for i := range min(len(n.cases), len(other.cases)) {
		if n.cases[i] != other.cases[i] {
			return n.cases[i].choice == other.cases[i].choice
		}
	}
	return false
}

func (n *schemaNode) qualifiedName() string { return n.module.name + ":" + n.name }

// resolve finds the child that a client names. The module may be left out if it is the parent's,
// as the RFCs have it, or if only one child has the name.
func (s *Schema) resolve(parent *schemaNode, moduleName, name string) (*schemaNode, error) {
	if moduleName != "" {
		if found := parent.child(moduleName, name); found != nil {
			return found, nil
		}
		for _, rejection := range s.rejected {
			if rejection.Module == moduleName {
				return nil, fmt.Errorf("the module %s could not be loaded: %s", moduleName, rejection.Reason)
			}
		}
		if s.byName[moduleName] == nil {
			return nil, fmt.Errorf("the device has no module %.100q", moduleName)
		}
		return nil, fmt.Errorf("unknown node %.100q", moduleName+":"+name)
	}
	candidates := parent.byName[name]
	if len(candidates) == 0 {
		return nil, fmt.Errorf("unknown node %.100q", name)
	}
	var names []string
	for _, candidate := range candidates {
		if len(candidates) == 1 || candidate.module == parent.module {
			return candidate, nil
		}
		names = append(names, candidate.qualifiedName())
	}
	return nil, fmt.Errorf("%q is ambiguous: write %s", name, strings.Join(names, " or "))
}
