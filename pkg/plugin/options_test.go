package plugin

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseOptions(t *testing.T) {
	for text, wanted := range map[string]map[string]string{
		"":                           {},
		" () ":                       {},
		"(a=b,c=d)":                  {"a": "b", "c": "d"},
		" a = b , ,a=b, c= ":         {"a": "b", "c": ""},
		"(fields=a(b;c);d(e),x=y=z)": {"fields": "a(b;c);d(e)", "x": "y=z"},
		"(depth=1,fields=a(b(c,d)))": {"fields": "a(b(c,d))", "depth": "1"},
		"fields=a(b)":                {"fields": "a(b)"},
	} {
		options, err := ParseOptions(text)
		require.NoError(t, err, text)
		assert.Equal(t, wanted, options, text)
	}
	for text, cause := range map[string]string{
		"(a)": "no value", "(=b)": "no name", "(a=1,a=2)": "two values", "(a=b(,c=d)": "partner", "(a=b),(c=d)": "partner",
	} {
		_, err := ParseOptions(text)
		require.ErrorContains(t, err, cause, text)
		assert.Equal(t, 400, shown(t.Context(), err).Status)
	}
}

func FuzzParseOptions(f *testing.F) {
	f.Add("(fields=a(b;c);d,depth=2)")
	f.Add("a=(,),b=")
	f.Fuzz(func(t *testing.T, text string) {
		options, err := ParseOptions(text)
		if err != nil {
			return
		}
		var written []string
		for name, value := range options {
			written = append(written, name+"="+value)
		}
		again, err := ParseOptions("(" + strings.Join(written, ",") + ")")
		require.NoError(t, err)
		require.Equal(t, options, again)
	})
}
