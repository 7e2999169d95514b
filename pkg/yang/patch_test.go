package yang

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func patchOf(edits string) []byte {
	return []byte(`{"ietf-yang-patch:yang-patch":{"patch-id":"p","comment":"c","edit":[` + edits + `]}}`)
}

const sevenEdits = `
	{"value":{"ncmp-test:rule":[{"name":"a","priority":1}]},"edit-id":"1","operation":"create","target":"/rule=a,1"},
	{"edit-id":"2","operation":"insert","target":"/rule=b',2","where":"before","point":"/rule=a,1","value":{"rule":[{"via":["x","y"]}]}},
	{"edit-id":"3","operation":"move","target":"/rule=a,1","where":"before","point":"/rule=b',2"},
	{"edit-id":"4","operation":"move","target":"/rule=b',2/via=x","where":"after","point":"/rule=b',2/via=y"},
	{"edit-id":"5","operation":"merge","target":"/","value":{"routes":{"source":[{"protocol":"static"},{"protocol":"learned"}]}}},
	{"edit-id":"6","operation":"replace","target":"/rule=a,1/note","value":{"note":"n"}},
	{"edit-id":"7","operation":"delete","target":"/source=ncmp-test:static"},
	{"edit-id":"8","operation":"remove","target":"/rule=c,3/note"}`

func TestPatchWithEveryOperation(t *testing.T) {
	s := testSchema(t)
	patch, err := ParsePatch(pathOf(t, s, "routes"), patchOf(sevenEdits))
	require.NoError(t, err)
	assert.Equal(t, []string{"p", "c", "2"}, []string{patch.ID, patch.Comment, patch.Edits[1].ID})

	const insert = ` xmlns:yang="urn:ietf:params:xml:ns:yang:1" yang:insert=`
	assert.Contains(t, string(patch.Edits[1].XML()), operationAttribute("create")+insert+`"before" xmlns:t="urn:example:ncmp-test" yang:key="[t:name='a'][t:priority='1']">`)
	assert.Contains(t, string(patch.Edits[2].XML()), `yang:key="[t:name=&quot;b'&quot;][t:priority='2']"><name>a</name><priority>1</priority></rule>`)
	assert.Contains(t, string(patch.Edits[3].XML()), `<via`+operationAttribute("merge")+insert+`"after" yang:value="y">x</via>`)

	tree, err := treeOf(t, s, "").Apply(patch.Edits...)
	require.NoError(t, err)
	assert.Equal(t, `{"ncmp-test:routes":{"rule":[{"name":"a","priority":1,"note":"n"},{"name":"b'","priority":2,"via":["y","x"]}],"source":[{"protocol":"ncmp-test:learned"}]}}`,
		read(t, tree, "routes", "", 0))

	again, err := ParsePatch(s.Root(), patch.JSON())
	require.NoError(t, err)
	assert.Equal(t, patch, again)
}

func TestPatchRefusals(t *testing.T) {
	s := testSchema(t)
	const remove = `{"edit-id":"e","operation":"remove","target":"/routes"}`
	move := func(target, rest string) string {
		return `{"edit-id":"e","operation":"move","target":"` + target + `",` + rest + `}`
	}
	for edits, want := range map[string]string{
		``:                    "at least one edit",
		`1`:                   "an edit must be a JSON object",
		remove + "," + remove: "edit-id of its own",
		`{"edit-id":1}`:       "edit/0/edit-id must be a string",
		`{"id":"1"}`:          `unknown member "id"`,
		`{"edit-id":"e","operation":"add","target":"/routes"}`:                               "edit e: the operation must be",
		`{"edit-id":"e","operation":"remove"}`:                                               "target is missing",
		`{"edit-id":"e","operation":"merge","target":"/routes"}`:                             "needs a value",
		`{"edit-id":"e","operation":"remove","target":"/routes","value":{}}`:                 "takes no value",
		`{"edit-id":"e","operation":"remove","target":"/routes","where":"first"}`:            "only insert and move",
		`{"edit-id":"e","operation":"merge","target":"/types","value":{"types":{"u8":256}}}`: "/ncmp-test:types/u8: edit e:",
		move("/ports/port=a", `"where":"first"`):                                             "ordered by the user",
		move("/routes/rule=a,1", `"where":"middle"`):                                         "where must be",
		move("/routes/rule=a,1", `"where":"after"`):                                          "need a point",
		move("/routes/rule=a,1", `"where":"after","point":"/routes/rule=a,1"`):               "another entry",
		move("/routes/rule=a,1", `"where":"after","point":"/routes/rule=%27%22,1"`):          "both kinds of quote",
		move("/routes/rule=a,1/via=x", `"where":"after","point":"/routes/rule=b,1/via=y"`):   "the same list",
		strings.Repeat(remove+",", 10_000) + remove:                                          "more than 10000 edits",
	} {
		_, err := ParsePatch(s.Root(), patchOf(edits))
		assert.ErrorContains(t, err, want)
	}
}
