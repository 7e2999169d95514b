package driver

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/plugin"
	"example.com/ncmp/services/dmi-plugin-stub/internal/device"
	"example.com/ncmp/services/dmi-plugin-stub/internal/tree"
)

// An object is a managed object in a device's tree. ManagedElement=<the device's id> is radio:node.
type object struct {
	device, class, id string
	path              tree.Path
	// attribute is the steps after /attributes, or nil.
	attribute []string
}

// locate reads a distinguished name, which may go on with /attributes or #/attributes.
func locate(name string) (o object, err error) {
	steps := strings.FieldsFunc(name, func(r rune) bool { return r == '/' || r == '#' })
	if at := slices.Index(steps, "attributes"); at >= 0 {
		steps, o.attribute = steps[:at], steps[at+1:]
	}
	for _, step := range steps {
		var named bool
		switch o.class, o.id, named = strings.Cut(step, "="); {
		case !named:
			return o, plugin.Errorf(http.StatusBadRequest, "%q is not a step such as cell=1", step)
		case o.path != nil:
			o.path = append(o.path, tree.Step{Name: o.class, Keys: []string{o.id}})
		case o.class == "ManagedElement":
			o.device, o.path = o.id, tree.Path{{Name: "radio:node"}}
		}
	}
	if o.path == nil {
		return o, plugin.Errorf(http.StatusNotFound, "%s is in no ManagedElement", name)
	}
	return o, nil
}

func (o object) edit(op string, value []byte) tree.ObjectEdit {
	return tree.ObjectEdit{Op: op, Object: o.path, Attribute: o.attribute, Value: value}
}

// editObjects makes all edits to a device or none, and reports each. It tells whether the last has created its object.
func (d Driver) editObjects(ctx context.Context, id string, edits ...tree.ObjectEdit) (created bool, err error) {
	if _, err := d.reach(ctx, id, device.DataCalls); err != nil {
		return false, err
	}
	var writes []plugin.Write
	err = d.Fleet.Change(ctx, id, "", func(data *tree.Node) (err error) {
		writes = nil
		for _, edit := range edits {
			if created, err = data.EditObject(edit); err != nil {
				return err
			}
			writes = append(writes, writeOf(data, edit.Object))
		}
		return nil
	})
	for i := 0; i < len(writes) && err == nil; i++ {
		if err := d.report(ctx, id, writes[i]); err != nil {
			zerolog.Ctx(ctx).Warn().Err(err).Msg("a change was not reported")
		}
	}
	return created, err
}

// writeOf is the passthrough write that would have left a resource as it is.
func writeOf(data *tree.Node, path tree.Path) plugin.Write {
	whole, _ := tree.ParseOptions("") // no options cannot be wrong
	resource, err := data.Read(path, whole)
	if err != nil {
		return plugin.Write{Operation: plugin.Delete, Resource: path.String()}
	}
	return plugin.Write{Operation: plugin.Update, Resource: path.String(), Data: resource.JSON()}
}
