package dmi

import (
	"bytes"
	"encoding/json"
	"slices"
	"unicode/utf8"
)

// RestconfErrors returns the value of RFC 8040's ietf-restconf:errors in the body of a plugin's failure, or nil.
func RestconfErrors(body []byte) json.RawMessage {
	var failure struct {
		Errors json.RawMessage `json:"ietf-restconf:errors"`
	}
	if len(body) > maxErrorBytes || !utf8.Valid(body) || json.Unmarshal(body, &failure) != nil || !bytes.HasPrefix(failure.Errors, []byte("{")) {
		return nil
	}
	return failure.Errors
}

// WithRestconfErrors adds the RestconfErrors of a body, if it has any, to a compact JSON object that is not empty.
func WithRestconfErrors(object json.RawMessage, body []byte) json.RawMessage {
	errors := RestconfErrors(body)
	if errors == nil {
		return object
	}
	return slices.Concat(object[:len(object)-1], []byte(`,"ietf-restconf:errors":`), errors, []byte("}"))
}
