package yang

import (
	"errors"
	"fmt"

	"example.com/ncmp/pkg/yang/apipath"
)

// A Source is a module or submodule, with what a device says about it. For a submodule, only the
// text counts.
type Source struct {
	Text        string
	Features    []string // the enabled ones
	AllFeatures bool     // enables every feature, for a device that does not list them
	// ImportOnly marks a module that only lends definitions to others. Its data nodes, augments and
	// deviations are not in the schema.
	ImportOnly bool
	// Deviations names modules whose deviations apply even if they are marked ImportOnly. Those of
	// any other module always apply.
	Deviations []string
}

// A Header is what a module or submodule says about itself.
type Header struct {
	Name      string
	Revision  string // the latest, or empty
	Namespace string // empty for a submodule
	Prefix    string
	BelongsTo string // the module of a submodule
	Imports   []Dependency
	Includes  []Dependency
}

// A Dependency is an imported module or an included submodule.
type Dependency struct {
	Name     string
	Revision string // empty if any will do
}

// ReadHeader parses a module or submodule, to learn its name and which other texts it needs.
func ReadHeader(text string) (Header, error) {
	f, err := parseFile(Source{Text: text})
	if err != nil {
		return Header{}, err
	}
	return f.Header, nil
}

// A file is a parsed source.
type file struct {
	Header
	source  Source
	top     *statement
	imports map[string]Dependency // by prefix
	// owner is the file itself, or for a submodule the module that includes it.
	owner *file

	// The rest is set for modules only.
	module      *module
	parts       []*file // the module and its submodules
	implemented bool
}

func parseFile(source Source) (*file, error) {
	f := &file{source: source, imports: map[string]Dependency{}}
	top, err := parseStatements(source.Text, f)
	if err != nil {
		return nil, err
	}
	f.top = top
	f.Header = Header{Name: top.argument, Namespace: top.value("namespace"), Prefix: top.value("prefix")}
	if belongsTo := top.first("belongs-to"); belongsTo != nil {
		f.BelongsTo, f.Prefix = belongsTo.argument, belongsTo.value("prefix")
	}
	for _, s := range top.children {
		switch dependency := (Dependency{s.argument, s.value("revision-date")}); s.keyword {
		case "revision":
			f.Revision = max(f.Revision, s.argument)
		case "import":
			f.Imports = append(f.Imports, dependency)
			f.imports[s.value("prefix")] = dependency
		case "include":
			f.Includes = append(f.Includes, dependency)
		}
	}
	switch {
	case !apipath.IsIdentifier(f.Name) || !apipath.IsIdentifier(f.Prefix):
		return nil, fmt.Errorf("the name %.64q or the prefix %.64q is not an identifier", f.Name, f.Prefix)
	case (top.keyword == "submodule") != (f.BelongsTo != ""):
		return nil, errors.New("a submodule, and only a submodule, has belongs-to")
	case top.keyword == "module" && f.Namespace == "":
		return nil, errors.New("the module has no namespace")
	}
	return f, nil
}
