package device

import (
	"embed"
	"io/fs"
	"path"
	"regexp"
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
