package yang

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Load makes a schema of modules and submodules, given in any order.
//
// A module that cannot be loaded is left out, and named by [Schema.Rejected]. Other modules still
// use those of its typedefs, groupings and identities that are sound.
func Load(sources []Source) *Schema {
	l := newLibrary(sources)
	s := &Schema{byName: map[string]*module{}, byNamespace: map[string]*module{}, byPrefix: map[string]*module{}}
	for _, f := range l.modules {
		l.reject(f.Name, s.register(f))
	}
	types := newTypeCompiler(l)
	// A module can fail after it has changed the nodes of others, so the rest is then built anew.
	for before := -1; before != len(l.rejected); {
		before = len(l.rejected)
		s.root = compile(l, types, expand(l))
	}
	for _, name := range slices.Sorted(maps.Keys(l.rejected)) {
		s.rejected = append(s.rejected, Rejection{name, l.rejected[name]})
	}
	return s
}

func (s *Schema) register(f *file) error {
	m := &module{name: f.Name, namespace: f.Namespace, prefix: f.Prefix, xmlPrefix: f.Prefix, identities: map[string]*identity{}}
	if strings.HasPrefix(strings.ToLower(m.prefix), "xml") { // reserved by XML
		m.xmlPrefix = "_" + m.prefix
	}
	for n, stem := 2, m.xmlPrefix; s.byPrefix[m.xmlPrefix] != nil || m.xmlPrefix == netconfPrefix || m.xmlPrefix == yangPrefix; n++ {
		m.xmlPrefix = stem + strconv.Itoa(n)
	}
	f.module, s.byName[m.name], s.byPrefix[m.xmlPrefix] = m, m, m
	// Modules that share a namespace are told apart by the names of their nodes.
	if s.byNamespace[m.namespace] == nil {
		s.byNamespace[m.namespace] = m
	}
	if err := checkCharacters(m.namespace); err != nil {
		return fmt.Errorf("the namespace %w", err)
	}
	return nil
}
