package apipath

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParse(t *testing.T) {
	for path, want := range map[string][]Segment{
		"":                     nil,
		"/":                    nil,
		"m:a/b/":               {{Module: "m", Name: "a"}, {Name: "b"}},
		"/m%3Aa=":              {{Module: "m", Name: "a", Keys: []string{""}}},
		`a=%2C%27"%2F,,x+y=z:`: {{Name: "a", Keys: []string{`,'"/`, "", "x+y=z:"}}},
	} {
		segments, err := Parse(path)
		require.NoError(t, err)
		assert.Equal(t, want, segments, path)
	}
	for path, want := range map[string]string{
		"//": "not of the form", "a//b": "not of the form", ":a": "not of the form", "a/../b": "not of the form",
		"a=ge-0/0/1": "%2F", "a=100%": "%25", "a[b='c']": "not of the form",
		strings.Repeat("a/", 129): "128 segments", strings.Repeat("a", MaxSize+1): "longer than",
	} {
		_, err := Parse(path)
		assert.ErrorContains(t, err, want, "%.20s", path)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("/m:a/b=ge-0%2F0%2F1,,x y+z/c")
	f.Fuzz(func(t *testing.T, path string) {
		segments, err := Parse(path)
		if err != nil || len(path) > MaxSize/4 {
			return
		}
		again, err := Parse(Format(segments))
		require.NoError(t, err)
		require.Equal(t, segments, again)
	})
}
