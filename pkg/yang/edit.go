package yang

import (
	"slices"
	"strings"
)

// An Operation is what an edit does. The names are those of YANG Patch (RFC 8072).
type Operation string

// The operations.
const (
	Create  Operation = "create"  // fails if the node exists
	Replace Operation = "replace" // creates the node, or replaces all of it
	Merge   Operation = "merge"   // creates the node, or adds to it
	Delete  Operation = "delete"  // fails if the node does not exist
	Remove  Operation = "remove"  // deletes the node if it exists
	Insert  Operation = "insert"  // creates an entry at a place in a list that is ordered by the user
	Move    Operation = "move"    // moves an entry of such a list
)

func (op Operation) deletes() bool { return op == Delete || op == Remove }

func (op Operation) takesValue() bool { return !op.deletes() && op != Move }

// Where is the place of an entry in a list or leaf-list that is ordered by the user.
type Where string

// The places. Before and After refer to an edit's Point.
const (
	First  Where = "first"
	Last   Where = "last"
	Before Where = "before"
	After  Where = "after"
)

// An Edit is one checked change to one node. Edits come from [NewEdit], [ParsePatch] and [Diff].
type Edit struct {
	ID        string // the edit-id in a YANG Patch
	Operation Operation
	Path      Path
	Where     Where // empty unless the edit places an entry
	Point     Path  // a sibling of Path, for Before and After

	value *node // nil unless the operation takes one
}

// NewEdit checks a RESTCONF write.
//
//   - Create is POST. The body holds one child of the path, and the edit's Path is that child's.
//   - Replace is PUT, and Merge is PATCH. The body holds the node at the path.
//   - Delete and Remove take no body.
func NewEdit(op Operation, path Path, body []byte) (Edit, error) {
	switch op {
	case Create:
		return newChildEdit(path, body)
	case Replace, Merge, Delete, Remove:
		return newTargetEdit(op, path, body)
	}
	return Edit{}, faultAt(path, tagInvalidValue, "the operation must be create, replace, merge, delete or remove, not %.100q", op)
}

func newChildEdit(parent Path, body []byte) (Edit, error) {
	if err := parent.checkParent(); err != nil {
		return Edit{}, err
	}
	d := newJSONDecoder(parent, body, configuration)
	nodes := d.only("the child to create", func(name string) { d.child(parent.node(), name, 0) })
	if err := d.finish(); err != nil {
		return Edit{}, err
	}
	if len(nodes) != 1 {
		return Edit{}, faultAt(parent, tagInvalidValue, "the body must hold one entry, not %d; a merge or a YANG Patch can create several", len(nodes))
	}
	edit := Edit{Operation: Create, Path: parent.child(nodes[0]), value: nodes[0]}
	return edit, checkTarget(Create, edit.Path)
}

// newTargetEdit makes an edit whose body, if it takes one, holds the node at the path.
func newTargetEdit(op Operation, path Path, body []byte) (Edit, error) {
	if err := checkTarget(op, path); err != nil {
		return Edit{}, err
	}
	edit := Edit{Operation: op, Path: path}
	if !op.takesValue() {
		if !isBlank(body) {
			return Edit{}, faultAt(path, tagInvalidValue, "%s takes no value", op)
		}
		return edit, nil
	}
	d := newJSONDecoder(path.Parent(), body, configuration)
	nodes := d.target(path)
	if err := d.finish(); err != nil {
		return Edit{}, err
	}
	edit.value = nodes[0]
	return edit, nil
}

func checkTarget(op Operation, path Path) error {
	switch n := path.node(); {
	case path.IsRoot() && op != Replace && op != Merge:
		return faultAt(path, tagInvalidValue, "the datastore as a whole can only be replaced or merged")
	case path.IsOperation():
		return faultAt(path, tagInvalidValue, "is an operation, not data")
	case n.state:
		return faultAt(path, tagInvalidValue, "is state data (config false), and cannot be written")
	case path.isWholeList():
		return faultAt(path, tagMissingElement, "a write needs the keys of one entry: %s", describeKeys(n))
	case n.isKey:
		return faultAt(path, tagInvalidValue, "is a key, and is written only with its entry")
	}
	return nil
}

