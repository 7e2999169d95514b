package yang

import (
	"encoding/json"
	"encoding/xml"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"
)

func requireWellFormed(t *testing.T, content []byte) {
	t.Helper()
	require.NoError(t, xml.Unmarshal([]byte("<a>"+string(content)+"</a>"), new(struct{})), "%s", content)
}

func FuzzPath(f *testing.F) {
	s := testSchema(f)
	f.Add("/ncmp-test:routes/rule=a%2Fb,1/via=x", "")
	f.Add("routes/source=static", "distance")
	f.Add("ports", "port(name;laser/medium);port/tag")
	f.Fuzz(func(t *testing.T, text, fields string) {
		path, err := s.ParsePath(text)
		if err != nil || len(text) > 4000 {
			return
		}
		require.Equal(t, path.String(), pathOf(t, s, path.String()).String())
		if q, err := NewQuery(path, fields, 0); err == nil {
			requireWellFormed(t, q.Filter())
		}
	})
}

func FuzzXPath(f *testing.F) {
	s := testSchema(f)
	f.Add(`/nc:rpc/nc:edit-config/nc:config/t:routes/t:rule[t:name="a"][t:priority='1']/via[.='x']`)
	f.Add(`/log/line[1]`)
	f.Fuzz(func(t *testing.T, text string) {
		if path, _ := s.ParseXPath(text, nil); len(text) < 4000 {
			require.Equal(t, path.String(), pathOf(t, s, path.String()).String())
		}
	})
}

func FuzzXML(f *testing.F) {
	s := testSchema(f)
	f.Add([]byte(portsReply))
	f.Add([]byte(`<data` + testNS + `><extras><data><a>1</a><a/><types><u8>1</u8></types></data></extras></data>`))
	f.Add([]byte(`<data` + testNS + `><types><target>/t:ports/t:port[t:name='a']</target><mixed>1.5</mixed><blob>AA==</blob></types></data>`))
	f.Fuzz(func(t *testing.T, document []byte) {
		tree, err := s.DecodeXML(document)
		if err != nil {
			return
		}
		body := read(t, tree, "/", "", 0)
		require.True(t, jsontext.Value(body).IsValid(), body)
		again, err := s.DecodeXML(document)
		require.NoError(t, err)
		require.Zero(t, Diff(s.Root(), tree, again))
		for _, change := range Diff(s.Root(), treeOf(t, s, ""), tree).Changes {
			require.True(t, json.Valid(change.New), "%s", change.New)
		}
	})
}

func FuzzJSON(f *testing.F) {
	s := testSchema(f)
	for seed := range uint64(3) {
		f.Add(topLevelJSON(newGenerator(s, seed).tree()))
	}
	f.Add([]byte(`{"extras":{"data":{"a":[1,{"b":[null]}],"types":{"price":1e2}},"note":true}}`))
	f.Add([]byte(`{"extras":{"data":{"a":[null,1],"b":[[null]]}}}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		if tree, err := s.Root().DecodeJSON(body); err == nil {
			written := read(t, tree, "/", "", 0)
			require.True(t, jsontext.Value(written).IsValid(), written)
		}
		edit, err := NewEdit(Replace, s.Root(), body)
		if err != nil {
			require.NotEmpty(t, faultsOf(t, err))
			return
		}
		requireWellFormed(t, edit.XML())
		tree, err := s.DecodeXML([]byte("<config>" + string(edit.XML()) + "</config>"))
		require.NoError(t, err)
		require.Empty(t, tree.Skipped())
	})
}

func FuzzPatch(f *testing.F) {
	s := testSchema(f)
	f.Add(patchOf(sevenEdits))
	f.Fuzz(func(t *testing.T, body []byte) {
		patch, err := ParsePatch(pathOf(t, s, "routes"), body)
		if err != nil {
			require.NotEmpty(t, faultsOf(t, err))
			return
		}
		for _, edit := range patch.Edits {
			requireWellFormed(t, edit.XML())
		}
		if _, err := treeOf(t, s, "").Apply(patch.Edits...); err != nil {
			require.Regexp(t, "^data-(exists|missing) ", faultsOf(t, err)[0])
		}
	})
}

func FuzzLoad(f *testing.F) {
	sources, _ := readSources(f, "testdata/*.yang")
	for _, source := range sources {
		f.Add(source.Text)
	}
	f.Add(moduleOf("m", `import good { prefix g; } typedef t { type leafref { path "../../g:c"; } }
		augment /g:c { list l { key k; leaf k { type t; } } } deviation /g:c { deviate add { config false; } }`).Text)
	f.Fuzz(func(t *testing.T, text string) {
		s := Load([]Source{moduleOf("good", "container c;"), {Text: text, AllFeatures: true}})
		if header, err := ReadHeader(text); err == nil && header.Name != "good" {
			for _, rejection := range s.Rejected() {
				require.NotEqual(t, "good", rejection.Module)
			}
		}
	})
}
