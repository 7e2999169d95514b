package data

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestXMLBecomesJSON(t *testing.T) {
	for text, want := range map[string]string{
		`<?xml version="1.0"?><a xmlns="urn:x"> <z>1</z><b k="v">t</b><z/> </a>`: `{"z":["1",""],"b":{"k":"v","":"t"}}`,
		`<a/>`: `{}`, `<a>"</a>`: `{"":"\""}`,
	} {
		converted, err := xmlToJSON([]byte(text))
		require.NoError(t, err)
		assert.Equal(t, want, string(converted))
	}
	for _, text := range []string{"", "text", "<a>", "<a/><a/>", "<a/>b", "<a>&lol;</a>", strings.Repeat("<a>", 200) + strings.Repeat("</a>", 200)} {
		_, err := xmlToJSON([]byte(text))
		assert.ErrorContains(t, err, "XML", text)
	}
}

func FuzzXMLToJSON(f *testing.F) {
	f.Add(`<a b="c">d<e>f</e><e/></a>`)
	f.Fuzz(func(t *testing.T, text string) {
		converted, err := xmlToJSON([]byte(text))
		require.True(t, err != nil || json.Valid(converted), "%s", converted)
	})
}
