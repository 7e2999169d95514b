package graph

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// These types' names show in the YAML library's messages.
type (
	rulesFile struct {
		Vertices map[string]propertyRules `yaml:"vertices"`
		Edges    []edgeRule               `yaml:"edges"`
		// These two are allowed on every vertex, and on every edge.
		VertexProperties propertyRules `yaml:"vertex-properties"`
		EdgeProperties   propertyRules `yaml:"edge-properties"`
	}
	edgeRule struct {
		Source, Type, Target string
		Properties           propertyRules
	}
	propertyRules map[string]propertyRule
	propertyRule  struct {
		Type     string
		Required bool
		Default  *string
	}
)

// ParseRules reads a rules file, in YAML or JSON.
func ParseRules(text []byte) (*Rules, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	var file rulesFile
	if err := decoder.Decode(&file); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	var further any
	if err := decoder.Decode(&further); further != nil || err != nil && !errors.Is(err, io.EOF) {
		return nil, cmp.Or(err, errors.New("it holds more than one document"))
	}
	if len(file.Vertices)+len(file.Edges) == 0 {
		return nil, errors.New("it names no vertices and no edges, and so would refuse every event")
	}
	rules := &Rules{vertices: map[string]schema{}, edges: map[edge]schema{}}
	for name, own := range file.Vertices {
		rules.vertices[name] = schemaOf(file.VertexProperties, own)
	}
	for i, rule := range file.Edges {
		e := edge{rule.Source, rule.Type, rule.Target}
		if e.source == "" || e.kind == "" || e.target == "" {
			return nil, fmt.Errorf("edge %d needs a source, a type and a target", i+1)
		}
		if _, twice := rules.edges[e]; twice {
			return nil, fmt.Errorf("edge %d repeats %q from %q to %q", i+1, e.kind, e.source, e.target)
		}
		rules.edges[e] = schemaOf(file.EdgeProperties, rule.Properties)
	}
	return rules, nil
}

func schemaOf(common, own propertyRules) schema {
	all := propertyRules{}
	maps.Copy(all, common)
	maps.Copy(all, own)
	s := schema{}
	for name, rule := range all {
		s[name] = property{kind: rule.kind(), required: rule.Required, fallback: rule.Default}
	}
	return s
}

func (p propertyRule) kind() string {
	return cmp.Or(strings.ToLower(p.Type), "string")
}

// UnmarshalYAML takes a type's name for a whole rule.
func (p *propertyRule) UnmarshalYAML(node *yaml.Node) error {
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		// Node.Decode does not heed KnownFields.
		if key := node.Content[i]; !slices.Contains([]string{"type", "required", "default"}, key.Value) {
			return fmt.Errorf("line %d: a property has a type, required and a default, but no %q", key.Line, key.Value)
		}
	}
	type property propertyRule
	if node.Kind == yaml.ScalarNode {
		p.Type = node.Value
	} else if err := node.Decode((*property)(p)); err != nil {
		return err
	}
	switch takes := kinds[p.kind()]; {
	case takes == nil:
		return fmt.Errorf("line %d: the type %q is not one of %s", node.Line, p.Type, kindNames())
	case p.Default != nil && !p.Required:
		return fmt.Errorf("line %d: only a required property gets its default", node.Line)
	case p.Default != nil && !takes(*p.Default):
		return fmt.Errorf("line %d: the default %q is no %s", node.Line, *p.Default, p.kind())
	}
	return nil
}
