package inventory

import (
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func FuzzProperties(f *testing.F) {
	f.Add("", "")
	f.Add(`a","b`, `\`)
	f.Add("é\u2028", "\x00<\"}")
	f.Fuzz(func(t *testing.T, name, value string) {
		if !utf8.ValidString(name) || !utf8.ValidString(value) || name == value {
			t.Skip()
		}
		both := noProperties.with(map[string]*string{name: &value, value: &name})
		require.Equal(t, map[string]string{name: value, value: name}, both.Map())
		require.True(t, both.has(Property{name, value}))
		require.False(t, both.has(Property{name, name}))
		require.Equal(t, noProperties, both.with(map[string]*string{name: nil, value: nil}))
	})
}
