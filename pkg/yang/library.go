package yang

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A library holds the parsed sources, and resolves the names by which they refer to each other.
type library struct {
	revisions   map[string][]*file // by name, the preferred one first
	modules     []*file            // the preferred revision of each, by name
	definitions map[definitionKey]*statement
	features    map[*statement]bool
	rejected    map[string]string // reasons by module
}

// A definitionKey names a typedef, grouping, feature or identity by the statement that holds it.
// For one at the top of a submodule, that is its module.
type definitionKey struct {
	scope         *statement
	keyword, name string
}

var declaredName = regexp.MustCompile(`(?m)^\W*(?:sub)?module\s+["']?([\w.-]+)`)

func newLibrary(sources []Source) *library {
	l := &library{
		revisions:   map[string][]*file{},
		definitions: map[definitionKey]*statement{},
		features:    map[*statement]bool{},
		rejected:    map[string]string{},
	}
	var files []*file
	deviating := map[string]bool{}
	for i, source := range sources {
		f, err := parseFile(source)
		if err != nil {
			name := fmt.Sprintf("source %d", i+1)
			if match := declaredName.FindStringSubmatch(source.Text); match != nil {
				name = strings.Clone(match[1])
			}
			l.reject(name, err)
			continue
		}
		files = append(files, f)
		for _, name := range source.Deviations {
			deviating[name] = true
		}
	}
	slices.SortStableFunc(files, func(a, b *file) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), compareBool(a.source.ImportOnly, b.source.ImportOnly), cmp.Compare(b.Revision, a.Revision))
	})
	for _, f := range files {
		l.revisions[f.Name] = append(l.revisions[f.Name], f)
	}
	for _, f := range files {
		if f.BelongsTo != "" {
			continue
		}
		err := l.include(f, f)
		if l.revisions[f.Name][0] == f {
			f.implemented = !f.source.ImportOnly || deviating[f.Name]
			l.modules = append(l.modules, f)
			l.reject(f.Name, err)
		}
	}
	return l
}

func compareBool(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// reject keeps the first reason for which a module is left out. A nil error is no reason.
func (l *library) reject(name string, err error) {
	if err != nil && l.rejected[name] == "" {
		l.rejected[name] = err.Error()
	}
}

// find returns the wanted revision if it is there, and otherwise the preferred one.
func (l *library) find(wanted Dependency) (*file, error) {
	revisions := l.revisions[wanted.Name]
	if len(revisions) == 0 {
		return nil, fmt.Errorf("%s is missing or does not parse", wanted.Name)
	}
	exact := slices.IndexFunc(revisions, func(f *file) bool { return f.Revision == wanted.Revision })
	if wanted.Revision == "" || exact < 0 {
		return revisions[0], nil
	}
	return revisions[exact], nil
}

// include makes part, and the submodules that it includes, parts of owner.
func (l *library) include(owner, part *file) error {
	if slices.Contains(owner.parts, part) {
		return nil
	}
	part.owner = cmp.Or(part.owner, owner)
	owner.parts = append(owner.parts, part)
	l.index(part.top, owner.top)
	for _, wanted := range part.Includes {
		submodule, err := l.find(wanted)
		if err != nil {
			return fmt.Errorf("the submodule %w", err)
		}
		if submodule.BelongsTo != owner.Name {
			return fmt.Errorf("%s is not a submodule of %s", submodule.Name, owner.Name)
		}
		if err := l.include(owner, submodule); err != nil {
			return err
		}
	}
	return nil
}

func (l *library) index(s, scope *statement) {
	for _, child := range s.children {
		switch child.keyword {
		case "typedef", "grouping", "feature", "identity":
			l.definitions[definitionKey{scope, child.keyword, child.argument}] = child
		}
		l.index(child, child)
	}
}

// splitPrefix splits prefix:name. The prefix may be absent.
func splitPrefix(reference string) (prefix, name string) {
	if prefix, name, found := strings.Cut(reference, ":"); found {
		return prefix, name
	}
	return "", reference
}

// imported returns the module for which a prefix stands in a file.
func (l *library) imported(in *file, prefix string) (*file, error) {
	if prefix == "" || prefix == in.Prefix {
		return in.owner, nil
	}
	wanted, declared := in.imports[prefix]
	if !declared {
		return nil, fmt.Errorf("no import has the prefix %q", prefix)
	}
	found, err := l.find(wanted)
	if err != nil {
		return nil, fmt.Errorf("the imported module %w", err)
	}
	if found.BelongsTo != "" {
		return nil, fmt.Errorf("the imported %s is a submodule", found.Name)
	}
	return found, nil
}

// lookup finds the typedef, grouping, feature or identity to which a statement refers.
func (l *library) lookup(from *statement, keyword, reference string) (*statement, error) {
	prefix, name := splitPrefix(reference)
	in, err := l.imported(from.file, prefix)
	if err != nil {
		return nil, from.errorf("%v", err)
	}
	for scope := from.parent; scope != nil && in == from.file.owner; scope = scope.parent {
		if found := l.definitions[definitionKey{scope, keyword, name}]; found != nil {
			return found, nil
		}
	}
	if found := l.definitions[definitionKey{in.top, keyword, name}]; found != nil {
		return found, nil
	}
	return nil, from.errorf("%s has no %s %s", in.Name, keyword, name)
}

// topLevel returns a module's statements with the keyword, those of its submodules included.
func (f *file) topLevel(keyword string) []*statement {
	var found []*statement
	for _, part := range f.parts {
		found = slices.AppendSeq(found, part.top.all(keyword))
	}
	return found
}
