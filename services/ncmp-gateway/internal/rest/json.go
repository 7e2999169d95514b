package rest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"
)

// readJSON returns a body that claims to be JSON.
func readJSON(c echo.Context) ([]byte, error) {
	if err := requireJSON(c); err != nil {
		return nil, err
	}
	return readText(c)
}

// decodeBody reads a whole body, and points at the place where it is not JSON.
func decodeBody(body []byte, into any) error {
	err := json.Unmarshal(body, into)
	switch string(bytes.TrimSpace(body)) {
	case "":
		return unreadable("It is empty.")
	case "null":
		return unreadable("It cannot be a JSON null.")
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		before := body[:min(int(syntax.Offset), len(body))]
		return unreadable("It is not JSON at line %d, column %d: %v.",
			1+bytes.Count(before, []byte("\n")), len(before)-1-bytes.LastIndexByte(before, '\n'), syntax)
	}
	return wrongType("", err)
}

// wrongType words a decoder's error without naming our own types.
func wrongType(within string, err error) error {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return unreadable("%s cannot be a JSON %s.", cmp.Or(strings.Trim(within+"."+mismatch.Field, "."), "It"), mismatch.Value)
	}
	return err
}

// A list is a JSON array that is decoded one element at a time, so that a
// count past its limit is refused before the elements take any memory.
type list[T any] struct {
	json.RawMessage
}

func (l list[T]) each(name string, visit func(T) error) error {
	if len(l.RawMessage) == 0 || string(l.RawMessage) == "null" {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(l.RawMessage))
	if opening, _ := decoder.Token(); opening != json.Delim('[') {
		return unreadable("%s must be a JSON array.", name)
	}
	for decoder.More() {
		var element T
		if err := decoder.Decode(&element); err != nil {
			return wrongType(name+"[]", err)
		}
		if err := visit(element); err != nil {
			return err
		}
	}
	return nil
}

// text is a string that may also be written as a number or a boolean, as Java's reader allows.
type text string

// UnmarshalJSON keeps a number's digits as they were written.
func (t *text) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '"', 'n':
		return json.Unmarshal(data, (*string)(t))
	case '{', '[':
		return &json.UnmarshalTypeError{Value: "object or array", Type: reflect.TypeFor[string]()}
	default:
		*t = text(data)
		return nil
	}
}

func (t text) trimmed() string {
	return strings.TrimSpace(string(t))
}

// onlyMembers refuses an object with any other member. It leaves other faults to decodeBody.
func onlyMembers(body []byte, names ...string) error {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(body, &members)
	for name := range members {
		if !slices.Contains(names, name) {
			return unreadable("It has %.100q, and takes only %s.", name, strings.Join(names, ", "))
		}
	}
	return nil
}
