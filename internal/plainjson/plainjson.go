// Package plainjson encodes JSON as json.Marshal does, but leaves <, > and & in users' text as they are.
package plainjson

import (
	"bytes"
	"encoding/json"
)

// Marshal returns nothing with an error.
func Marshal(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(text.Bytes(), []byte("\n")), err
}

// Bytes is Marshal for a value that always encodes, such as a string or what was decoded from JSON.
func Bytes(value any) []byte {
	text, _ := Marshal(value)
	return text
}

// String is Bytes as a string.
func String(value any) string {
	return string(Bytes(value))
}
