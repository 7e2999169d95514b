package events

import (
	"bytes"
	"encoding/json"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// lenient takes what encoding/json takes. Devices do repeat names, and escape half a surrogate pair.
var lenient = jsonv2.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), jsonv2.MatchCaseInsensitiveNames(true))

// decodeResult reads a record once, where encoding/json would read its device data twice.
func decodeResult(value []byte, into any) error {
	return jsonv2.Unmarshal(value, into, lenient)
}

// A span is where a value stands in the text that was decoded.
type span struct {
	start, end int64
}

func (s *span) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	value, err := decoder.ReadValue()
	s.start, s.end = decoder.InputOffset()-int64(len(value)), decoder.InputOffset()
	return err
}

// in returns nil for a value that was absent or null.
func (s span) in(text []byte) json.RawMessage {
	if s.end == 0 || text[s.start] == 'n' {
		return nil
	}
	return text[s.start:s.end:s.end]
}

// appendString appends a member's name, as it is, and its text, as appendJSON would.
func appendString(to []byte, name, text string) []byte {
	to = append(to, name...)
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			return appendJSON(to, text)
		}
	}
	return append(append(append(to, '"'), text...), '"')
}

// appendOptional is appendString for a member that is left out if it is empty.
func appendOptional(to []byte, name, text string) []byte {
	if text == "" {
		return to
	}
	return appendString(to, name, text)
}

// appendJSON appends a value made only of strings, lists and structs, which always encodes.
func appendJSON(to []byte, value any) []byte {
	buffer := bytes.NewBuffer(to)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
}

// appendMember adds a member to the non-empty object that to ends with.
// encoding/json would scan and copy the value again.
func appendMember(to []byte, name string, value []byte) []byte {
	to = append(to[:len(to)-1], `,"`...)
	to = append(append(to, name...), `":`...)
	return append(append(to, value...), '}')
}

// appendMembers adds those of an object, which may be nil, to the non-empty object that to ends with.
func appendMembers(to, object []byte) []byte {
	if len(object) <= len("{}") {
		return to
	}
	return append(append(to[:len(to)-1], ','), object[1:]...)
}
