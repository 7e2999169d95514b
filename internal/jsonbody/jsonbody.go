// Package jsonbody decodes the JSON that clients send, with errors that are fit for them.
package jsonbody

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/settings"
)

// Invalid is the 400 for a body.
func Invalid(details string, args ...any) error {
	return problem.Invalid("The request body cannot be read", details, args...)
}

// TooLarge is the 413 for a body.
func TooLarge(limit settings.Bytes) error {
	return problem.TooLarge("The request body is too large", "NCMP_MAX_BODY_BYTES is %s.", limit)
}

// ToUTF8 returns a body in UTF-8, without a byte order mark.
func ToUTF8(body []byte) ([]byte, error) {
	if utf8.Valid(body) {
		return bytes.TrimPrefix(body, []byte("\uFEFF")), nil
	}
	body, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), body)
	if err != nil || !utf8.Valid(body) {
		return nil, Invalid("It is not UTF-8.")
	}
	return body, nil
}

// Decode reads a whole body, and points at the place where it is not JSON.
func Decode(body []byte, into any) error {
	switch string(bytes.TrimSpace(body)) {
	case "":
		return Invalid("It is empty.")
	case "null":
		return Invalid("It cannot be a JSON null.")
	}
	err := json.Unmarshal(body, into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		before := body[:min(int(syntax.Offset), len(body))]
		return Invalid("It is not JSON at line %d, column %d: %v.",
			1+bytes.Count(before, []byte("\n")), len(before)-1-bytes.LastIndexByte(before, '\n'), syntax)
	}
	return wrongType("", err)
}

// wrongType words a decoder's error without naming our own types.
func wrongType(within string, err error) error {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return Invalid("%s cannot be a JSON %s.", cmp.Or(strings.Trim(within+"."+mismatch.Field, "."), "It"), mismatch.Value)
	}
	return err
}

// IsAbsent tells whether a member was left out or is null.
func IsAbsent(value json.RawMessage) bool {
	return len(value) == 0 || string(value) == "null"
}

// scan reads JSON in place, and allows what encoding/json does.
func scan(value []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(value), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// A List is a JSON array that is decoded one element at a time, so that a
// count past its limit is refused before the elements take any memory.
type List[T any] struct {
	json.RawMessage
}

// Each visits the elements in order. name is the list's, for errors.
func (l List[T]) Each(name string, visit func(T) error) error {
	return l.EachWithText(name, func(element T, _ []byte) error { return visit(element) })
}

// EachWithText is Each, with each element's JSON too. That is valid during the visit only.
func (l List[T]) EachWithText(name string, visit func(T, []byte) error) error {
	if IsAbsent(l.RawMessage) {
		return nil
	}
	elements := scan(l.RawMessage)
	if opening, _ := elements.ReadToken(); opening.Kind() != '[' {
		return Invalid("%s must be a JSON array.", name)
	}
	element := new(T)
	decode := func(text []byte) error { return json.Unmarshal(text, element) }
	if own, ok := any(element).(*Text); ok {
		decode = own.UnmarshalJSON // which spares each of many targets a decoder
	}
	for elements.PeekKind() != ']' {
		*element = *new(T)
		text, err := elements.ReadValue()
		if err == nil {
			err = decode(text)
		}
		if err != nil {
			return wrongType(name+"[]", err)
		}
		if err := visit(*element, text); err != nil {
			return err
		}
	}
	return nil
}

// Text is a string that may also be written as a number or a boolean, as Java's reader allows.
type Text string

// UnmarshalJSON keeps a number's digits as they were written.
func (t *Text) UnmarshalJSON(data []byte) error {
	if data[0] == '"' && bytes.IndexByte(data, '\\') < 0 && utf8.Valid(data) {
		*t = Text(data[1 : len(data)-1])
		return nil
	}
	switch data[0] {
	case '"', 'n':
		return json.Unmarshal(data, (*string)(t))
	case '{', '[':
		return &json.UnmarshalTypeError{Value: "object or array", Type: reflect.TypeFor[string]()}
	default:
		*t = Text(data)
		return nil
	}
}

// Trimmed is the text without outer white space.
func (t Text) Trimmed() string {
	return strings.TrimSpace(string(t))
}

// OnlyMembers refuses an object with any other member, or with one of them twice. It decodes no value, and leaves other errors to Decode.
func OnlyMembers(object []byte, names ...string) error {
	members, seen := scan(object), make([]bool, len(names))
	opening, _ := members.ReadToken()
	for isObject := opening.Kind() == '{'; isObject && members.PeekKind() == '"'; _ = members.SkipValue() {
		name, _ := members.ReadToken()
		switch i := slices.Index(names, name.String()); {
		case i < 0:
			return Invalid("It has %.100q, and takes only %s.", name.String(), strings.Join(names, ", "))
		case seen[i]:
			return Invalid("It has %s twice.", names[i])
		default:
			seen[i] = true
		}
	}
	return nil
}
