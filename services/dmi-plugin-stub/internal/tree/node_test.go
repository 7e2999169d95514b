package tree

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/plugin"
)

func parsed(t *testing.T, data string) *Node {
	t.Helper()
	node, err := Parse([]byte(data))
	require.NoError(t, err)
	return node
}

func assertRefused(t *testing.T, err error, status int, cause string) {
	t.Helper()
	var refusal *plugin.Error
	if assert.ErrorAs(t, err, &refusal, cause) {
		assert.Equal(t, status, refusal.Status, err)
		assert.ErrorContains(t, err, cause)
	}
}

func TestParseKeepsOrderAndDigits(t *testing.T) {
	node := parsed(t, `{ "z": 18446744073709551615, "a": [1.10E+3, -0, null, true, "1", {}, []], "m": "\u00e5\n" }`)
	assert.Equal(t, `{"z":18446744073709551615,"a":[1.10E+3,-0,null,true,"1",{},[]],"m":"å\n"}`, string(node.JSON()))
}

func TestParseRefuses(t *testing.T) {
	for data, cause := range map[string]string{
		``:                      "not JSON",
		`{"a":1,}`:              "not JSON",
		`{}{}`:                  "not JSON",
		`[{}]`:                  "not a JSON object",
		`null`:                  "not a JSON object",
		"{\"a\":\"\xe5\"}":      "UTF-8",
		`{"l":[{"a":1,"a":2}]}`: `"a" twice`,
	} {
		_, err := Parse([]byte(data))
		assertRefused(t, err, http.StatusBadRequest, cause)
	}
}

func TestXML(t *testing.T) {
	for data, want := range map[string]string{
		`{}`:                                 `<data></data>`,
		`{"m:a":{"z":"<&>","b":1.0}}`:        `<data><a><z>&lt;&amp;&gt;</z><b>1.0</b></a></data>`,
		`{"l":[{"k":1},{"k":2}],"v":[3,4]}`:  `<data><l><k>1</k></l><l><k>2</k></l><v>3</v><v>4</v></data>`,
		`{"empty-leaf":[null],"s":["null"]}`: `<data><empty-leaf></empty-leaf><s>null</s></data>`,
	} {
		got, err := parsed(t, data).XML()
		require.NoError(t, err)
		assert.Equal(t, want, string(got))
	}
	_, err := parsed(t, `{"a><b":1}`).XML()
	assertRefused(t, err, http.StatusNotAcceptable, `"a><b"`)
}

func jsonTokens(t *testing.T, data []byte) (tokens []json.Token) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return tokens
		}
		require.NoError(t, err)
		tokens = append(tokens, token)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{shop, `{"z":1E400,"a":[[null],{}],"<":"\ud83d\ude00\u0000"}`, `{"a":1,"a":2}`, `[`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		node, err := Parse(data)
		if err != nil {
			assertRefused(t, err, http.StatusBadRequest, "the data")
			return
		}
		require.Equal(t, jsonTokens(t, data), jsonTokens(t, node.JSON()))
		if document, err := node.XML(); err == nil {
			require.NoError(t, xml.Unmarshal(document, new(struct{})))
		}
	})
}
