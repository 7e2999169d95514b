package routing

import (
	"cmp"
	"slices"
)

// A node is a place in the paths that one handle's subscriptions name. Matching
// walks down it, and so never looks at a subscription that does not match.
type node struct {
	children map[step]*node
	// deep is the child for "//", if any.
	deep *node
	// Subscriptions whose path ends here, goes on from here, or names one entry of this list.
	here, below, inList []*subscription
}

func (n *node) child(s step) *node {
	if n.children[s] == nil {
		if n.children == nil {
			n.children = map[step]*node{}
		}
		n.children[s] = &node{}
	}
	return n.children[s]
}

func (n *node) insert(path []step, sub *subscription) {
	for _, s := range path {
		n.below = appendOnce(n.below, sub)
		if s.name == anyDepth {
			n.deep = cmp.Or(n.deep, &node{})
			n = n.deep
			continue
		}
		if s.key != "" {
			list := n.child(step{name: s.name})
			list.inList = appendOnce(list.inList, sub)
		}
		n = n.child(s)
	}
	n.here = appendOnce(n.here, sub)
}

// appendOnce relies on a subscription's paths being inserted together.
func appendOnce(subs []*subscription, sub *subscription) []*subscription {
	if len(subs) > 0 && subs[len(subs)-1] == sub {
		return subs
	}
	return append(subs, sub)
}

// match appends the subscriptions with a path at, above or below target, some of them twice.
func (n *node) match(to []*subscription, target []step) []*subscription {
	var room [3][8]*node
	// reached are the nodes that the steps so far lead to. A "//" that was passed stays in roaming.
	reached, next, roaming := append(room[0][:0], n), room[1][:0], room[2][:0]
	for _, s := range target {
		for _, at := range reached {
			to = append(to, at.here...)
			if at.deep != nil && !slices.Contains(roaming, at.deep) {
				roaming = append(roaming, at.deep)
			}
		}
		for _, at := range append(reached, roaming...) {
			next = at.follow(next, s.name, s.key)
			if s.name != anyName {
				next = at.follow(next, anyName, s.key)
			}
		}
		reached, next = next, reached[:0]
	}
	wholeList := len(target) > 0 && target[len(target)-1].key == ""
	for _, at := range reached {
		if to = append(append(to, at.here...), at.below...); wholeList {
			to = append(to, at.inList...)
		}
	}
	return to
}

func (n *node) follow(to []*node, name, key string) []*node {
	if child := n.children[step{name: name}]; child != nil {
		to = append(to, child)
	}
	if child := n.children[step{name, key}]; child != nil && key != "" {
		to = append(to, child)
	}
	return to
}
