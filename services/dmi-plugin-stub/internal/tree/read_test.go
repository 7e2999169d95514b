package tree

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/plugin"
)

const shop = `{"s:shop":{"name":"S","categories":[` +
	`{"name":"A","code":"01","books":[{"title":"a/b","price":1.50,"authors":["x","y"]}]},{"name":"B","code":"02"}]},` +
	`"r:node":{"schema":[{"format":"yang","identifier":"m","version":"1"}],"ports":[{"no":7,"up":true}]}}`

func read(t *testing.T, path, options string) (string, error) {
	narrowing, err := ParseOptions(options)
	if err != nil {
		return "", err
	}
	node, err := parsed(t, shop).Read(pathOf(t, path), narrowing)
	if err != nil {
		return "", err
	}
	return string(node.JSON()), nil
}

func TestRead(t *testing.T) {
	for _, c := range []struct{ path, options, want string }{
		{"", "", shop},
		{"", "(depth=unbounded,content=all)", shop},
		{"shop/name", "", `{"s:name":"S"}`},
		{"s:shop/s:categories=02", "()", `{"s:categories":[{"name":"B","code":"02"}]}`},
		{"shop/categories=01/books=a%2Fb/price", "", `{"s:price":1.50}`},
		{"shop/categories=01/books=a%2Fb/authors=y", "", `{"s:authors":["y"]}`},
		{"node/schema=m,1,yang/version", "", `{"r:version":"1"}`},
		{"node/ports=7/up", "", `{"r:up":true}`},

		{"shop", "depth=1", `{"s:shop":{}}`},
		{"shop", "( depth = 1 )", `{"s:shop":{}}`},
		{"shop", "(depth=2)", `{"s:shop":{"name":"S","categories":[{},{}]}}`},
		{"shop/categories", "(fields=code;name)", `{"s:categories":[{"name":"A","code":"01"},{"name":"B","code":"02"}]}`},
		{"shop", "fields=categories(books(title);code);name", `{"s:shop":{"name":"S","categories":[{"code":"01","books":[{"title":"a/b"}]},{"code":"02"}]}}`},
		{"", "(fields=r:node/ports/no;node/ports/up)", `{"r:node":{"ports":[{"no":7,"up":true}]}}`},
		{"node", "(fields=ports;ports/no)", `{"r:node":{"ports":[{"no":7,"up":true}]}}`},
		{"node", "(fields=ports/no;ports)", `{"r:node":{"ports":[{"no":7,"up":true}]}}`},
		{"shop", "(fields=absent)", `{"s:shop":{}}`},
		{"shop", "(fields=categories/books,depth=2)", `{"s:shop":{"categories":[{"books":[{"title":"a/b","price":1.50,"authors":["x","y"]}]},{}]}}`},
	} {
		got, err := read(t, c.path, c.options)
		assert.NoError(t, err)
		assert.Equal(t, c.want, got, "%s %s", c.path, c.options)
	}
}

func TestReadNamesTheStepThatIsMissing(t *testing.T) {
	for path, missing := range map[string]string{
		"other:shop/name":        "other:shop",
		"shop/categories=1/name": "shop/categories=1",
		"shop/categories/name":   "shop/categories/name",
		"shop=S":                 "shop=S",
		"node/schema=m":          "node/schema=m",
	} {
		_, err := read(t, path, "")
		assert.Equal(t, &plugin.Error{Status: http.StatusNotFound, Message: missing + " does not exist"}, err)
	}
}

func TestParseOptionsRefuses(t *testing.T) {
	for options, cause := range map[string]string{
		"(depth=0)":          "from 1",
		"(depth=1;fields=a)": "from 1",
		"(fields=)":          "must be like",
		"(fields=a//b)":      "must be like",
		"(fields=a(b)c)":     "must be like",
		"(fields=a))":        "without its partner",
		"fields=a(b":         "without its partner",
		"(fields=name,code)": `"code" has no value`,
	} {
		_, err := ParseOptions(options)
		assertRefused(t, err, http.StatusBadRequest, cause)
	}
}

// flattened writes a selection without parentheses.
func flattened(s selection) (paths []string) {
	for name, below := range s {
		if below == nil {
			paths = append(paths, name)
		}
		for _, path := range flattened(below) {
			paths = append(paths, name+"/"+path)
		}
	}
	return paths
}

func FuzzParseOptions(f *testing.F) {
	for _, seed := range []string{"(fields=s:shop(name;categories(code;books/title)),depth=2)", "fields=a/b;a;a(c)", "depth=3,x=y", "fields=a(b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		options, err := ParseOptions(source)
		if err != nil {
			assertRefused(t, err, http.StatusBadRequest, "")
			return
		}
		require.Positive(t, options.depth)
		once := parsed(t, shop).narrow(options.fields, options.depth)
		require.Equal(t, once, once.narrow(options.fields, options.depth))
		if options.fields != nil {
			again, err := parseFields(strings.Join(flattened(options.fields), ";"))
			require.NoError(t, err)
			require.Equal(t, options.fields, again)
		}
	})
}
