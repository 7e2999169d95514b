package xsdregexp

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCompile(t *testing.T) {
	for _, c := range []struct{ pattern, matches, differs string }{
		{`a|b`, "b", "ab"},
		{`$1$.^`, "$1$x^", "$1$\r^"},
		{`\d+`, "1٣", "a"},
		{`\w+`, "é+", "_"},
		{`[^\S ]`, "\t", " "},
		{`\i\c*`, "_a-1.", "1a"},
		{`[a-z-[aeiou-[e]]]+`, "be", "ba"},
		{`[^a-[b]]`, "c", "b"},
		{`[-a][a-][\--/][a-c-e]`, "--.-", "--.d"},
		{`[\p{L}\p{N}]+\P{Lu}`, "é1a", "é1A"},
		{`\p{IsBasicLatin}{2,3}`, "ab", "aé"},
		{`[a-[a]]?\.\/`, "./", "a./"},
	} {
		compiled, err := Compile(c.pattern)
		require.NoError(t, err, c.pattern)
		assert.True(t, compiled.MatchString(c.matches), c.pattern)
		assert.False(t, compiled.MatchString(c.differs), c.pattern)
	}
	for _, pattern := range []string{`\p{IsThai}`, `a{1001}`, `(?i)a`, `a)(b`, `[a`, `[]`, `[z-a]`, `[[:alpha:]]`, `\b`, `\`, strings.Repeat("a", maxSize+1)} {
		_, err := Compile(pattern)
		assert.Error(t, err, "%.20s", pattern)
	}
}

// No pattern makes Compile panic, and any text matches itself once it is escaped.
func FuzzCompile(f *testing.F) {
	f.Add(`([a-z-[x]]|\p{L}\d){1,2}$`)
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = Compile(text)
		if utf8.ValidString(text) && len(text) < maxSize/2 {
			compiled, err := Compile(regexp.QuoteMeta(text))
			require.NoError(t, err)
			require.True(t, compiled.MatchString(text))
		}
	})
}
