package yang

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const portsReply = `<?xml version="1.0"?>
<nc:rpc-reply xmlns:nc="urn:ietf:params:xml:ns:netconf:base:1.0" xmlns:v="urn:example:ncmp-vendor" message-id='1'>
 <nc:data>
  <ports` + testNS + `>
   <port><speed> 10 </speed><tag>a</tag><name>ge-0/0/1</name><v:speed>fast</v:speed><tag>b</tag>
    <v:laser><v:medium>v:fibre</v:medium></v:laser><gone/></port>
   <port><name>a,"b'</name><shaping><rate>18446744073709551615</rate></shaping><dhcp/></port>
  </ports>
  <proc xmlns="urn:other"><cpu>1</cpu></proc>
 </nc:data>
</nc:rpc-reply>`

func TestReadPicksTheNodeAndAppliesFieldsAndDepth(t *testing.T) {
	tree, err := testSchema(t).DecodeXML([]byte(portsReply))
	require.NoError(t, err)
	assert.Equal(t, []string{"ncmp-test:gone", "{urn:other}proc"}, tree.Skipped())

	const first = "ncmp-test:ports/port=ge-0%2F0%2F1"
	for _, c := range []struct {
		path, fields string
		depth        int
		want         string
	}{
		{first, "", 0, `{"ncmp-test:port":[{"name":"ge-0/0/1","speed":10,"tag":["a","b"],"ncmp-vendor:speed":"fast","ncmp-vendor:laser":{"medium":"ncmp-vendor:fibre"}}]}`},
		{first + "/speed", "", 0, `{"ncmp-test:speed":10}`},
		{first + "/ncmp-vendor:speed", "", 0, `{"ncmp-vendor:speed":"fast"}`},
		{first + "/tag", "", 0, `{"ncmp-test:tag":["a","b"]}`},
		{first + "/tag=b", "", 0, `{"ncmp-test:tag":["b"]}`},
		{first + "/tag=c", "", 0, "absent"},
		{first + "/shaping/rate", "", 0, "absent"},
		{"/ncmp-test:ports/port=a%2C%22b%27", "", 0, `{"ncmp-test:port":[{"name":"a,\"b'","shaping":{"rate":"18446744073709551615"},"dhcp":[null]}]}`},
		{"ports/port", "speed;laser(wavelength)", 0, `{"ncmp-test:port":[{"name":"ge-0/0/1","speed":10},{"name":"a,\"b'"}]}`},
		{"ports", "port/shaping/rate;port(shaping)", 1, `{"ncmp-test:ports":{"port":[{"name":"ge-0/0/1"},{"name":"a,\"b'","shaping":{}}]}}`},
		{"ports", "", 1, `{"ncmp-test:ports":{}}`},
		{"ports/port=a%2C%22b%27", "", 2, `{"ncmp-test:port":[{"name":"a,\"b'","shaping":{},"dhcp":[null]}]}`},
		{"/", "", 2, `{"ietf-restconf:data":{"ncmp-test:ports":{}}}`},
		{"", "ncmp-test:types", 0, `{"ietf-restconf:data":{}}`},
	} {
		assert.Equal(t, c.want, read(t, tree, c.path, c.fields, c.depth), "%s fields=%s depth=%d", c.path, c.fields, c.depth)
	}
}

func TestReadKeepsWhatADeviceGetsWrong(t *testing.T) {
	s := testSchema(t)
	for content, want := range map[string]string{
		`<share>200</share>`:                           `"share":200`,
		`<u8>many</u8>`:                                `"u8":"many"`,
		`<u8>+007</u8>`:                                `"u8":7`,
		`<code>lower case</code>`:                      `"code":"lower case"`,
		`<colour>mauve</colour>`:                       `"colour":"mauve"`,
		`<price>0.125</price>`:                         `"price":"0.125"`,
		`<on>yes</on>`:                                 `"on":"yes"`,
		`<medium>t:copper</medium>`:                    `"medium":"ncmp-test:copper"`,
		`<medium xmlns:x="urn:gone">x:y</medium>`:      `"medium":"x:y"`,
		"<text>\xff</text>":                            "\"text\":\"\uFFFD\"",
		`<u8>1</u8><u8>2</u8>`:                         `"u8":2`,
		`<u8>1</u8></types><types` + testNS + `><i8/>`: `"i8":"","u8":1`,
	} {
		tree, err := s.DecodeXML([]byte(`<data><types` + testNS + `>` + content + `</types></data>`))
		require.NoError(t, err, content)
		assert.Equal(t, `{"ncmp-test:types":{`+want+`}}`, read(t, tree, "types", "", 0))
	}
}

