package params

import (
	"net/http"
	"net/url"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/internal/problem"
)

func TestParseQuery(t *testing.T) {
	for raw, want := range map[string]map[string]string{
		"":                             {},
		"options=(fields=a;b)&topic=t": {"options": "(fields=a;b)", "topic": "t"},
		"a=%2F%252F%2B+%C3%A5&&b":      {"a": "/%2F+ å", "b": ""},
	} {
		query := ParseQuery(raw)
		require.NoError(t, query.Err())
		assert.Equal(t, want, query.Values)
	}
	for raw, cause := range map[string]string{
		"a=100%":    "must be written %25",
		"a=%;":      "must be written %25",
		"a=1&%61=1": `"a" more than once`,
		"a=%E5":     `"a" is not UTF-8`,
	} {
		assert.ErrorContains(t, ParseQuery(raw).Err(), cause)
	}
}

func FuzzParseQuery(f *testing.F) {
	for _, seed := range []string{"options=(fields=a;b)&topic=t", "a=%2F%25+;&=&b", "a=1&a=2", "a=%", "%FF=%FF"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		query := ParseQuery(raw)
		if err := query.Err(); err != nil {
			var refusal *problem.Problem
			require.ErrorAs(t, err, &refusal)
			require.Equal(t, http.StatusBadRequest, refusal.Status)
			return
		}
		encoded := url.Values{}
		for name, value := range query.Values {
			require.True(t, utf8.ValidString(value))
			encoded.Set(name, value)
		}
		require.Equal(t, query, ParseQuery(encoded.Encode()))
	})
}
