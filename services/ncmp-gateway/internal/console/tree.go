package console

import (
	"fmt"
	"strconv"

	"github.com/tidwall/gjson"
)

const (
	leavesPerPage = 300
	// maxDepth bounds the work on data that is nested without end. What lies deeper shows as text.
	maxDepth = 32
)

// A node is a leaf with its value, or has children.
type node struct {
	Name, Value string
	Children    []node
}

// A tree is one page of the leaves of some data, under their ancestors.
type tree struct {
	Nodes []node
	Pager pager
}

// treeOf keeps the leaves that have the parameter `find` in their value, their name or an ancestor's.
func treeOf(v visit, data []byte) tree {
	b := treeBuilder{v.filter(), v.window(leavesPerPage)}
	root := gjson.ParseBytes(data)
	if !gjson.ValidBytes(data) {
		root = gjson.Result{Type: gjson.String, Str: string(data)}
	}
	nodes := b.add(nil, "data", root, false, 0)
	if root.IsObject() && len(nodes) > 0 && nodes[0].Children != nil {
		nodes = nodes[0].Children
	}
	return tree{nodes, b.page.pager(v)}
}

type treeBuilder struct {
	find filter
	page *window
}

func (b treeBuilder) add(to []node, name string, value gjson.Result, found bool, depth int) []node {
	found = found || depth > 0 && b.find.finds(name)
	var children []node
	members := 0
	if depth < maxDepth && value.Type == gjson.JSON {
		value.ForEach(func(key, member gjson.Result) bool {
			if members++; value.IsArray() {
				to = b.add(to, entryName(name, member, members), member, found, depth+1)
			} else {
				children = b.add(children, key.String(), member, found, depth+1)
			}
			return true
		})
	}
	text := value.Raw
	if value.Type == gjson.String {
		text = value.Str
	}
	switch {
	case children != nil:
		return append(to, node{Name: shorten(name, 200), Children: children})
	case members == 0 && (found || b.find.finds(text)) && b.page.takes():
		return append(to, node{Name: shorten(name, 200), Value: shorten(text, 2000)})
	}
	return to
}

// entryName tells a list's entries apart by their first leaf, which in YANG is a key.
func entryName(list string, entry gjson.Result, number int) string {
	if !entry.IsObject() {
		return list
	}
	key := strconv.Itoa(number)
	entry.ForEach(func(_, first gjson.Result) bool {
		if first.Type != gjson.JSON {
			key = first.String()
		}
		return false
	})
	return fmt.Sprintf("%.200s=%.200s", list, key)
}
