package yang

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/ncmp/pkg/yang/apipath"
)

// A draft is a node of the schema tree while groupings, augments and deviations are applied. The
// tree still has choices, cases and disabled nodes, since paths in the modules lead through them.
type draft struct {
	kind     kind
	name     string
	owner    *file // the module whose namespace the node is in
	from     *statement
	parent   *draft
	children []*draft
	byName   map[draftName]*draft

	disabled bool
	presence bool
	config   string     // "true", "false", or empty to inherit
	typ      *statement // of a leaf or leaf-list
	typedBy  *file      // the module to blame for typ
}

type draftName struct{ module, name string }

var kinds = map[string]kind{
	"container": containerNode, "list": listNode, "leaf": leafNode, "leaf-list": leafListNode,
	"anydata": anyNode, "anyxml": anyNode, "rpc": operationNode, "action": operationNode,
	"input": parametersNode, "output": parametersNode, "choice": choiceNode, "case": caseNode,
	"notification": containerNode,
}

// errLeftOut says that a path leads into a module that was rejected.
var errLeftOut = errors.New("the target's module was left out")

type expander struct {
	*library
	root      *draft
	nodes     map[*file]int
	allNodes  int
	groupings []*statement // those being expanded
}

// expand builds the tree of all modules that are not yet rejected, and rejects those that fail.
func expand(l *library) *draft {
	e := &expander{library: l, root: &draft{}, nodes: map[*file]int{}}
	var augments []*statement
	for _, f := range l.modules {
		for _, part := range f.parts {
			if l.rejected[f.Name] == "" {
				l.reject(f.Name, e.addChildren(e.root, part.top, f, 0))
			}
		}
		augments = append(augments, f.topLevel("augment")...)
	}
	e.augmentAll(augments)
	for _, f := range l.modules {
		for _, deviation := range f.topLevel("deviation") {
			if f.implemented && l.rejected[f.Name] == "" {
				l.reject(f.Name, e.deviate(deviation, f))
			}
		}
	}
	return e.root
}

