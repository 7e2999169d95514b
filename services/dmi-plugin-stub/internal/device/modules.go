package device

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/ncmp/pkg/plugin"
)

//go:embed yang
var yangFiles embed.FS

func loadModules() ([]plugin.Module, error) {
	names, err := fs.Glob(yangFiles, "yang/*.yang")
	if err != nil {
		return nil, err
	}
	namespace := regexp.MustCompile(`namespace "([^"]+)"`)
	modules := make([]plugin.Module, len(names))
	for i, file := range names {
		source, err := yangFiles.ReadFile(file)
		if err != nil {
			return nil, err
		}
		name, revision, _ := strings.Cut(strings.TrimSuffix(path.Base(file), ".yang"), "@")
		modules[i] = plugin.Module{
			Name: name, Revision: revision, Namespace: string(namespace.FindSubmatch(source)[1]),
			YANG: func(context.Context) (string, error) { return string(source), nil },
		}
	}
	return modules, nil
}

// The tags of ONAP's load test, each with as many modules of the same size as its stub has.
const (
	loadTestTags    = "tagA tagB tagC tagD tagE"
	loadTestModules = 200
	loadTestLeaves  = 500
)

// ModulesOf lists the modules of a tag.
func (f *Fleet) ModulesOf(tag string) []plugin.Module {
	modules := slices.Clone(f.Modules)
	if slices.Contains(strings.Fields(loadTestTags), tag) {
		for len(modules) < loadTestModules {
			modules = append(modules, madeUp(fmt.Sprintf("%s-module-%d", tag, len(modules)+1)))
		}
	}
	return modules
}

func madeUp(name string) plugin.Module {
	m := plugin.Module{Name: name, Revision: "2026-01-01", Namespace: "urn:example:" + name}
	m.YANG = func(context.Context) (string, error) {
		text := fmt.Appendf(nil, "module %s {\n  namespace %q;\n  prefix m;\n  revision %s;\n", m.Name, m.Namespace, m.Revision)
		for i := range loadTestLeaves {
			text = fmt.Appendf(text, "  leaf setting-%03d { type string; description \"Never read.\"; }\n", i)
		}
		return string(text) + "}\n", nil
	}
	return m
}
