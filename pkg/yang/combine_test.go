package yang

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEncodeEditsCreatesOnlyTheAncestorsOfValues(t *testing.T) {
	patch, err := ParsePatch(pathOf(t, testSchema(t), "ports"), patchOf(`
		{"edit-id":"1","operation":"merge","target":"/port=a/shaping/rate","value":{"rate":"1"}},
		{"edit-id":"2","operation":"remove","target":"/port=b/speed"},
		{"edit-id":"3","operation":"replace","target":"/port=a/speed","value":{"speed":2}}`))
	require.NoError(t, err)
	config, defaultOperation, err := EncodeEdits(patch.Edits...)
	require.NoError(t, err)
	assert.Equal(t, "none", defaultOperation)
	assert.Equal(t, `<ports`+testNS+`><port`+operationAttribute("merge")+`><name>a</name>`+
		`<shaping><rate`+operationAttribute("merge")+`>1</rate></shaping><speed`+operationAttribute("replace")+`>2</speed></port>`+
		`<port><name>b</name><speed`+operationAttribute("remove")+`/></port></ports>`, string(config))
}

func TestEncodeEditsRefusesOverlap(t *testing.T) {
	s := testSchema(t)
	for _, targets := range [][2]string{{"port=a", "port=a"}, {"port=a", "port=a/speed"}, {"port=a/speed", "port=a"}} {
		patch, err := ParsePatch(pathOf(t, s, "ports"), patchOf(
			`{"edit-id":"1","operation":"remove","target":"/`+targets[0]+`"},{"edit-id":"2","operation":"delete","target":"/`+targets[1]+`"}`))
		require.NoError(t, err)
		_, _, err = EncodeEdits(patch.Edits...)
		assert.ErrorContains(t, err, `edit "2" overlaps`, targets)
	}
}

func TestExistenceReadsOnlyWhatCanBeAbsent(t *testing.T) {
	s := testSchema(t)
	for path, want := range map[string]string{
		"":                     "",
		"link/near":            "",
		"link/far":             `<link` + testNS + `><far></far></link>`,
		"ports/port=a":         `<ports` + testNS + `><port><name>a</name></port></ports>`,
		"ports/port=a/laser":   `<ports` + testNS + `><port><name>a</name></port></ports>`,
		"ports/port=a/shaping": `<ports` + testNS + `><port><name>a</name><shaping></shaping></port></ports>`,
	} {
		q, needed := pathOf(t, s, path).Existence()
		if assert.Equal(t, want != "", needed, path); needed {
			assert.Equal(t, want, string(q.Filter()), path)
		}
	}
}
