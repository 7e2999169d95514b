package graph

import (
	"encoding/json"
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/services/response-forwarder/internal/streams/stream"
)

const hostedOn = `{"body":{"operation":"delete","timestamp":"1704164645000","transaction-id":"t\"1","database-transaction-id":"db-1",
	"relationship":{"key":"e-1","type":"tosca.relationships.HostedOn","properties":{"prevent-delete":"IN","other":1},
	"source":{"key":12345678901234567890,"type":"vserver","properties":{}},
	"target":{"key":2,"type":"pserver","properties":{"aai-uuid":"u-2"}}}}}`

func vertex(kind, properties string) string {
	return `{"body":{"operation":"STORE","vertex":{"key":1,"type":"` + kind + `","properties":` + properties + `}}}`
}

// manualsRules are the example in the docs.
func manualsRules(t testing.TB) []byte {
	page, err := os.ReadFile("../../../../../docs/change-streams.md")
	require.NoError(t, err)
	return regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(page)[1]
}

func strict(t testing.TB) Spike {
	rules, err := ParseRules(manualsRules(t))
	require.NoError(t, err)
	return Spike{SchemaVersion: "v14", Rules: rules}
}

func notify(spike Spike, value string) (string, error) {
	n, _, err := spike.Decode(kafka.Record{Value: []byte(value), Time: time.UnixMilli(77)})
	if err != nil {
		return "", err
	}
	return string(spike.Route(nil, n, time.Date(2024, 1, 2, 4, 4, 16, 0, time.FixedZone("", 3600)))[0].Value), nil
}

func TestARelationshipInItsEnvelope(t *testing.T) {
	got, err := notify(strict(t), "\uFEFF"+hostedOn)
	require.NoError(t, err)
	assert.JSONEq(t, `{"header":{"request-id":"t\"1","timestamp":"20240102T030416Z","source-name":"SPIKE","event-type":"update-notification"},
		"body":{"operation":"DELETE","transaction-id":"t\"1","database-transaction-id":"db-1","timestamp":1704164645000,
		"relationship":{"key":"e-1","schema-version":"v14","type":"tosca.relationships.HostedOn","properties":{"prevent-delete":"IN"},
		"source":{"key":"12345678901234567890","type":"vserver"},"target":{"key":"u-2","type":"pserver"}}}}`, got)
}

func TestProperties(t *testing.T) {
	for _, c := range []struct {
		spike    Spike
		in, want string
	}{
		{Spike{}, `{}`, `{}`},
		{Spike{}, `{"a":[1.50,null],"aai-uuid":"<u>","big":12345678901234567890}`, `{"a":[1.50,null],"aai-uuid":"<u>","big":12345678901234567890}`},
		{strict(t), `{"hostname":5,"aai-uuid":"u","number-of-cpus":null}`, `{"hostname":5,"in-maint":"false"}`},
		{strict(t), `{"hostname":"","in-maint":true,"number-of-cpus":"33","aai-created-ts":1704164645000}`,
			`{"aai-created-ts":1704164645000,"hostname":"","in-maint":true,"number-of-cpus":"33"}`},
	} {
		got, err := notify(c.spike, vertex("pserver", c.in))
		require.NoError(t, err)
		assert.Equal(t, c.want, gjson.Get(got, "body.vertex.properties").Raw)
		assert.EqualValues(t, 77, gjson.Get(got, "body.timestamp").Int())
	}
}

func TestTimestamps(t *testing.T) {
	for text, want := range map[string]int64{`1704164645001`: 1704164645001, `1.704164645001E12`: 1704164645001, `-1`: 0, `1e99`: 0, `"NaN"`: 0, `{}`: 0} {
		assert.Equal(t, want, readMillis(gjson.Parse(text)), text)
	}
}

func TestAMissingTransactionIDIsTheSameOnEachRead(t *testing.T) {
	idAt := func(offset int64) string {
		n, _, err := Spike{}.Decode(kafka.Record{Offset: offset, Value: []byte(vertex("a", "{}"))})
		require.NoError(t, err)
		return n.TransactionID
	}
	first := idAt(1)
	assert.Len(t, first, 36)
	assert.Equal(t, first, idAt(1))
	assert.NotEqual(t, first, idAt(2))
}

