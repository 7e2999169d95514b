package yang

// EncodeEdits returns the content of <config> and the <default-operation> of one <edit-config> that makes
// all the edits. It is for a device without a candidate, where only one call can be all or nothing.
//
// NETCONF gives no order to the parts of one call, so it fails if one target lies within another.
func EncodeEdits(edits ...Edit) (config []byte, defaultOperation string, err error) {
	if len(edits) == 1 {
		return edits[0].XML(), edits[0].DefaultOperation(), nil
	}
	root := &editNode{}
	for i := range edits {
		if !root.add(&edits[i]) {
			return nil, "", faultAt(edits[i].Path, tagInvalidValue, "the target of edit %.100q overlaps that of another", edits[i].ID)
		}
	}
	var w xmlWriter
	if len(edits) > 0 {
		w.schema = edits[0].Path.schema
	}
	w.editNodes(root, nil, false)
	return w.out, "none", nil
}

// An editNode is the target of an edit, or an ancestor of some.
type editNode struct {
	step     step
	edit     *Edit
	children []*editNode
	byStep   map[stepKey]*editNode
	// mustExist is set above an edit without a value, which must not create its ancestors.
	mustExist bool
}

type stepKey struct {
	node *schemaNode
	keys string
}

func (n *editNode) add(edit *Edit) (disjoint bool) {
	for _, s := range edit.Path.steps {
		if n.edit != nil {
			return false
		}
		n.mustExist = n.mustExist || !edit.Operation.takesValue()
		key := stepKey{s.node, joinKeys(s.keys)}
		if n.byStep == nil {
			n.byStep = map[stepKey]*editNode{}
		}
		if n.byStep[key] == nil {
			n.byStep[key] = &editNode{step: s}
			n.children = append(n.children, n.byStep[key])
		}
		n = n.byStep[key]
	}
	disjoint = n.edit == nil && n.children == nil
	n.edit = edit
	return disjoint
}

func (w *xmlWriter) editNodes(ancestor *editNode, parent *module, merging bool) {
	for _, n := range ancestor.children {
		if n.edit != nil {
			w.target(*n.edit, parent)
			continue
		}
		w.start(n.step.node, parent)
		if !merging && !n.mustExist {
			w.operation(Merge)
		}
		w.out = append(w.out, '>')
		w.nodes(n.step.bare().children, n.step.node.module)
		w.editNodes(n, n.step.node.module, !n.mustExist)
		w.end(n.step.node)
	}
}
