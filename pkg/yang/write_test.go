package yang

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func operationAttribute(op string) string {
	return ` xmlns:nc="urn:ietf:params:xml:ns:netconf:base:1.0" nc:operation="` + op + `"`
}

func TestEditXML(t *testing.T) {
	s := testSchema(t)
	ports := func(content string) string { return `<ports` + testNS + `>` + content + `</ports>` }
	for _, c := range []struct {
		op                         Operation
		path, body                 string
		target, defaults, expected string
	}{
		{Create, "ports", `{"ncmp-test:port":[{"speed":1,"name":"ge-0/0/1"}]}`, "/ncmp-test:ports/port=ge-0%2F0%2F1", "merge",
			ports(`<port` + operationAttribute("create") + `><name>ge-0/0/1</name><speed>1</speed></port>`)},
		{Create, "/", `{"ncmp-vendor:motto":"]]>]]>\r"}`, "/ncmp-vendor:motto", "merge",
			`<motto` + vendorNS + operationAttribute("create") + `>]]&gt;]]&gt;&#13;</motto>`},
		{Create, "ports/port=a", `{"tag":["x"]}`, "/ncmp-test:ports/port=a/tag=x", "merge",
			ports(`<port><name>a</name><tag` + operationAttribute("create") + `>x</tag></port>`)},
		{Replace, "ports/port=a", "\uFEFF" + `{"port":{"dhcp":[ null ]}}` + "\r\n", "/ncmp-test:ports/port=a", "merge",
			ports(`<port` + operationAttribute("replace") + `><name>a</name><dhcp/></port>`)},
		{Merge, "ports/port=a/laser", `{"ncmp-vendor:laser":{"medium":"ncmp-test:copper"}}`, "/ncmp-test:ports/port=a/ncmp-vendor:laser", "merge",
			ports(`<port><name>a</name><laser` + vendorNS + operationAttribute("merge") + `><medium xmlns:t="urn:example:ncmp-test">t:copper</medium></laser></port>`)},
		{Delete, "routes/rule=a%2Cb,7", "", "/ncmp-test:routes/rule=a%2Cb,7", "none",
			`<routes` + testNS + `><rule` + operationAttribute("delete") + `><name>a,b</name><priority>7</priority></rule></routes>`},
		{Remove, "ports/port=a/speed", "", "/ncmp-test:ports/port=a/speed", "none",
			ports(`<port><name>a</name><speed` + operationAttribute("remove") + `/></port>`)},
		{Replace, "", `{"ietf-restconf:data":{"ncmp-vendor:motto":"x"}}`, "/", "replace", `<motto` + vendorNS + `>x</motto>`},
		{Merge, "", `{"ncmp-vendor:motto":"x"}`, "/", "merge", `<motto` + vendorNS + `>x</motto>`},
	} {
		edit, err := NewEdit(c.op, pathOf(t, s, c.path), []byte(c.body))
		require.NoError(t, err, c.body)
		assert.Equal(t, c.target, edit.Path.String())
		assert.Equal(t, c.defaults, edit.DefaultOperation())
		assert.Equal(t, c.expected, string(edit.XML()))
	}
}

