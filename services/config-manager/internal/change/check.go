package change

import (
	"fmt"
	"maps"
	"slices"

	"example.com/ncmp/internal/cpspath"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/yang"
	"example.com/ncmp/services/config-manager/internal/document"
)

// Check is a test of the operational data of devices with one schema. It is safe for concurrent use.
type Check struct {
	// Read is the one that Run needs.
	Read Read

	schema    *yang.Schema
	resource  yang.Path
	text      string
	path      *cpspath.Path
	mustMatch bool
}

// NewCheck reads resource, or without one the top-level container at which the cps-path starts, or else everything.
// It refuses a name that the schema lacks, since a misspelt check could never fail.
func NewCheck(schema *yang.Schema, resource, text string, mustMatch bool) (c Check, err error) {
	c = Check{schema: schema, text: text, mustMatch: mustMatch}
	if c.path, err = cpspath.Parse(text); err != nil {
		return c, fmt.Errorf("the check %.200s is wrong %w", text, err)
	}
	if first := c.path.Steps[0].Name.Text; resource == "" && !c.path.Anywhere && schema.Top().Child(first).IsContainer() {
		resource = schema.Top().Child(first).Member(schema.Top())
	}
	if c.resource, err = schema.ParsePath(resource); err != nil {
		return c, fmt.Errorf("its modules refuse the resource of the check %.200s: %w", text, err)
	}
	c.Read = Read{Datastore: dmi.Operational, Resource: resourceOf(c.resource)}
	unknown := namesIn(c.path)
	dropKnown(schema.Top(), unknown)
	if len(unknown) > 0 {
		return c, fmt.Errorf("its modules have no %.100q, which the check %.200s names", slices.Sorted(maps.Keys(unknown))[0], text)
	}
	return c, nil
}

func namesIn(path *cpspath.Path) map[string]bool {
	names := map[string]bool{document.LocalName(path.Attribute.Text): true}
	for _, step := range slices.Concat(path.Steps, path.Ancestors) {
		names[document.LocalName(step.Name.Text)] = true
		for _, comparison := range slices.Concat(slices.Concat(step.Conditions...)...) {
			names[document.LocalName(comparison.Leaf.Text)] = true
		}
	}
	delete(names, "")
	return names
}

func dropKnown(parent yang.Node, names map[string]bool) {
	for _, child := range parent.Children() {
		if delete(names, document.LocalName(child.Member(parent))); len(names) > 0 {
			dropKnown(child, names)
		}
	}
}

// Run fails if the device does.
func (c Check) Run(answers Answers) error {
	tree, err := decode(c.resource, answers[c.Read])
	if err != nil {
		return err
	}
	parts, err := document.Split(c.schema, []byte(encode(c.schema.Root(), tree)))
	if err != nil {
		return err
	}
	query, match := document.NewQuery(c.path, true), ""
	for _, part := range parts {
		query.Each(part.In(c.schema), func(m document.Match) bool {
			match = m.XPath()
			return false
		})
	}
	switch {
	case c.mustMatch && match == "":
		return fmt.Errorf("a check failed: nothing matches %s", c.text)
	case !c.mustMatch && match != "":
		return fmt.Errorf("a check failed: %s matches %s", match, c.text)
	}
	return nil
}