func TestReadRefusesWhatIsNoReply(t *testing.T) {
	s := testSchema(t)
	for document, want := range map[string]string{
		"":                                       "no XML element",
		"<rpc-reply><ok/></rpc-reply>":           "no <data>",
		"<rpc-reply><x><data/></x></rpc-reply>":  "no <data>",
		"<hello/>":                               "no <data>",
		"<data/><data/>":                         "more than one root",
		"<rpc-reply><data/>":                     "ends early",
		portsReply[:len(portsReply)/2]:           "XML at byte",
		"<data>" + strings.Repeat("<a>", 100000): "deeper than 256",
	} {
		_, err := s.DecodeXML([]byte(document))
		assert.ErrorContains(t, err, want, "%.50s", document)
	}
}

func TestFilter(t *testing.T) {
	s := testSchema(t)
	ports := func(port string) string { return `<ports` + testNS + `><port>` + port + `</port></ports>` }
	for _, c := range []struct{ path, fields, want string }{
		{"/", "", ""},
		{"/", "motto;link/near", `<link` + testNS + `><near></near></link><motto` + vendorNS + `></motto>`},
		{"ports/port", "", ports("")},
		{"ports/port=a%3C%26", "", ports(`<name>a&lt;&amp;</name>`)},
		{"ports/port=a/tag=x", "", ports(`<name>a</name><tag></tag>`)},
		{"ports/port=a/name", "", ports(`<name>a</name>`)},
		{"ports/port", "laser/medium", ports(`<name/><laser` + vendorNS + `><medium></medium></laser>`)},
		{"ports/port=", "", ports("")},
		{"ports/port=%20a/speed", "", ports(`<name/><speed></speed>`)},
		{"routes/source=ncmp-test:static/distance", "", `<routes` + testNS + `><source><protocol/><distance></distance></source></routes>`},
	} {
		q, err := NewQuery(pathOf(t, s, c.path), c.fields, 0)
		require.NoError(t, err)
		assert.Equal(t, c.want, string(q.Filter()), c.path)
	}
}

func TestQueryRefusesBadFields(t *testing.T) {
	ports := pathOf(t, testSchema(t), "ports")
	for fields, want := range map[string]string{
		"prot": `unknown node "prot"`, "port(name": "not closed", "port)": "unexpected", "port;": "unknown node",
		"port/name/x": "unknown node", "port/reset": "is an operation", strings.Repeat("port;", 4000): "longer than",
	} {
		_, err := NewQuery(ports, fields, 0)
		assert.ErrorContains(t, err, want)
	}
	_, err := NewQuery(ports, "", -1)
	assert.ErrorContains(t, err, "depth")
}

func TestAnydataUsesTheSchemaWhereItCan(t *testing.T) {
	s := testSchema(t)
	body := `{"ncmp-test:extras":{"data":{"types":{"u8":1},"ncmp-vendor:free":{"a":[1,"x"],"b":[null],"c":{"d":true}}},"note":"a<b"}}`
	edit, err := NewEdit(Merge, s.Root(), []byte(body))
	require.NoError(t, err)
	assert.Equal(t, `<extras`+testNS+`><data><types><u8>1</u8></types><free`+vendorNS+`><a>1</a><a>x</a><b/><c><d>true</d></c></free></data><note>a&lt;b</note></extras>`, string(edit.XML()))
	assert.Equal(t, body, read(t, treeOf(t, s, body), "extras", "", 0))

	tree, err := s.DecodeXML([]byte("<data>" + string(edit.XML()) + "</data>"))
	require.NoError(t, err)
	assert.Equal(t, `{"ncmp-test:extras":{"data":{"types":{"u8":1},"ncmp-vendor:free":{"a":["1","x"],"b":"","c":{"d":"true"}}},"note":"a<b"}}`, read(t, tree, "extras", "", 0))
	assert.Empty(t, Diff(s.Root(), tree, treeOf(t, s, body)).Changes)
}
