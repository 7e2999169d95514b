// Package watch keeps what NCMP asks the stub to watch, and tells which writes touch any of it.
package watch

import (
	"regexp"
	"slices"
	"strings"

	"example.com/ncmp/services/dmi-plugin-stub/internal/tree"
)

var (
	// A step ends at a slash outside its predicates.
	stepPattern = regexp.MustCompile(`/?((?:[^/\[]|\[(?:[^\]'"]|'[^']*'|"[^"]*")*\])*)`)
	keyPattern  = regexp.MustCompile(`\[\s*@?[\w:.-]+\s*=\s*(?:'([^']*)'|"([^"]*)"|(\d+))\s*\]`)
)

// touches tells whether a write to a resource can change what is watched: the
// resource is above, at or below the path. What the stub cannot evaluate counts as touched.
func touches(path string, resource tree.Path) bool {
	for alternative := range strings.SplitSeq(path, "|") {
		if overlap(strings.TrimSpace(alternative), resource) {
			return true
		}
	}
	return false
}

func overlap(path string, resource tree.Path) bool {
	for i, step := range stepPattern.FindAllStringSubmatch(path, len(resource)) {
		name, keys := readStep(step[1])
		if name == "" { // "//" is any depth
			return true
		}
		if name != "*" && unprefixed(name) != unprefixed(resource[i].Name) {
			return false
		}
		if len(keys) == len(resource[i].Keys) && slices.ContainsFunc(keys, func(key string) bool { return !slices.Contains(resource[i].Keys, key) }) {
			return false
		}
	}
	return true
}

// readStep takes keys as RESTCONF writes them, or as XPath does.
func readStep(step string) (name string, keys []string) {
	if path, err := tree.ParsePath(step); err == nil && len(path) == 1 {
		return path[0].Name, path[0].Keys
	}
	for _, key := range keyPattern.FindAllStringSubmatch(step, -1) {
		keys = append(keys, key[1]+key[2]+key[3])
	}
	name, _, _ = strings.Cut(step, "[")
	return name, keys
}

func unprefixed(name string) string {
	return name[strings.IndexByte(name, ':')+1:]
}
