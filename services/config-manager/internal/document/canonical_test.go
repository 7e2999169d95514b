package document

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"example.com/ncmp/services/config-manager/internal/yangtest"
)

var schema = yangtest.Schema()

func canonical(answer string) (string, error) {
	parts, err := Split(schema, []byte(answer))
	members := make([]string, len(parts))
	for i, part := range parts {
		members[i] = string(AppendString(nil, part.Name)) + ":" + part.JSON
	}
	return "{" + strings.Join(members, ",") + "}", err
}

// top is a whole datastore as one value.
func top(t testing.TB, answer string) Value {
	text, err := canonical(answer)
	require.NoError(t, err)
	return Value{Node: schema.Top(), JSON: gjson.Parse(text)}
}

var spellings = map[string][]string{
	`{}`: {``, ` {"ietf-restconf:data":{}} `, `{"system":{"clock":{},"vlan":[]},"net:rule":[]}`},
	`{"net:system":{"gain":"1.5","serial":"18446744073709551615"}}`: {
		`{"n:system":{"serial":18446744073709551615,"net:gain":1.50}}`, `{"ietf-restconf:data":{"system":{"serial":"+018446744073709551615","gain":"1.5"}}}`,
	},
	`{"net:system":{"debug":[null],"dns":["b","a"],"extra:site":"Cork","telnet":{},"vlan":[2,10]}}`: {
		`{"system":{"vlan":["10",2],"telnet":{},"site":"\u0043ork","dns":["b","a"],"debug":""}}`,
	},
	`{"net:ports":{"port":[{"name":"eth2","kind":"net:ethernet","mac":"aa:bb"},{"name":"eth10","route":[{"to":"a","metric":1,"via":"z"}]}]}}`: {
		`{"ports":{"port":[{"route":{"via":"z","metric":"1","to":"a"},"name":"eth10"},{"mac":"AA:BB","kind":"ethernet","name":"eth2"}]}}`,
	},
	`{"net:rule":[{"id":9},{"id":1}]}`:                       {`{"rule":[{"id":"9"},{"id":1}]}`},
	`{"net:system":{"name":"7","serial":"many"}}`:            {`{"system":{"serial":"many","name":7}}`},
	`{"net:system":{"new":{"a":[2,1],"b":{}}},"other:x":[]}`: {`{"other:x":[ ],"system":{"new":{"b":{},"a":[2,1]}}}`},
}

func TestEqualDataHasEqualBytes(t *testing.T) {
	for expected, answers := range spellings {
		for _, answer := range append(answers, expected) {
			text, err := canonical(answer)
			require.NoError(t, err, answer)
			assert.Equal(t, expected, text, answer)
		}
	}
}

func TestAnAnswerThatIsNoDatastoreIsRefused(t *testing.T) {
	for answer, reason := range map[string]string{
		`<data/>`: "not JSON", `{"a":1`: "not JSON", `[1]`: "not a JSON object", `{"system":{"name":"a","net:name":"b"}}`: `"name" twice`,
		`{"a":` + strings.Repeat("[", 100) + strings.Repeat("]", 100) + "}": "levels deep", strings.Repeat("[", 1<<20): "not JSON",
	} {
		_, err := canonical(answer)
		assert.ErrorContains(t, err, reason, "%.50s", answer)
	}
}

func FuzzSplit(f *testing.F) {
	for _, answers := range spellings {
		f.Add(answers[0], answers[len(answers)-1])
	}
	f.Fuzz(func(t *testing.T, answer, other string) {
		once, err := canonical(answer)
		if err != nil || strings.Contains(once, "ietf-restconf:data") {
			return
		}
		twice, err := canonical(once)
		require.NoError(t, err)
		require.Equal(t, once, twice)
		if second, err := canonical(other); err == nil && second != once && !strings.Contains(second, "ietf-restconf:data") {
			require.False(t, Diff(nil, top(t, once), top(t, second), func(Change) bool { return false }), "no change between %s and %s", once, second)
		}
	})
}

func BenchmarkSplit(b *testing.B) {
	var ports []string
	for i := range 200 {
		ports = append(ports, fmt.Sprintf(`{"name":"eth%d","mtu":1500,"description":"to the rack %d","mac":"aa:bb:cc:dd:ee:%02x","kind":"net:ethernet"}`, i, i, i))
	}
	answer := []byte(`{"net:ports":{"port":[` + strings.Join(ports, ",") + `]}}`)
	b.SetBytes(int64(len(answer)))
	for b.Loop() {
		_, err := Split(schema, answer)
		require.NoError(b, err)
	}
}
