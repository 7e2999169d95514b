// Package datapath reads and compares paths into a device's data, as subscribers and devices write them:
//
//	/radio:node/cell=7          RESTCONF
//	/node/cell[@id='7']         XPath
//	/node/cell[id=*]/.../power  gNMI
//	/Cell=7#/attributes         3GPP
//
// It needs no schema, and so cannot tell whether a path names anything.
package datapath

import (
	"fmt"
	"strings"

	"example.com/ncmp/pkg/yang/apipath"
)

// The names of the steps that are wildcards, and the value of a key that is one.
const (
	AnyDepth = "//"
	Any      = "*"
)

// A Step is one node of a path.
type Step struct {
	// Module is a module's name or prefix, or empty.
	Module, Name string
	// Keys pick entries of a list. Without any, the step is all of them.
	Keys []Key
	// Index is the digits of a predicate such as [2].
	Index string
}

// A Key is a value that an entry has. RESTCONF gives only its Position, and XPath only its Name.
type Key struct {
	// Name is "." for the value of a leaf-list.
	Name string
	// Position counts from 1, and is 0 if it is not known.
	Position int
	Value    string
}

// A Path is steps from the root of a device's data.
type Path []Step

// A Filter is a subscription's path: alternatives, any of which may match.
type Filter []Path

// ParseFilter always returns a usable Filter, since what is not understood must not
// narrow a subscription. The error names the first part that is ignored or can match nothing.
func ParseFilter(text string) (filter Filter, err error) {
	r := reader{text: text, filter: true}
	for more := true; more; more = r.skip("|") {
		if r.text = strings.TrimSpace(r.text); r.text == "" || r.text[0] == '|' {
			continue
		}
		path := r.path(nil)
		if len(path) > 0 && path[len(path)-1].Name == AnyDepth {
			path = path[:len(path)-1]
		}
		filter = append(filter, path)
	}
	if len(filter) == 0 {
		filter = Filter{nil}
	}
	return filter, r.err
}

// AppendTarget appends the steps of a change's target, or of a distinguished name. It skips what it does not understand.
func AppendTarget(to Path, text string) Path {
	r := reader{text: strings.TrimSpace(text)}
	return r.path(to)
}

// ParseInstance reads a YANG instance-identifier, which is XPath with quoted keys and no wildcards.
// With an error, it returns the steps before the fault.
func ParseInstance(text string) (path Path, err error) {
	r := reader{text: strings.TrimSpace(text), instance: true}
	if r.text == "/" {
		return nil, nil
	}
	for r.text != "" || path == nil {
		if !r.skip("/") {
			return path, fmt.Errorf("%.40q does not start with a slash", r.text)
		}
		step := r.step()
		if r.err != nil {
			return path, r.err
		}
		path = append(path, step)
	}
	return path, nil
}

type reader struct {
	text             string
	filter, instance bool
	// err is the first thing that was not understood.
	err error
}

func (r *reader) doubt(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
}

func (r *reader) skip(prefix string) (found bool) {
	r.text, found = strings.CutPrefix(r.text, prefix)
	return found
}

// until takes the text before any of the bytes, or before the end of a filter's alternative.
func (r *reader) until(stops string) (taken string) {
	end := 0
	for end < len(r.text) && strings.IndexByte(stops, r.text[end]) < 0 && (!r.filter || r.text[end] != '|') {
		end++
	}
	taken, r.text = r.text[:end], r.text[end:]
	return taken
}

func (r *reader) path(path Path) Path {
	for r.text != "" && (!r.filter || r.text[0] != '|') {
		step := Step{}
		if !r.skip("/") {
			step = r.step()
		} else if r.filter && strings.HasPrefix(r.text, "/") {
			step.Name = AnyDepth
		}
		if step.Name != "" && (step.Name != AnyDepth || len(path) == 0 || path[len(path)-1].Name != AnyDepth) {
			path = append(path, step)
		}
	}
	return path
}

// step has no Name where the text names no node, as with "." or gNMI's origin.
func (r *reader) step() (s Step) {
	written := strings.TrimSpace(r.until("/=["))
	if s.Name = written; !r.instance {
		s.Name = withoutFragmentMark(written)
	}
	if colon := strings.LastIndexByte(s.Name, ':'); colon >= 0 {
		s.Module, s.Name = s.Name[:colon], s.Name[colon+1:]
	}
	switch {
	case !r.instance && (s.Name == "" || s.Name == "."):
		s.Name = ""
	case r.filter && s.Name == "...":
		s.Name = AnyDepth
	case r.instance && !apipath.IsIdentifier(s.Name), r.filter && s.Name != Any && !apipath.IsIdentifier(s.Name):
		r.doubt("%.80q is not the name of a node, so nothing matches it", written)
	}
	if !r.instance && r.skip("=") {
		values, _ := apipath.SplitKeys(withoutFragmentMark(strings.TrimSpace(r.until("/")))) // a stray % stands for itself
		s.Keys = make([]Key, len(values))
		for i, value := range values {
			s.Keys[i] = Key{Position: i + 1, Value: value}
		}
		return s
	}
	for r.skip("[") {
		r.predicate(&s)
		r.text = strings.TrimLeft(r.text, " \t\r\n")
	}
	if rest := strings.TrimSpace(r.until("/")); rest != "" && (r.instance || rest != "#") {
		r.doubt("%.80q after a step's keys is ignored", rest)
	}
	return s
}

// withoutFragmentMark drops the # that 3GPP puts between an object's name and /attributes.
func withoutFragmentMark(text string) string {
	return strings.TrimSuffix(text, "#")
}
