package device

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	dmiv1 "example.com/ncmp/proto/dmi/v1"
)

//go:embed yang
var yangFiles embed.FS

// Module is a YANG module that the devices implement.
type Module struct {
	*dmiv1.Module
	Source string
}

func loadModules() ([]Module, error) {
	names, err := fs.Glob(yangFiles, "yang/*.yang")
	if err != nil {
		return nil, err
	}
	namespace := regexp.MustCompile(`namespace "([^"]+)"`)
	modules := make([]Module, len(names))
	for i, file := range names {
		source, err := yangFiles.ReadFile(file)
		if err != nil {
			return nil, err
		}
		name, revision, _ := strings.Cut(strings.TrimSuffix(path.Base(file), ".yang"), "@")
		modules[i] = Module{&dmiv1.Module{Name: name, Revision: revision, Namespace: string(namespace.FindSubmatch(source)[1])}, string(source)}
	}
	return modules, nil
}

// The tags of ONAP's load test, each with as many modules of the same size as its stub has.
const (
	loadTestTags    = "tagA tagB tagC tagD tagE"
	loadTestModules = 200
	loadTestLeaves  = 500
)

// ModulesOf lists the modules of a tag. Those made up for a load test have no Source; see YANG.
func (f *Fleet) ModulesOf(tag string) []Module {
	modules := slices.Clone(f.Modules)
	if slices.Contains(strings.Fields(loadTestTags), tag) {
		for len(modules) < loadTestModules {
			name := fmt.Sprintf("%s-module-%d", tag, len(modules)+1)
			modules = append(modules, Module{Module: &dmiv1.Module{Name: name, Revision: "2026-01-01", Namespace: "urn:example:" + name}})
		}
	}
	return modules
}

// YANG is the module's text.
func (m Module) YANG() string {
	if m.Source != "" {
		return m.Source
	}
	text := fmt.Appendf(nil, "module %s {\n  namespace %q;\n  prefix m;\n  revision %s;\n", m.GetName(), m.GetNamespace(), m.GetRevision())
	for i := range loadTestLeaves {
		text = fmt.Appendf(text, "  leaf setting-%03d { type string; description \"Never read.\"; }\n", i)
	}
	return string(text) + "}\n"
}
