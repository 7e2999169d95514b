package document

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/internal/cpspath"
)

const queried = `{
	"system":{"name":"r1","serial":"18446744073709551615","gain":"1.50","vlan":[1,20],"site":"Cork","clock":{"zone":"UTC"}},
	"ports":{"port":[
		{"name":"a","mtu":1500,"mac":"AA:BB","route":[{"to":"it's","metric":-1,"via":"x"},{"to":"z","metric":2}]},
		{"name":"b","mtu":9000,"kind":"ethernet"}]},
	"other:top":{"item":[{"k":1,"port":{"mtu":7}},{"k":2}]}}`

func eachMatch(t *testing.T, text string, toLeaves bool, visit func(Match)) {
	path, err := cpspath.Parse(text)
	require.NoError(t, err, text)
	query := NewQuery(path, toLeaves)
	for part := range top(t, queried).Members() {
		if query.Reaches(part.Name) {
			query.Each(part, func(m Match) bool { visit(m); return true })
		}
	}
}

func TestQueries(t *testing.T) {
	const a, b = "/ports/port[@name='a']", "/ports/port[@name='b']"
	const first, second = a + "/route[@to='it''s' and @metric='-1']", a + "/route[@to='z' and @metric='2']"
	for path, expected := range map[string]string{
		"/ports/port":                  a + " " + b,
		"/net:ports/n:port[@name='b']": b,
		"/extra:ports":                 "",
		"/port":                        "",
		"//port":                       a + " " + b + " /top/item[1]/port",
		"//ports/port/route":           first + " " + second,
		"//port[@mtu>1500 or @mtu<8 and @mtu>=7]":       b + " /top/item[1]/port",
		"//port[@name='b']/route":                       "",
		"//route[@metric=-1]":                           first,
		`//route[@to="it's"][contains(@via,'x')]`:       first,
		"//port[@mac='AA:bb']":                          a,
		"//port[@kind='ethernet']":                      b,
		"/system[@gain>1 and @gain<2 and @serial>9999]": "/system",
		"/system[@site='Cork' and @gain='1.500']":       "/system",
		"/system/vlan[text()='20']":                     "/system",
		"/system[@clock='x' or @absent='']":             "",
		"//route/ancestor::port":                        a,
		"//route/ancestor::ports/port[@mtu=9000]":       "",
		"//port/ancestor::port":                         "",
		"//port[@mtu=7]/ancestor::other:top/item":       "/top/item[1]",
		"//route/@via":                                  first,
		"//port/mac":                                    "",
	} {
		var found []string
		eachMatch(t, path, false, func(m Match) { found = append(found, m.XPath()) })
		assert.Equal(t, expected, strings.Join(found, " "), path)
	}
}

func TestAPathMayEndAtALeaf(t *testing.T) {
	for path, expected := range map[string]string{
		"//port/mac": `{"mac":"aa:bb"}`, "//zone": `{"zone":"UTC"}`, "/system/site": `{"site":"Cork"}`, "//route/@via": `{"via":"x"}`,
		"/ports/port[@name='b']": `{"name":"b","kind":"net:ethernet","mtu":9000}`,
	} {
		var found []byte
		eachMatch(t, path, true, func(m Match) { found = m.AppendLeaves(found, nil) })
		assert.Equal(t, expected, string(found), path)
	}
}

func TestTheCacheHasONAPsForms(t *testing.T) {
	const leaves = `{"site":"Cork","gain":1.5,"name":"r1","serial":18446744073709551615,"vlan":[1,20]}`
	matches := 0
	eachMatch(t, "/system", false, func(m Match) {
		matches++
		assert.Equal(t, "n:system", m.PrefixedName())
		assert.Equal(t, leaves, string(m.AppendCached(nil, false)))
		assert.Equal(t, `{"clock":{"zone":"UTC"},`+leaves[1:], string(m.AppendCached(nil, true)))
		const start = `{"anchorName":"h","dataspace":"NFP-Operational","xpath":"/system`
		assert.Equal(t, start+`","leaves":`+leaves+`,"childDataNodes":[`+start+`/clock","leaves":{"zone":"UTC"},"childDataNodes":[]}]}`,
			string(m.AppendDataNode(nil, "h", true, 1000)))
	})
	assert.Equal(t, 1, matches)
}