// addChildren adds to parent the nodes that the substatements of s define.
func (e *expander) addChildren(parent *draft, s *statement, owner *file, depth int) error {
	if depth > maxNesting {
		return s.errorf("nodes and groupings nest deeper than %d", maxNesting)
	}
	for _, child := range s.children {
		_, isNode := kinds[child.keyword]
		if !isNode && child.keyword != "uses" {
			continue
		}
		e.allNodes++
		if e.nodes[owner]++; e.nodes[owner] > maxModuleNodes || e.allNodes > maxSchemaNodes {
			return fmt.Errorf("a module may have %d nodes, and all together %d", maxModuleNodes, maxSchemaNodes)
		}
		add := e.use
		if isNode {
			add = e.addNode
		}
		if err := add(parent, child, owner, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (e *expander) addNode(parent *draft, s *statement, owner *file, depth int) error {
	d := &draft{kind: kinds[s.keyword], name: s.argument, owner: owner, from: s, typ: s.first("type"), typedBy: owner}
	if d.kind == parametersNode {
		if parent.kind != operationNode {
			return s.errorf("not in an rpc or action")
		}
		return e.addChildren(parent.byName[draftName{parent.owner.Name, s.keyword}], s, owner, depth)
	}
	if !apipath.IsIdentifier(d.name) {
		return s.errorf("the name is not an identifier")
	}
	e.refine(d, s)
	d.disabled = d.disabled || !owner.implemented || s.keyword == "notification"
	if parent.kind == choiceNode && d.kind != caseNode {
		implicit := &draft{kind: caseNode, name: d.name, owner: owner, from: s}
		if err := parent.adopt(implicit); err != nil {
			return err
		}
		parent = implicit
	}
	if d.kind == operationNode { // both can be augmented even if they are not written
		for _, name := range []string{"input", "output"} {
			if err := d.adopt(&draft{kind: parametersNode, name: name, owner: owner, from: s}); err != nil {
				return err
			}
		}
	}
	if err := parent.adopt(d); err != nil {
		return err
	}
	return e.addChildren(d, s, owner, depth)
}

func (d *draft) adopt(child *draft) error {
	name := draftName{child.owner.Name, child.name}
	if d.byName[name] != nil {
		return child.from.errorf("defined twice")
	}
	if d.byName == nil {
		d.byName = map[draftName]*draft{}
	}
	child.parent, d.byName[name], d.children = d, child, append(d.children, child)
	return nil
}

// refine applies the properties that a node's own statement, a refine or a deviate can set.
func (e *expander) refine(d *draft, s *statement) {
	d.config = cmp.Or(s.value("config"), d.config)
	d.presence = d.presence || s.first("presence") != nil
	d.disabled = d.disabled || !e.enabled(s)
}

// addConditionally adds the nodes of body, disabled unless the features of condition are enabled.
func (e *expander) addConditionally(parent *draft, body, condition *statement, owner *file, depth int) error {
	first := len(parent.children)
	err := e.addChildren(parent, body, owner, depth)
	if !e.enabled(condition) {
		for _, added := range parent.children[first:] {
			added.disabled = true
		}
	}
	return err
}

func (e *expander) use(parent *draft, uses *statement, owner *file, depth int) error {
	grouping, err := e.lookup(uses, "grouping", uses.argument)
	if err != nil {
		return err
	}
	if slices.Contains(e.groupings, grouping) {
		return grouping.errorf("uses itself")
	}
	e.groupings = append(e.groupings, grouping)
	err = e.addConditionally(parent, grouping, uses, owner, depth)
	e.groupings = e.groupings[:len(e.groupings)-1]
	if err != nil {
		return err
	}
	for augment := range uses.all("augment") {
		target, err := e.target(parent, augment, owner)
		if err == nil {
			err = e.addConditionally(target, augment, augment, owner, depth)
		}
		if err != nil {
			return err
		}
	}
	for refine := range uses.all("refine") {
		target, err := e.target(parent, refine, owner)
		if err != nil {
			return err
		}
		e.refine(target, refine)
	}
	return nil
}

// target follows the schema node identifier in the argument of s. The names of the statement's own
// module mean those of owner, since a grouping's nodes are in the namespace where it is used.
func (e *expander) target(at *draft, s *statement, owner *file) (*draft, error) {
	for step := range strings.SplitSeq(strings.Trim(s.argument, "/ \t\n"), "/") {
		prefix, name := splitPrefix(strings.TrimSpace(step))
		in, err := e.imported(s.file, prefix)
		if err != nil {
			if e.rejected[s.file.imports[prefix].Name] != "" && s.parent.parent == nil {
				return nil, errLeftOut
			}
			return nil, s.errorf("%v", err)
		}
		if in == s.file.owner {
			in = owner
		}
		if e.rejected[in.Name] != "" && s.parent.parent == nil {
			return nil, errLeftOut
		}
		if at = at.byName[draftName{in.Name, name}]; at == nil {
			return nil, s.errorf("there is no node %s:%s", in.Name, name)
		}
	}
	return at, nil
}

// augmentAll applies the top-level augments. One may aim at nodes that another adds, and that other
// has the shorter path.
func (e *expander) augmentAll(augments []*statement) {
	slices.SortStableFunc(augments, func(a, b *statement) int {
		return cmp.Compare(strings.Count(a.argument, "/"), strings.Count(b.argument, "/"))
	})
	for _, augment := range augments {
		owner := e.revisions[augment.file.owner.Name][0]
		if e.rejected[owner.Name] != "" {
			continue
		}
		target, err := e.target(e.root, augment, owner)
		if err == nil {
			err = e.addConditionally(target, augment, augment, owner, strings.Count(augment.argument, "/"))
		}
		if owner.implemented && !errors.Is(err, errLeftOut) {
			e.reject(owner.Name, err)
		}
	}
}

func (e *expander) deviate(deviation *statement, by *file) error {
	target, err := e.target(e.root, deviation, by)
	if errors.Is(err, errLeftOut) {
		return nil
	} else if err != nil {
		return err
	}
	for deviate := range deviation.all("deviate") {
		switch deviate.argument {
		case "not-supported":
			target.disabled = true
		case "add", "replace":
			e.refine(target, deviate)
			if typ := deviate.first("type"); typ != nil {
				target.typ, target.typedBy = typ, by
			}
		}
	}
	return nil
}
