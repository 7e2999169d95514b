package graph

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/ncmp/internal/plainjson"
)

// Rules say which vertices, edges and properties there are.
type Rules struct {
	vertices map[string]schema
	edges    map[edge]schema
}

type edge struct {
	source, kind, target string
}

// A schema is the properties that a vertex or an edge may have.
type schema map[string]property

type property struct {
	kind     string
	required bool
	fallback *string
}

// apply drops the properties that the rules do not name, adds defaults, and checks the rest.
func (r *Rules) apply(event Event) error {
	if vertex := event.Vertex; vertex != nil {
		allowed, ok := r.vertices[vertex.Type]
		if !ok {
			return fmt.Errorf("there is no vertex type %q", vertex.Type)
		}
		return allowed.apply(vertex)
	}
	e := event.Relationship
	allowed, ok := r.edges[edge{e.Source.Type, e.Type, e.Target.Type}]
	if !ok {
		return fmt.Errorf("there is no edge %q from %q to %q", e.Type, e.Source.Type, e.Target.Type)
	}
	return allowed.apply(e)
}

func (s schema) apply(entity *Entity) error {
	kept := Properties{}
	var faults []string
	for name, p := range s {
		raw := entity.Properties[name]
		switch value := gjson.ParseBytes(raw); {
		case value.Type != gjson.Null && p.takes(value):
			kept[name] = raw
		case value.Type != gjson.Null:
			faults = append(faults, fmt.Sprintf("%s is %.60s, which is no %s", name, raw, p.kind))
		case p.required && p.fallback != nil:
			kept[name] = plainjson.Bytes(*p.fallback) // Spike gives a default as a string, whatever its type
		case p.required:
			faults = append(faults, name+" is required")
		}
	}
	if len(faults) > 0 {
		slices.Sort(faults)
		return fmt.Errorf("in %s %q, %s", entity.Type, entity.Key, strings.Join(faults, "; "))
	}
	entity.Properties = kept
	return nil
}

func (p property) takes(value gjson.Result) bool {
	return value.Type != gjson.JSON && kinds[p.kind](cmp.Or(text(value), value.Raw))
}

// kinds check a value's text, so that "33" is an integer just as 33 is.
var kinds = map[string]func(string) bool{
	"string":  func(string) bool { return true },
	"boolean": func(s string) bool { return strings.EqualFold(s, "true") || strings.EqualFold(s, "false") },
	"integer": func(s string) bool { return isWhole(s, 32) },
	"long":    func(s string) bool { return isWhole(s, 64) },
	"float":   isNumber,
	"double":  isNumber,
}

func kindNames() string {
	return strings.Join(slices.Sorted(maps.Keys(kinds)), ", ")
}

func isWhole(s string, bits int) bool {
	_, err := strconv.ParseInt(s, 10, bits)
	return err == nil
}

func isNumber(s string) bool {
	number, err := strconv.ParseFloat(s, 64)
	return err == nil && !math.IsNaN(number) && !math.IsInf(number, 0)
}
