package change

import (
	"fmt"
	"slices"
	"strings"

	"example.com/ncmp/pkg/yang"
	"example.com/ncmp/pkg/yang/apipath"
	"example.com/ncmp/services/config-manager/internal/audit"
	"example.com/ncmp/services/config-manager/internal/document"
)

// OfRules is the intent to have no deviation.
func OfRules(schema *yang.Schema, rules *audit.Plan) (*Intent, error) {
	if len(rules.Warnings) > 0 {
		return nil, fmt.Errorf("its modules refuse the rules: %s", strings.TrimSuffix(rules.Warnings[0], audit.ComparedAsJSON))
	}
	intent, names := &Intent{schema: schema}, rules.PartsAmong(nil)
	for _, name := range names {
		scope, err := schema.ParsePath(name)
		if err != nil || !schema.Top().Child(name).IsContainer() {
			scope = schema.Root()
		}
		intent.addScope(scope)
	}
	intent.apply = func(scope yang.Path, current *yang.Tree) (*yang.Tree, error) {
		found := deviations(schema, rules, scope, current)
		edits := make([]yang.Edit, len(found))
		for i, deviation := range found {
			var err error
			if edits[i], err = mendOf(schema, deviation); err != nil {
				return nil, fmt.Errorf("its modules refuse what the rules ask: %w", err)
			}
		}
		mended, err := current.Apply(edits...)
		if err != nil {
			return nil, err
		}
		if left := deviations(schema, rules, scope, mended); len(left) > 0 {
			return nil, fmt.Errorf("no edit makes %s meet all the rules", left[0].Path)
		}
		return mended, nil
	}
	return intent, nil
}

func deviations(schema *yang.Schema, rules *audit.Plan, scope yang.Path, tree *yang.Tree) (found []audit.Deviation) {
	parts, _ := document.Split(schema, []byte(encode(schema.Root(), tree))) // it was decoded
	for _, name := range rules.PartsAmong(nil) {
		if top, err := schema.ParsePath(name); err != nil || !scope.Contains(top) {
			continue
		}
		part := document.Part{Name: name}
		if at := slices.IndexFunc(parts, func(p document.Part) bool { return p.Name == name }); at >= 0 {
			part = parts[at]
		}
		rules.Check(part.In(schema), func(d audit.Deviation) bool {
			found = append(found, d)
			return true
		})
	}
	return found
}

// mendOf gives a node its expected value, or removes it. A key stands for its entry.
func mendOf(schema *yang.Schema, d audit.Deviation) (yang.Edit, error) {
	segments, err := apipath.Parse(d.Path)
	if err != nil {
		return yang.Edit{}, err
	}
	var parent yang.Node
	node, value := schema.Top(), string(d.Expected)
	for _, s := range segments {
		parent, node = node, node.Child(strings.TrimPrefix(s.Module+":"+s.Name, ":"))
	}
	if slices.Contains(parent.Keys(), segments[len(segments)-1].Name) {
		segments, value = segments[:len(segments)-1], "{}"
	}
	path, err := schema.ParsePath(apipath.Format(segments))
	switch last := segments[len(segments)-1]; {
	case err != nil:
		return yang.Edit{}, err
	case len(d.Expected) == 0:
		return yang.NewEdit(yang.Remove, path, nil)
	default:
		return yang.NewEdit(yang.Merge, path, fmt.Appendf(nil, `{"%s":%s}`, last.Name, value))
	}
}
