package tree

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"strings"

	"example.com/ncmp/pkg/plugin"
)

// To ProvMnS, a container or list entry is a managed object. Its lists of entries
// with an id are the classes of the objects that it contains, and its other members are its attributes.

// Scope is what a read of a managed object returns.
type Scope struct {
	// ID and Class name the object that is read.
	ID, Class string
	// Objects have their attributes from level From to level To, where the object itself is at 0. Those further down are left out.
	From, To int
	// Attributes are those to give, or nil for all.
	Attributes []string
}

// Whole is the object with all that it contains.
func Whole(id, class string) Scope {
	return Scope{ID: id, Class: class, To: math.MaxInt}
}

func (m member) isClass() bool {
	return m.node.kind == list && len(m.node.entries) > 0 && !slices.ContainsFunc(m.node.entries, func(entry *Node) bool { return entry.child("id") == nil })
}

func textNode(value string) *Node {
	return &Node{kind: text, value: value}
}

// ReadObject returns the managed object at a path, as JSON.
func (n *Node) ReadObject(path Path, scope Scope) ([]byte, error) {
	object, err := n.container(path)
	if err != nil {
		return nil, err
	}
	return object.asObject(scope).JSON(), nil
}

func (n *Node) asObject(scope Scope) *Node {
	attributes := &Node{}
	object := &Node{members: []member{{"id", textNode(scope.ID)}, {"objectClass", textNode(scope.Class)}}}
	if scope.From <= 0 {
		object.members = append(object.members, member{"attributes", attributes})
	}
	for _, m := range n.members {
		switch {
		case m.isClass() && scope.To > 0:
			contained := &Node{kind: list}
			for _, entry := range m.node.entries {
				contained.entries = append(contained.entries, entry.asObject(Scope{entry.leaf("id"), m.name, scope.From - 1, scope.To - 1, scope.Attributes}))
			}
			object.members = append(object.members, member{m.name, contained})
		case !m.isClass() && m.name != "id" && (scope.Attributes == nil || slices.Contains(scope.Attributes, m.name)):
			attributes.members = append(attributes.members, m)
		}
	}
	return object
}

// ObjectEdit is an item of a JSON Patch, or a PUT or DELETE in those terms.
type ObjectEdit struct {
	// Op is add, replace or remove.
	Op     string
	Object Path
	// Attribute is the steps after /attributes, and nil for an edit of the object itself.
	Attribute []string
	Value     []byte
}

// EditObject tells whether it has created the object. Replacing one keeps those that it contains.
func (n *Node) EditObject(edit ObjectEdit) (created bool, err error) {
	switch {
	case !slices.Contains([]string{"add", "replace", "remove"}, edit.Op):
		return false, plugin.Errorf(http.StatusUnprocessableEntity, "the stub has no op %q", edit.Op)
	case edit.Op == "remove" && edit.Attribute == nil && len(edit.Object) == 1:
		return false, invalid("the device's own object cannot be removed")
	case edit.Op == "remove" && edit.Attribute == nil:
		return false, n.Delete(edit.Object)
	}
	value := &Node{}
	if edit.Op != "remove" {
		wrapped, err := Parse(slices.Concat([]byte(`{"value":`), edit.Value, []byte("}")))
		if err != nil {
			return false, err
		}
		value = wrapped.child("value")
	}
	object, err := n.container(edit.Object)
	if last := edit.Object[len(edit.Object)-1]; err != nil && edit.Op == "add" && edit.Attribute == nil && last.Keys != nil {
		object, created = &Node{members: []member{{"id", textNode(last.Keys[0])}}}, true
		err = n.Create(edit.Object[:len(edit.Object)-1], &Node{members: []member{{last.Name, asList(object)}}})
	}
	switch {
	case err != nil:
		return false, err
	case edit.Attribute == nil && value.kind != container:
		return false, invalid("a managed object is a JSON object")
	case edit.Attribute == nil:
		return created, object.setAttributes(cmp.Or(value.child("attributes"), &Node{}))
	case len(edit.Attribute) == 0:
		return false, object.setAttributes(value)
	case edit.Attribute[0] == "id":
		return false, invalid("the id of an object cannot be changed")
	}
	return false, object.editAttribute(edit, value)
}

func (n *Node) setAttributes(attributes *Node) error {
	if attributes.kind != container {
		return invalid("attributes are a JSON object")
	}
	n.members = slices.DeleteFunc(n.members, func(m member) bool { return m.name != "id" && !m.isClass() })
	for _, m := range attributes.members {
		if n.index(m.name) < 0 {
			n.members = append(n.members, m)
		}
	}
	return nil
}

func (n *Node) editAttribute(edit ObjectEdit, value *Node) error {
	missing := plugin.Errorf(http.StatusNotFound, "the attribute %s does not exist", strings.Join(edit.Attribute, "/"))
	last := len(edit.Attribute) - 1
	for _, name := range edit.Attribute[:last] {
		if n = n.child(name); n == nil || n.kind != container {
			return missing
		}
	}
	switch i := n.index(edit.Attribute[last]); {
	case i < 0 && edit.Op != "add":
		return missing
	case i < 0:
		n.members = append(n.members, member{edit.Attribute[last], value})
	case edit.Op == "remove":
		n.members = slices.Delete(n.members, i, i+1)
	default:
		n.members[i].node = value
	}
	return nil
}
