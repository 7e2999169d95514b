package tree

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func pathOf(t *testing.T, source string) Path {
	t.Helper()
	path, err := ParsePath(source)
	require.NoError(t, err)
	return path
}

func TestParsePath(t *testing.T) {
	for source, want := range map[string]Path{
		"":                    nil,
		"/":                   nil,
		" /m:a/l=01/ ":        {{Name: "m:a"}, {"l", []string{"01"}}},
		"l=":                  {{"l", []string{""}}},
		"l=a%2Fb,c%2Cd,e+f=g": {{"l", []string{"a/b", "c,d", "e+f=g"}}},
		"l=%252F,Treasure Ö":  {{"l", []string{"%2F", "Treasure Ö"}}},
	} {
		assert.Equal(t, want, pathOf(t, source), source)
	}
	for source, cause := range map[string]string{
		"a//b":         "not a step",
		"l[@code='1']": "not a step",
		"a/ m:b":       "not a step",
		":a":           "not a step",
		"l=100%":       "percent escape",
	} {
		_, err := ParsePath(source)
		assertRefused(t, err, http.StatusBadRequest, cause)
	}
}

func FuzzParsePath(f *testing.F) {
	for _, seed := range []string{"/m:a/l=01/", "l=a%2Fb,,%25 /c", "/ m:a", "l=%"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		if path, err := ParsePath(source); err != nil {
			assertRefused(t, err, http.StatusBadRequest, "")
		} else {
			require.Equal(t, path, pathOf(t, path.String()))
		}
	})
}
