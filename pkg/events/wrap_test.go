package events

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWrap(t *testing.T) {
	for _, c := range []struct{ body, contentType, want string }{
		{` {"z": 1.0,"a":2}` + "\n", "application/json", `{"z": 1.0,"a":2}`},
		{`[18446744073709551615]`, "application/json", `{"value":[18446744073709551615]}`},
		{``, "text/plain", `{"value":null}`},
		{`{}`, "text/plain", `{"value":"{}","contentType":"text/plain"}`},
		{`<a b="&"/>`, "text/xml", `{"value":"<a b=\"&\"/>","contentType":"text/xml"}`},
		{"\xff\x00", "image/png", `{"value":"/wA=","contentType":"image/png","encoding":"base64"}`},
	} {
		assert.Equal(t, c.want, string(Wrap([]byte(c.body), c.contentType, c.contentType == "application/json")))
	}
}

// A client always gets an object, from which it can take the device's answer back.
func FuzzWrap(f *testing.F) {
	for _, seed := range []string{` {"a":1} `, `[1E400]`, `null`, "<a>\u2028\x00</a>", "\xff", ""} {
		f.Add([]byte(seed), "text/xml", true)
		f.Add([]byte(seed), "\"\xff", false)
	}
	f.Fuzz(func(t *testing.T, body []byte, contentType string, claimsJSON bool) {
		isJSON := claimsJSON && json.Valid(body) && utf8.Valid(body)
		wrapped := Wrap(body, contentType, isJSON)
		var members map[string]json.RawMessage
		require.NoError(t, json.Unmarshal(wrapped, &members))
		require.NotNil(t, members)
		require.True(t, utf8.Valid(wrapped))

		switch trimmed := bytes.TrimSpace(body); {
		case isJSON && trimmed[0] == '{':
			require.Equal(t, string(trimmed), string(wrapped))
		case isJSON:
			require.Equal(t, string(trimmed), string(members["value"]))
		default:
			var value string
			require.NoError(t, json.Unmarshal(members["value"], &value))
			want := string(body)
			if string(members["encoding"]) == `"base64"` {
				want = base64.StdEncoding.EncodeToString(body)
			}
			require.Equal(t, want, value)
		}
	})
}
