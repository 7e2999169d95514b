package stack

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"

	"gopkg.in/yaml.v3"
)

// withParts lays the paths and components of proto/openapi/parts/*.yaml over the document.
func withParts(base string) []byte {
	read := func(data []byte) (document Object) {
		if err := yaml.Unmarshal(data, &document); err != nil {
			panic(err)
		}
		return document
	}
	whole := read([]byte(base))
	files, _ := filepath.Glob(Path("proto", "openapi", "parts", "*.yaml"))
	for _, file := range files {
		data, _ := os.ReadFile(file)
		part := read(data)
		paths, _ := part["paths"].(Object)
		maps.Copy(whole["paths"].(Object), paths)
		components, _ := part["components"].(Object)
		for kind, entries := range components {
			if whole["components"].(Object)[kind] == nil {
				whole["components"].(Object)[kind] = Object{}
			}
			maps.Copy(whole["components"].(Object)[kind].(Object), entries.(Object))
		}
		delete(part, "paths")
		delete(part, "components")
		maps.Copy(whole, part)
	}
	data, err := json.Marshal(whole)
	if err != nil {
		panic(err)
	}
	return data
}
