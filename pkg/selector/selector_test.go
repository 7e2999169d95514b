package selector

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSplit(t *testing.T) {
	for text, want := range map[string][]string{
		" \r\n":                              nil,
		"/a \r\n/b\r/a\n\n":                  {"/a", "/b"},
		"/a OR /b\tOR\t/c OR":                {"/a", "/b", "/c"},
		`/a[id="1"]OR/b`:                     {`/a[id="1"]`, "/b"},
		"&& this OR that\n/a OR && /b OR /c": {"/a"},
		`/a[id="x OR y"]/OR/NORTH-OR or`:     {`/a[id="x OR y"]/OR/NORTH-OR or`},
		`/a[id="]" OR id='"'] OR /b`:         {`/a[id="]" OR id='"']`, "/b"},
		"/a[id=\"open\n/b OR /c":             {`/a[id="open`, "/b", "/c"},
	} {
		assert.Equal(t, want, Split(text), "%q", text)
	}
}

func TestObjects(t *testing.T) {
	for text, want := range map[string][]Object{
		`/Net[id="1"]/Node[ id = 'a/b' ]/Cell/X[id="2"]`: {{"1", "/Net=1", `/Node[ id = 'a/b' ]/Cell/X[id="2"]`}, {"a/b", "/Net=1/Node=a/b", `/Cell/X[id="2"]`}},
		`/Net[id="1"]`:       {{"1", "/Net=1", "/"}},
		`/Net[id="1"]//Cell`: {{"1", "/Net=1", "//Cell"}},
		`/Net[id="1"][x]`:    nil,
		`/Net[name="1"]`:     nil,
		`//Net[id="1"]`:      nil,
	} {
		assert.Equal(t, want, Objects(text), text)
	}
}

func FuzzSelector(f *testing.F) {
	for _, seed := range []string{`/Net[id="1"]/Node[id='7']/Cell OR /b`, "&& x\n/a[OR] OR OR\u2028OR", `]OR/a[id="`, strings.Repeat(`/a[id=""]`, 40)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		selectors := Split(text)
		// A plugin gets them joined, and must find the same ones.
		require.Equal(t, selectors, Split(strings.Join(selectors, "\n")))
		for _, selector := range selectors {
			require.NotEmpty(t, selector)
			require.Contains(t, text, selector)
			outer := ""
			for _, object := range Objects(selector) {
				require.True(t, strings.HasPrefix(object.Name, outer+"/") && strings.HasSuffix(object.Name, "="+object.ID), object.Name)
				require.True(t, object.Below == "/" || strings.HasSuffix(selector, object.Below), object.Below)
				outer = object.Name
			}
		}
	})
}