func TestValuesAreCheckedAndMadeCanonical(t *testing.T) {
	s := testSchema(t)
	for _, c := range []struct{ leaf, given, want, refusal string }{
		{"i8", `-128`, `-128`, ""},
		{"i8", `128`, "", "outside the range -128..127"},
		{"i8", `"5"`, `5`, ""},
		{"i8", `1.0e2`, `100`, ""},
		{"i8", `1.5`, "", "not an integer"},
		{"i8", `1e999999999`, "", "not an integer"},
		{"i8", `true`, "", "is true or false, but the type int8 takes a number"},
		{"i8", `null`, "", "expected a string"},
		{"u8", `-0`, `0`, ""},
		{"i64", `-9223372036854775808`, `"-9223372036854775808"`, ""},
		{"i64", `"9223372036854775808"`, "", "outside the range"},
		{"u64", `18446744073709551615`, `"18446744073709551615"`, ""},
		{"u64", `"18446744073709551616"`, "", "not an integer"},
		{"share", `50`, `50`, ""},
		{"share", `101`, "", "0..10 | 50 | 90..100"},
		{"price", `"+01.50"`, `"1.5"`, ""},
		{"price", `-5e-2`, `"-0.05"`, ""},
		{"price", `"7"`, `"7.0"`, ""},
		{"price", `"1000.51"`, "", "-1000.0..1000.5"},
		{"price", `"0.125"`, "", "at most 2 fraction digits"},
		{"fine", `-9.223372036854775808`, `"-9.223372036854775808"`, ""},
		{"fine", `"9.223372036854775808"`, "", "outside the range"},
		{"text", `5`, "", "is a number, but the type string takes a string"},
		{"text", `"a\u0000"`, "", "U+0000"},
		{"code", `"AB1"`, `"AB1"`, ""},
		{"code", `"AI"`, "", "does not match the pattern"},
		{"code", `"XXA"`, "", "forbidden pattern"},
		{"code", `"ABCDE"`, "", "length outside 2..4"},
		{"on", `"true"`, "true", ""},
		{"on", `"TRUE"`, "", "is neither true nor false"},
		{"on", `1`, "", "takes true or false"},
		{"flag", `""`, "", "takes [null]"},
		{"colour", `"light blue"`, `"light blue"`, ""},
		{"warm", `"green"`, "", "not among red"},
		{"options", `"d  a c"`, `"a c d"`, ""},
		{"options", `"a b"`, "", "not among a, c, d"},
		{"blob", `"AAEC\nAw=="`, `"AAECAw=="`, ""},
		{"blob", `"!"`, "", "not base64"},
		{"blob", `"AAAAAAAAAAAAAAAAAAAAAAA="`, "", "length outside 0..16"},
		{"medium", `"copper"`, `"ncmp-test:copper"`, ""},
		{"medium", `"ncmp-test:medium"`, "", "derived from ncmp-test:medium"},
		{"medium", `"ncmp-test:static"`, "", "derived from"},
		{"medium", `"t:copper"`, "", "module:identity"},
		{"target", `"/ncmp-test:routes/ncmp-test:rule[name = \"a\"][priority='07']"`, `"/ncmp-test:routes/rule[name='a'][priority='7']"`, ""},
		{"target", `"/ncmp-test:nothing"`, "", "names no node"},
		{"target", `"/routes"`, "", "without a module"},
		{"same-as-u8", `256`, "", "0..255"},
		{"speed", `4294967295`, `4294967295`, ""},
		{"mixed", `5`, `5`, ""},
		{"mixed", `"5"`, `"5.0"`, ""},
		{"mixed", `101`, `"101.0"`, ""},
		{"mixed", `"true"`, `"true"`, ""},
		{"mixed", `true`, `true`, ""},
		{"mixed", `"air"`, `"ncmp-test:air"`, ""},
		{"mixed", `[null]`, "", "is [null]"},
	} {
		name := "ncmp-test:types/" + c.leaf
		edit, err := NewEdit(Replace, pathOf(t, s, name), fmt.Appendf(nil, `{%q:%s}`, c.leaf, c.given))
		if c.refusal != "" {
			assert.ErrorContains(t, err, c.refusal, c.given)
			assert.Equal(t, []string{"invalid-value /" + name}, faultsOf(t, err))
		} else if assert.NoError(t, err, c.given) {
			assert.Equal(t, c.want, string(leafJSON(edit.value)), c.given)
		}
	}
}

func TestEveryFaultOfABodyHasItsPath(t *testing.T) {
	_, err := NewEdit(Merge, pathOf(t, testSchema(t), "ports"), []byte(`{"ncmp-test:ports":{"port":[
		{"speed":-1,"colour":1,"up":true,"name":"a/1"},
		{"name":"b","dhcp":[null],"address":"x","tag":["x","x"],"@":{}},
		{"name":"c","length":1,"netmask":"x","speed":1,"ncmp-test:speed":2,"tag":"x","shaping":[],"reset":{}},
		{"name":"c"},
		{"speed":1}]}}`))
	assert.Equal(t, []string{
		"invalid-value /ncmp-test:ports/port=a%2F1/speed",
		"unknown-element /ncmp-test:ports/port=a%2F1",
		"invalid-value /ncmp-test:ports/port=a%2F1/up",
		"bad-element /ncmp-test:ports/port=b/tag=x",
		"unknown-attribute /ncmp-test:ports/port=b",
		"bad-element /ncmp-test:ports/port=b",
		"bad-element /ncmp-test:ports/port=c/speed",
		"invalid-value /ncmp-test:ports/port=c/tag",
		"invalid-value /ncmp-test:ports/port=c/shaping",
		"unknown-element /ncmp-test:ports/port=c/reset",
		"bad-element /ncmp-test:ports/port=c",
		"missing-element /ncmp-test:ports/port",
		"bad-element /ncmp-test:ports/port=c",
	}, faultsOf(t, err))
}

