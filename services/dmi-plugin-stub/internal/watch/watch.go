// Package watch is the plugin's side of subscriptions: it keeps what NCMP asks
// it to watch, replies, and reports the writes that touch any of it.
package watch

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/selector"
	"example.com/ncmp/services/dmi-plugin-stub/internal/tree"
)

// Watch is a path on a device, or a data job's selector.
type Watch struct {
	// Device is empty for a selector whose device the stub cannot tell.
	Device    string `json:"cmHandleId"`
	Datastore string `json:"datastore,omitempty"`
	Path      string `json:"xpath,omitempty"`
	Selector  string `json:"dataNodeSelector,omitempty"`
}

// key leaves out what is only inferred from a selector, since a delete may come with other handles than its create.
func (w Watch) key() string {
	if w.Selector != "" {
		w = Watch{Selector: w.Selector}
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", w))
	return hex.EncodeToString(sum[:16])
}

func watchesOf(request events.PluginSubscription) (watches []Watch) {
	for _, p := range request.Predicates {
		for _, device := range p.Targets {
			for _, path := range p.Scope.Paths {
				watches = append(watches, Watch{Device: device, Datastore: p.Scope.Datastore, Path: path})
			}
		}
	}
	if request.Job == nil {
		return watches
	}
	named := map[string]bool{}
	for _, h := range request.Handles {
		named[h.ID] = true
	}
	// A request has no alternate ids. Those of the stub's own devices end in the device's id.
	for _, text := range selector.Split(request.Job.Target.Selectors) {
		w := Watch{Selector: text}
		for _, object := range selector.Objects(text) {
			if named[object.ID] {
				w.Device, w.Path = object.ID, object.Below
			}
		}
		watches = append(watches, w)
	}
	return watches
}

var (
	// A step ends at a slash outside its predicates.
	stepPattern = regexp.MustCompile(`/?((?:[^/\[]|\[(?:[^\]'"]|'[^']*'|"[^"]*")*\])*)`)
	keyPattern  = regexp.MustCompile(`\[\s*@?[\w:.-]+\s*=\s*(?:'([^']*)'|"([^"]*)"|(\d+))\s*\]`)
)

// touches tells whether a write to a resource can change what is watched: the
// resource is above, at or below the path. What the stub cannot evaluate counts as touched.
func (w Watch) touches(resource tree.Path) bool {
	for alternative := range strings.SplitSeq(w.Path, "|") {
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
