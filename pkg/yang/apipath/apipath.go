// Package apipath reads and writes the syntax of RESTCONF resource paths (RFC 8040, section 3.5.3).
// It needs no schema, and so cannot tell whether a path names anything.
package apipath

import (
	"fmt"
	"net/url"
	"strings"
)

// The limits of a path, in bytes and in segments.
const (
	MaxSize     = 16 << 10
	MaxSegments = 128
)

// A Segment is one step of a path: module:name=key1,key2.
type Segment struct {
	Module string // empty where the path leaves it out
	Name   string
	Keys   []string // decoded; nil without "=", and one empty key for "name="
}

// Parse splits a path, which may begin and end with a slash. The root has no segments.
func Parse(path string) ([]Segment, error) {
	if len(path) > MaxSize {
		return nil, fmt.Errorf("the path is longer than %d bytes", MaxSize)
	}
	path = strings.TrimPrefix(path, "/")
	if path == "" {
		return nil, nil
	}
	path = strings.TrimSuffix(path, "/")
	count := strings.Count(path, "/") + 1
	if count > MaxSegments {
		return nil, fmt.Errorf("the path has more than %d segments", MaxSegments)
	}
	segments := make([]Segment, 0, count)
	for text := range strings.SplitSeq(path, "/") {
		segment, err := parseSegment(text)
		if err != nil {
			return nil, err
		}
		segments = append(segments, segment)
	}
	return segments, nil
}

func parseSegment(text string) (Segment, error) {
	encoded, keys, hasKeys := strings.Cut(text, "=")
	name, err := url.PathUnescape(encoded)
	if err != nil {
		return Segment{}, fmt.Errorf("segment %q: %w", text, err)
	}
	segment := Segment{Name: name}
	module, local, qualified := strings.Cut(name, ":")
	if qualified {
		segment = Segment{Module: module, Name: local}
	}
	if !IsIdentifier(segment.Name) || qualified && !IsIdentifier(module) {
		return Segment{}, fmt.Errorf("segment %q is not of the form module:name=key,key; write a slash in a key as %%2F", text)
	}
	if hasKeys {
		if segment.Keys, err = SplitKeys(keys); err != nil {
			return Segment{}, fmt.Errorf("segment %q: %w; write a percent sign as %%25", text, err)
		}
	}
	return segment, nil
}

// SplitKeys decodes what follows a segment's "=". Beside an error, it returns a key with a broken escape as written.
func SplitKeys(text string) (keys []string, err error) {
	keys = strings.Split(text, ",")
	for i, key := range keys {
		if plain, broken := url.PathUnescape(key); broken == nil {
			keys[i] = plain
		} else {
			err = broken
		}
	}
	return keys, err
}

// IsIdentifier reports whether name can name a YANG module or node.
func IsIdentifier(name string) bool {
	for i := range len(name) {
		switch c := name[i]; {
		case c >= 'a' && c <= 'z', c >= 'A' && c <= 'Z', c == '_':
		case i > 0 && (c >= '0' && c <= '9' || c == '-' || c == '.'):
		default:
			return false
		}
	}
	return name != ""
}

// Format writes a path with a leading slash, percent-encoding every reserved character of its keys.
func Format(segments []Segment) string {
	if len(segments) == 0 {
		return "/"
	}
	var path strings.Builder
	for _, segment := range segments {
		path.WriteByte('/')
		if segment.Module != "" {
			path.WriteString(segment.Module + ":")
		}
		path.WriteString(segment.Name)
		separator := "="
		for _, key := range segment.Keys {
			// PathEscape would leave the reserved characters $&+=:@ as they are.
			path.WriteString(separator + strings.ReplaceAll(url.QueryEscape(key), "+", "%20"))
			separator = ","
		}
	}
	return path.String()
}