func TestEditRefusals(t *testing.T) {
	s := testSchema(t)
	for _, c := range []struct {
		op               Operation
		path, body, want string
	}{
		{Replace, "ports/port=a", `{"port":[{"name":"b"}]}`, "with the keys of the path"},
		{Replace, "ports/port=a", `{"port":[{"name":"a"},{"name":"b"}]}`, "one entry"},
		{Replace, "ports/port=a", `{"port":[]}`, "one entry"},
		{Replace, "ports/port=a/tag=x", `{"tag":["y"]}`, "with the keys of the path"},
		{Replace, "ports/port=a", `{"name":"a"}`, `must have the member ncmp-test:port, not "name"`},
		{Replace, "ports", `{"ports":{},"types":{}}`, `also has "types"`},
		{Replace, "ports", `{}`, "must have one member"},
		{Replace, "ports", `[]`, "expected a JSON object"},
		{Replace, "ports", ` `, "the body is empty"},
		{Replace, "ports", `{"ports":{}} {}`, "goes on after"},
		{Replace, "ports", `{"ports":{"port":[{"name":"a",}]}}`, "not valid JSON at byte"},
		{Replace, "ports", `{"ports":{"port":[`, "not valid JSON"},
		{Replace, "types", `{"types":{"u8":1,"u8":2}}`, "duplicate"},
		{Replace, "extras/data", `{"data":` + strings.Repeat(`{"a":`, 5000), "nests deeper"},
		{Replace, "extras/data", `{"data":{"a><b":1}}`, "module:name"},
		{Replace, "ports/port", `{"port":[]}`, "port=<name>"},
		{Replace, "ports/port=a/name", `{"name":"b"}`, "is a key"},
		{Create, "ports/port=a", `{"name":"b"}`, "is a key"},
		{Create, "ports", `{"port":[{"name":"a"},{"name":"b"}]}`, "one entry, not 2"},
		{Create, "ports/port", `{"port":[{"name":"a"}]}`, "needs the keys"},
		{Create, "reboot", `{"input":{}}`, "operation"},
		{Create, "", `{"nope:x":1}`, `no module "nope"`},
		{Delete, "", "", "as a whole"},
		{Delete, "log", "", "config false"},
		{Delete, "ports", `{"ports":{}}`, "takes no value"},
		{Move, "ports", "", "the operation must be"},
	} {
		_, err := NewEdit(c.op, pathOf(t, s, c.path), []byte(c.body))
		assert.ErrorContains(t, err, c.want, "%s %s", c.op, c.path)
	}
}

func TestFaultsAreCapped(t *testing.T) {
	body := `{"types":{"numbers":[` + strings.Repeat(`"x",`, 500) + `1]}}`
	_, err := NewEdit(Merge, testSchema(t).Root(), []byte(body))
	assert.Len(t, faultsOf(t, err), 100)
}

func TestOperations(t *testing.T) {
	s := testSchema(t)
	for _, c := range []struct{ path, body, want string }{
		{"ncmp-test:ping", `{"ncmp-test:input":{"sizes":[1,1],"port":5,"host":"h"}}`, `<ping` + testNS + `><host>h</host><port>5</port><sizes>1</sizes><sizes>1</sizes></ping>`},
		{"ncmp-test:reboot", ``, `<reboot` + testNS + `></reboot>`},
		{"ncmp-test:reboot", `{}`, `<reboot` + testNS + `></reboot>`},
		{"ncmp-test:reboot", `{"input":{"ncmp-vendor:force":true}}`, `<reboot` + testNS + `><force` + vendorNS + `>true</force></reboot>`},
		{"ncmp-test:ports/port=a/reset", `{"ncmp-test:input":{"delay":1}}`,
			`<action xmlns="urn:ietf:params:xml:ns:yang:1"><ports` + testNS + `><port><name>a</name><reset><delay>1</delay></reset></port></ports></action>`},
	} {
		encoded, err := pathOf(t, s, c.path).EncodeInput([]byte(c.body))
		require.NoError(t, err)
		assert.Equal(t, c.want, string(encoded))
	}

	ping := pathOf(t, s, "ping")
	_, err := ping.EncodeInput([]byte(`{"input":{"port":"x"},"host":"h"}`))
	assert.Equal(t, []string{"invalid-value /ncmp-test:ping/input/port", "unknown-element /ncmp-test:ping"}, faultsOf(t, err))
	_, err = pathOf(t, s, "ports").EncodeInput(nil)
	assert.ErrorContains(t, err, "not an RPC")

	output, err := ping.DecodeOutput([]byte(`<rpc-reply><reply` + testNS + `><time>0.250</time></reply><reply` + testNS + `/></rpc-reply>`))
	require.NoError(t, err)
	assert.Equal(t, `{"ncmp-test:output":{"reply":[{"time":"0.25"},{}]}}`, string(output))
	output, err = ping.DecodeOutput([]byte(`<rpc-reply><ok/></rpc-reply>`))
	require.NoError(t, err)
	assert.Nil(t, output)
}

func TestTheScopeOfAnEditHoldsAllThatItCanChange(t *testing.T) {
	s := Load([]Source{{Text: `module m { namespace "urn:m"; prefix m; container top {
		leaf plain { type string; } leaf-list ordered { type string; ordered-by user; }
		choice c { leaf one { type string; } container other { leaf within { type string; } } } } }`}})
	for path, scope := range map[string]string{"top/plain": "/m:top/plain", "top/ordered=a": "/m:top", "top/one": "/m:top", "top/other/within": "/m:top"} {
		edit, err := NewEdit(Remove, pathOf(t, s, path), nil)
		require.NoError(t, err)
		assert.Equal(t, scope, edit.Scope().String(), path)
	}
}
