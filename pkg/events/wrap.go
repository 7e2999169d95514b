package events

import (
	"bytes"
	"encoding/json"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Wrap makes a JSON object of a device's answer, since Java clients read no
// other. An object stays as it is. Anything else becomes {"value": ...}: other
// JSON as it is, nothing as null, and text as a string beside its contentType.
// Bytes that are not UTF-8 are given in base64, and say so. JSON that is nested too deeply for an event counts as text.
func Wrap(body []byte, contentType string, isJSON bool) json.RawMessage {
	type wrapped struct {
		Value       any    `json:"value"`
		ContentType string `json:"contentType,omitempty"`
		Encoding    string `json:"encoding,omitempty"`
	}
	switch {
	case isJSON && !tooDeep(body) || len(body) == 0:
		return wrapJSON(body)
	case utf8.Valid(body):
		return appendJSON(nil, wrapped{string(body), contentType, ""})
	default:
		return appendJSON(nil, wrapped{body, contentType, "base64"})
	}
}

func wrapJSON(value []byte) json.RawMessage {
	value = bytes.TrimSpace(value)
	switch {
	case len(value) == 0:
		return json.RawMessage(`{"value":null}`)
	case value[0] == '{':
		return value
	default:
		return slices.Concat([]byte(`{"value":`), value, []byte("}"))
	}
}

// tooDeep leaves an event's own levels below the 10,000 at which decoders give up.
func tooDeep(value []byte) bool {
	const maxDepth = 9990
	if bytes.Count(value, []byte("{"))+bytes.Count(value, []byte("[")) <= maxDepth {
		return false
	}
	tokens := jsontext.NewDecoder(bytes.NewBuffer(value), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for tokens.StackDepth() <= maxDepth {
		if _, err := tokens.ReadToken(); err != nil {
			return false
		}
	}
	return true
}