// checkPlace refuses a Where and Point that do not fit the edit.
func (e Edit) checkPlace() error {
	relative := e.Where == Before || e.Where == After
	switch {
	case e.Where == "" && e.Point.IsRoot():
		return nil
	case !relative && e.Where != First && e.Where != Last:
		return faultAt(e.Path, tagInvalidValue, "where must be first, last, before or after")
	case !e.Path.node().userOrdered:
		return faultAt(e.Path, tagInvalidValue, "is not in a list that is ordered by the user")
	case relative == e.Point.IsRoot():
		return faultAt(e.Path, tagInvalidValue, "before and after need a point, and first and last take none")
	case !relative:
		return nil
	case e.Point.node() != e.Path.node() || e.Point.isWholeList() || !e.Path.Parent().Contains(e.Point) || e.Path.Contains(e.Point):
		return faultAt(e.Path, tagInvalidValue, "the point must be another entry of the same list")
	}
	return nil
}

// Scope returns the node that holds all that the edit can change. That lies above its Path where the
// edit chooses a case of a choice, or can shift entries that are ordered by the user.
func (e Edit) Scope() Path {
	scope := e.Path
	if e.Path.node().userOrdered && e.Operation != Merge && e.Operation != Replace && e.Operation != Create {
		scope = e.Path.Parent()
	}
	// A container without presence comes into being with its first child.
	for p := e.Path; !p.IsRoot() && (len(p.steps) == len(e.Path.steps) || p.node().isPlainContainer()); p = p.Parent() {
		if p.node().cases != nil {
			scope = p.Parent()
		}
	}
	return scope
}

// JSON returns the body of a RESTCONF write that makes the edit, or nil if it takes none.
func (e Edit) JSON() []byte {
	if e.value == nil {
		return nil
	}
	return new(jsonWriter).document([]*node{e.value}, nil)
}

// DefaultOperation returns the <default-operation> for the edit's <edit-config>. It is "none" where
// missing ancestors must not be created, so a Remove below a missing ancestor gets data-missing.
func (e Edit) DefaultOperation() string {
	switch {
	case !e.Operation.takesValue():
		return "none"
	case e.Operation == Replace && e.Path.IsRoot():
		return "replace"
	}
	return "merge"
}

// XML returns the content of <config> for an <edit-config>: the ancestors of the path with their
// keys, and the node with its operation.
func (e Edit) XML() []byte {
	w := xmlWriter{schema: e.Path.schema}
	if e.Path.IsRoot() {
		w.nodes(e.value.children, nil)
		return w.out
	}
	w.within(e.Path.Parent().steps, func(parent *module) { w.target(e, parent) })
	return w.out
}

// target writes the node that an edit names, with its operation.
func (w *xmlWriter) target(e Edit, parent *module) {
	target := e.value
	if !e.Operation.takesValue() {
		target = e.Path.last().bare()
	}
	w.start(target.schema, parent)
	w.operation(e.Operation)
	if e.Where != "" {
		w.place(e.Where, e.Point)
	}
	w.content(target)
}

func (w *xmlWriter) operation(op Operation) {
	w.attribute("xmlns:"+netconfPrefix, netconfNamespace)
	w.attribute(netconfPrefix+":operation", string(op.inNETCONF()))
}

func (op Operation) inNETCONF() Operation {
	switch op {
	case Insert:
		return Create
	case Move:
		return Merge
	}
	return op
}

// place writes the attributes of RFC 7950, sections 7.7.9 and 7.8.6.
func (w *xmlWriter) place(where Where, point Path) {
	w.attribute("xmlns:"+yangPrefix, yangNamespace)
	w.attribute(yangPrefix+":insert", string(where))
	if point.IsRoot() || point.isWholeList() {
		return
	}
	list, keys := point.node(), point.last().keys
	if list.kind == leafListNode {
		w.attribute(yangPrefix+":value", w.spell(keys[0]))
		return
	}
	var predicates strings.Builder
	for i, key := range list.keys {
		predicates.WriteString("[" + w.prefixed(key.module, nil, key.name) + "=" + literal(w.spell(keys[i])) + "]")
	}
	w.attribute(yangPrefix+":key", predicates.String())
}

// isExpressible reports whether yang:key can name an entry. XPath cannot quote both kinds of quote.
func isExpressible(entry step) bool {
	return entry.node.kind == leafListNode || !slices.ContainsFunc(entry.keys, func(key value) bool {
		return strings.Contains(key.text, "'") && strings.Contains(key.text, `"`)
	})
}