func TestUnreadableEvents(t *testing.T) {
	for value, cause := range map[string]string{
		``:                            "not JSON",
		"\"\xff\"":                    "not UTF-8",
		`[]`:                          "no body",
		`{"body":{"objectIndex":{}}}`: "neither a vertex nor a relationship",
		vertex("a", "null"):           "the vertex has no properties",
		vertex("", "{}"):              "the vertex has no type",
		`{"body":{"vertex":{"key":"","type":"a","properties":{}}}}`:                    "neither a key nor",
		`{"body":{"vertex":{"key":1,"type":"a","properties":{}}}}`:                     `the operation is ""`,
		`{"body":{"operation":"MERGE","vertex":{"key":1,"type":"a","properties":{}}}}`: `the operation is "MERGE"`,
		`{"body":{"relationship":{"key":1,"type":"a","properties":{}}}}`:               "source is missing",
	} {
		_, err := notify(Spike{}, value)
		assert.ErrorContains(t, err, cause)
		assert.NotErrorIs(t, err, stream.ErrInvalid)
	}
}

func TestEventsAgainstTheRules(t *testing.T) {
	reversed := strings.NewReplacer("vserver", "pserver", "pserver", "vserver").Replace(hostedOn)
	for value, cause := range map[string]string{
		vertex("tenant", "{}"):                                            `no vertex type "tenant"`,
		vertex("pserver", "{}"):                                           `in pserver "1", hostname is required`,
		vertex("pserver", `{"hostname":[]}`):                              "hostname is [], which is no string",
		vertex("pserver", `{"hostname":"h","in-maint":"no"}`):             `in-maint is "no", which is no boolean`,
		vertex("pserver", `{"hostname":"h","number-of-cpus":2147483648}`): "no integer",
		reversed: `from "pserver" to "vserver"`,
		strings.Replace(hostedOn, `"other":1`, `"weight":"NaN"`, 1): "no double",
	} {
		_, err := notify(strict(t), value)
		assert.ErrorContains(t, err, cause)
		assert.ErrorIs(t, err, stream.ErrInvalid)
	}
}

func TestFaultyRulesFiles(t *testing.T) {
	for text, cause := range map[string]string{
		"":                                                "no vertices and no edges",
		"vertexes: {a: {}}":                               "line 1: field vertexes",
		"vertices:\n  a: {b: text}":                       `line 2: the type "text"`,
		"vertices: {a: {b: {requird: true}}}":             `no "requird"`,
		"vertices: {a: {b: {default: x}}}":                "only a required property",
		"vertices: {a: {}}\n---\nedges: []":               "more than one document",
		"edges: [{source: a, type: b}]":                   "edge 1 needs",
		"edges: [&e {source: a, type: b, target: c}, *e]": "edge 2 repeats",
		"vertices: {a: {b: {type: long, required: true, default: x}}}": `"x" is no long`,
	} {
		_, err := ParseRules([]byte(text))
		assert.ErrorContains(t, err, cause)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(hostedOn)
	f.Add(vertex("pserver", `{"hostname":"\ud800","number-of-cpus":1e3}`))
	spikes := []Spike{{}, strict(f)}
	f.Fuzz(func(t *testing.T, value string) {
		for _, spike := range spikes {
			if got, err := notify(spike, value); err == nil {
				require.True(t, json.Valid([]byte(got)), got)
				require.Equal(t, gjson.Get(got, "header.request-id").Str, gjson.Get(got, "body.transaction-id").Str)
			}
		}
	})
}

func FuzzParseRules(f *testing.F) {
	f.Add(manualsRules(f))
	f.Add([]byte(`{"vertices":{"pserver":{"hostname":null}}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		if rules, err := ParseRules(text); err == nil {
			got, err := notify(Spike{Rules: rules}, vertex("pserver", `{"hostname":"h"}`))
			require.True(t, errors.Is(err, stream.ErrInvalid) || json.Valid([]byte(got)))
		}
	})
}

func TestAnEventMayBeTheDataOfAStructuredCloudEvent(t *testing.T) {
	want, err := notify(strict(t), hostedOn)
	require.NoError(t, err)
	got, err := notify(strict(t), `{"specversion":"1.0","id":"1","source":"champ","type":"t","data":`+hostedOn+`}`)
	require.NoError(t, err)
	assert.Equal(t, want, got)
}
