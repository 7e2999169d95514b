package driver

import (
	"regexp"

	"example.com/ncmp/pkg/plugin"
)

// firstNode finds the name in the first step of an XPath or a RESTCONF path.
var firstNode = regexp.MustCompile(`^/?(?:[\w.-]+:)?([A-Za-z_][\w.-]*)(?:[/\[=]|$)`)

// scope is the top-level nodes whose changes are wanted. It only spares the device
// some reads: NCMP matches each change against the subscribers' whole paths.
type scope struct {
	all   bool
	nodes map[string]bool
}

func scopeOf(watches []plugin.Watch) *scope {
	s := &scope{nodes: map[string]bool{}}
	for _, w := range watches {
		if match := firstNode.FindStringSubmatch(w.Path); match != nil {
			s.nodes[match[1]] = true
		} else {
			s.all = true
		}
	}
	return s
}

func (s *scope) covers(path string) bool {
	match := firstNode.FindStringSubmatch(path)
	return s.all || match == nil || s.nodes[match[1]]
}
