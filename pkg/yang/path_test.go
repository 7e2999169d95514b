package yang

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestParsePath(t *testing.T) {
	s := testSchema(t)
	for given, want := range map[string]string{
		"":                                  "/",
		"ncmp-test%3Aports/ncmp-test:port/": "/ncmp-test:ports/port",
		"/ports/port=ge-0%2f0%2F1/laser":    "/ncmp-test:ports/port=ge-0%2F0%2F1/ncmp-vendor:laser",
		"ports/port=a b+c=d:'":              "/ncmp-test:ports/port=a%20b%2Bc%3Dd%3A%27",
		"routes/rule=,007/via=%2C":          "/ncmp-test:routes/rule=,7/via=%2C",
		"routes/source=static":              "/ncmp-test:routes/source=ncmp-test%3Astatic",
		"ports/port=a/length":               "/ncmp-test:ports/port=a/length",
	} {
		assert.Equal(t, want, pathOf(t, s, given).String())
		assert.Equal(t, want, pathOf(t, s, want).String())
	}
	for given, want := range map[string]string{
		"nope:ports":              "unknown-element /",
		"alarm":                   "unknown-element /",
		"ports/port=a/addressing": "unknown-element /ncmp-test:ports/port=a",
		"ports/port=a/power":      "unknown-element /ncmp-test:ports/port=a",
		"ports/port/speed":        "missing-element /ncmp-test:ports/port",
		"ports/port=a,b":          "invalid-value /ncmp-test:ports/port",
		"ports/port=%00":          "invalid-value /ncmp-test:ports/port",
		"ports/port=%FF":          "invalid-value /ncmp-test:ports/port",
		"ports/port=ge-0/0/1":     "invalid-value /",
		"ports=a":                 "invalid-value /ncmp-test:ports",
		"routes/rule=a,high":      "invalid-value /ncmp-test:routes/rule",
		"log/line=1":              "invalid-value /ncmp-test:log/line",
		"ping/input":              "invalid-value /ncmp-test:ping",
	} {
		_, err := s.ParsePath(given)
		assert.Equal(t, []string{want}, faultsOf(t, err), given)
	}
}

func TestWhatAPathNames(t *testing.T) {
	s := testSchema(t)
	for path, want := range map[string][3]bool{ // root, operation, configuration
		"/": {true, false, true}, "ports/port": {false, false, true}, "ports/port=a/up": {}, "log/line": {},
		"ping": {false, true, false}, "ports/port=a/reset": {false, true, false},
	} {
		p := pathOf(t, s, path)
		assert.Equal(t, want, [3]bool{p.IsRoot(), p.IsOperation(), p.IsConfig()}, path)
	}
	leaf := pathOf(t, s, "ports/port=a/speed")
	for outer, want := range map[string]bool{"/": true, "ports/port": true, "ports/port=a/speed": true, "ports/port=b": false, "ports/port=a/ncmp-vendor:speed": false} {
		assert.Equal(t, want, pathOf(t, s, outer).Contains(leaf), outer)
	}
	assert.False(t, leaf.Contains(leaf.Parent()))
	assert.Equal(t, `/ncmp-test:routes/rule[name="a'"][priority='1']/via[.='x']`, pathOf(t, s, "routes/rule=a',1/via=x").InstanceIdentifier())
}

func TestParseXPath(t *testing.T) {
	s := testSchema(t)
	declared := func(prefix string) string {
		return map[string]string{"a": "urn:example:ncmp-test", "b": "urn:example:ncmp-vendor", "c": "urn:other"}[prefix]
	}
	for _, c := range []struct {
		xpath, want string
		understood  bool
	}{
		{"/", "/", true},
		{"\n /a:ports/a:port[a:name='ge-0/0/1]']/b:speed\n", "/ncmp-test:ports/port=ge-0%2F0%2F1%5D/ncmp-vendor:speed", true},
		{"/nc:rpc/nc:edit-config/nc:config/t:ports/t:port[t:name='a'b']/t:speed", "/ncmp-test:ports/port=a%27b/speed", true},
		{`/routes/rule[priority = "1"] [name="x"]/via[.='y']`, "/ncmp-test:routes/rule=x,1/via=y", true},
		{"/a:routes/a:source[a:protocol='b:tunnel']", "/ncmp-test:routes/source=ncmp-vendor%3Atunnel", true},
		{"/ncmp-test:log/line[2]", "/ncmp-test:log/line", true},
		{"/nc:rpc/a:ping", "/ncmp-test:ping", true},
		{"/a:ports/a:port/a:speed", "/ncmp-test:ports/port", false},
		{"/a:ports/c:port", "/ncmp-test:ports", false},
		{"/a:ports/a:port[a:name='x", "/ncmp-test:ports", false},
		{"", "/", false},
	} {
		path, err := s.ParseXPath(c.xpath, declared)
		assert.Equal(t, c.want, path.String(), c.xpath)
		assert.Equal(t, c.understood, err == nil, "%s: %v", c.xpath, err)
	}
	path, err := s.ParseXPath("/v:motto", nil)
	assert.NoError(t, err)
	assert.Equal(t, "/ncmp-vendor:motto", path.String())
}
