package driver

import (
	"example.com/ncmp/pkg/plugin"
	"example.com/ncmp/pkg/yang/datapath"
)

// scope is the top-level nodes whose changes are wanted. It only spares the device
// some reads: NCMP matches each change against the subscribers' whole paths.
type scope struct {
	nodes datapath.Index[struct{}]
}

func scopeOf(watches []plugin.Watch) *scope {
	s := &scope{}
	for _, w := range watches {
		for _, path := range w.Filter() {
			var top datapath.Path
			if len(path) > 0 && path[0].Name != datapath.AnyDepth {
				top = datapath.Path{{Name: path[0].Name}}
			}
			s.nodes.Add(datapath.Filter{top}, struct{}{})
		}
	}
	return s
}

func (s *scope) covers(target string) bool {
	return len(s.nodes.Match(nil, datapath.AppendTarget(nil, target))) > 0
}
