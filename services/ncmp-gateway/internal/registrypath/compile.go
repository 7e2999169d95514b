// Package registrypath evaluates a cps-path against the registry tree of a CM handle.
package registrypath

import (
	"cmp"
	"slices"
	"strings"

	"example.com/ncmp/internal/cpspath"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
)

// A compiler keeps its first error.
type compiler struct {
	parsed *cpspath.Path
	path   path
	err    *cpspath.Error
}

// Compile returns whether a path selects a handle or anything inside it. It fails with a *cpspath.Error.
func Compile(text string) (func(*inventory.Handle) bool, error) {
	parsed, err := cpspath.Parse(text)
	if err != nil {
		return nil, err
	}
	c := &compiler{parsed: parsed}
	choices := []*node{registry}
	if parsed.Anywhere {
		choices = tree
	}
	for _, step := range parsed.Steps {
		c.path.target = c.step(step, choices)
		choices = c.path.target.children()
	}
	if c.ancestors(c.path.target) == registry {
		c.fail(parsed.End(), "dmi-registry is no part of a cm handle; select cm-handles or a node inside it")
	}
	if parsed.Attribute.Text != "" {
		c.fail(parsed.Attribute, "expected a name, since a search selects nodes and not their leaves")
	}
	if c.err != nil {
		return nil, c.err
	}
	return c.path.selects, nil
}

func (c *compiler) fail(at cpspath.Name, reason string, args ...any) {
	c.err = cmp.Or(c.err, c.parsed.ErrorAt(at, reason, args...))
}

// ancestors returns the node that the path selects in the end.
func (c *compiler) ancestors(last *node) *node {
	var line []*node
	for n := last.parent; n != nil; n = n.parent {
		line = append(line, n)
	}
	if last == handles {
		line = append(line, handles) // as when a client appends what upstream would
	}
	choices := line
	for _, step := range c.parsed.Ancestors {
		last = c.step(step, choices)
		choices = slices.DeleteFunc(slices.Clone(line), func(n *node) bool { return n.parent != last })
	}
	return last
}

func (c *compiler) step(step cpspath.Step, choices []*node) *node {
	n := c.node(step.Name, choices)
	for _, condition := range step.Conditions {
		for _, comparison := range slices.Concat(condition...) {
			if n.leaves[comparison.Leaf.Text] == nil {
				c.fail(comparison.Leaf, "%s", n.describeLeaves())
			}
		}
		c.path.require(n, func(at place) bool {
			return condition.Holds(func(comparison *cpspath.Comparison) bool {
				text, there := n.leaves[comparison.Leaf.Text](at)
				return there && comparison.Holds(text)
			})
		})
	}
	return n
}

func (c *compiler) node(name cpspath.Name, choices []*node) *node {
	names := make([]string, len(choices))
	for i, n := range choices {
		if names[i] = n.name; n.name == name.Text {
			return n
		}
	}
	if len(choices) == 0 {
		c.fail(name, "no node can follow here")
	}
	c.fail(name, "expected one of the nodes %s", strings.Join(names, ", "))
	return handles
}
