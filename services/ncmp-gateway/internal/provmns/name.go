// Package provmns reads the requests of 3GPP's provisioning service (TS 28.532), and says what they would change. It does no I/O.
package provmns

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxPathBytes is as much as a write's record keeps of its resource.
const maxPathBytes = 16 << 10

// Request is a call about one managed object.
type Request struct {
	Method string
	// Target is the path and query that the plugin gets.
	Target string
	// Name is the object's distinguished name, such as /SubNetwork=1/ManagedElement=7/Cell=2.
	Name        string
	ContentType string
	Body        []byte

	patch []patchItem
}

// Error is a refusal in the terms of ProvMnS.
type Error struct {
	Status int
	Title  string
	// BadOp points at an item of a patch, or is empty.
	BadOp string
}

func (e *Error) Error() string {
	return e.Title
}

func invalidPath(path string) *Error {
	return &Error{Status: http.StatusUnprocessableEntity, Title: strings.ToValidUTF8(path, "\uFFFD") + " not a valid path"}
}

// ObjectName decodes an escaped path that ends in a step Class=id.
func ObjectName(escaped string) (string, error) {
	name, err := decode(escaped)
	if _, last := cutLast(name); err == nil && !strings.Contains(last, "=") {
		err = invalidPath(name)
	}
	return name, err
}

// ActionOwner returns the name of the object in an escaped path that ends in an action.
func ActionOwner(escaped string) (string, error) {
	path, err := decode(escaped)
	name, _ := cutLast(path)
	if err == nil && name == "" {
		err = invalidPath(path)
	}
	return name, err
}

// decode leaves a slash within a step escaped, so that the plugin and NCMP see the same steps.
func decode(escaped string) (string, error) {
	steps := strings.Split(strings.TrimPrefix(escaped, "/"), "/")
	for i, step := range steps {
		text, err := url.PathUnescape(step)
		if err != nil || len(escaped) > maxPathBytes || !isPlainStep(text) {
			return "", invalidPath(escaped)
		}
		steps[i] = strings.ReplaceAll(text, "/", "%2F")
	}
	return "/" + strings.Join(steps, "/"), nil
}

// isPlainStep refuses what a server might resolve to another object than the one that NCMP has checked, or to another route.
func isPlainStep(step string) bool {
	parts := strings.FieldsFunc(step, func(r rune) bool { return r == '/' || r == '\\' || r == ';' })
	return step != "" && utf8.ValidString(step) && !strings.ContainsAny(step, "#\x00") && !slices.Contains(parts, "..") && !slices.Contains(parts, ".")
}

func cutLast(path string) (parent, last string) {
	at := strings.LastIndexByte(path, '/')
	return path[:max(0, at)], path[at+1:]
}
