package yang

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func moduleOf(name, body string) Source {
	return Source{Text: fmt.Sprintf("module %s { namespace urn:%[1]s; prefix %[1]s; %s }", name, body)}
}

// outline lists a schema's nodes, with a leaf's built-in type and "ro" for state data.
func outline(s *Schema) string {
	var lines []string
	var walk func(Path)
	walk = func(parent Path) {
		for _, child := range parent.node().children {
			path := parent.with(step{node: child})
			line := path.String()
			for _, t := range child.types {
				line += "=" + t.name
			}
			if child.state {
				line += "(ro)"
			}
			lines = append(lines, line)
			walk(path)
		}
	}
	walk(s.Root())
	return strings.Join(lines, " ")
}

func TestReadHeader(t *testing.T) {
	header, err := ReadHeader("\uFEFF" + `submodule s { belongs-to m { prefix p; } // a comment with "
		import a { prefix a; revision-date 2020-01-01; } include b; description "a \* and a {";
		revision 2019-01-01; revision 2021-01-01; }` + "\r\n")
	require.NoError(t, err)
	assert.Equal(t, Header{
		Name: "s", Revision: "2021-01-01", Prefix: "p", BelongsTo: "m",
		Imports: []Dependency{{"a", "2020-01-01"}}, Includes: []Dependency{{Name: "b"}},
	}, header)
}

func TestFeatures(t *testing.T) {
	m := moduleOf("m", `feature a; feature b; feature c { if-feature "not a"; }
		grouping g { leaf used { type int8; } leaf refined { type int8; } }
		leaf either { if-feature "(a or m:b) and not c"; type int8; }
		leaf both { if-feature a; if-feature b; type int8; }
		container box { uses g { if-feature a; refine refined { if-feature b; config false; } } }
		augment /box { if-feature c; leaf added { type int8; } }`)
	for features, want := range map[string]string{
		"":    "/m:box",
		"a":   "/m:either=int8 /m:box /m:box/used=int8",
		"b c": "/m:box /m:box/added=int8",
		"*":   "/m:either=int8 /m:both=int8 /m:box /m:box/used=int8 /m:box/refined=int8(ro)",
	} {
		m.Features, m.AllFeatures = strings.Fields(features), features == "*"
		assert.Equal(t, want, outline(Load([]Source{m})), features)
	}
}

func TestDeviationsAndImportOnlyModules(t *testing.T) {
	m := moduleOf("m", `import lent { prefix l; }
		container c { leaf gone { type int8; } leaf retyped { type int8; } container frozen { leaf x { type l:t; } }
		leaf follows { type leafref { path ../retyped; } } leaf far { type leafref { path /l:hidden; } } }`)
	lent := moduleOf("lent", `typedef t { type boolean; } leaf hidden { type uint16; }`)
	deviations := moduleOf("d", `import m { prefix m; }
		deviation /m:c/m:gone { deviate not-supported; }
		deviation /m:c/m:retyped { deviate replace { type string; } }
		deviation /m:c/m:frozen { deviate add { config false; } }`)
	lent.ImportOnly, deviations.ImportOnly = true, true
	assert.Equal(t, "/m:c /m:c/gone=int8 /m:c/retyped=int8 /m:c/frozen /m:c/frozen/x=boolean /m:c/follows=int8 /m:c/far=uint16",
		outline(Load([]Source{m, lent, deviations})))
	m.Deviations = []string{"d"}
	assert.Equal(t, "/m:c /m:c/retyped=string /m:c/frozen(ro) /m:c/frozen/x=boolean(ro) /m:c/follows=string /m:c/far=uint16",
		outline(Load([]Source{m, lent, deviations})))
}

func TestImportsTakeTheRevisionThatTheyName(t *testing.T) {
	s := Load([]Source{
		moduleOf("lib", `revision 2020-01-01; typedef t { type int8; } leaf old { type t; }`),
		moduleOf("lib", `revision 2021-01-01; typedef t { type int16; } leaf new { type t; }`),
		moduleOf("a", `import lib { prefix l; revision-date 2020-01-01; } leaf x { type l:t; }`),
		moduleOf("b", `import lib { prefix l; } leaf x { type l:t; }`),
	})
	assert.Equal(t, "/a:x=int8 /b:x=int16 /lib:new=int16", outline(s))
}

func TestAFaultyModuleSpoilsNoOther(t *testing.T) {
	exponential := "grouping g0 { leaf x { type int8; } } uses g40;"
	for i := range 40 {
		exponential += fmt.Sprintf("grouping g%d { container a { uses g%d; } container b { uses g%[2]d; } }", i+1, i)
	}
	for body, reason := range map[string]string{
		`leaf x { type nothing; }`:            "no typedef nothing",
		`leaf x;`:                             "has no type",
		`import gone { prefix g; } uses g:x;`: "gone is missing",
		`include gone;`:                       "submodule gone is missing",
		`grouping g { container c { uses g; } } uses g;`:                     "uses itself",
		`typedef t { type t; } leaf x { type t; }`:                           "defined by itself",
		`leaf x { type int8 { range "a..b"; } }`:                             "does not fit",
		`leaf x { type decimal64; }`:                                         "fraction-digits",
		`leaf x { type int8; } leaf x { type int8; }`:                        "defined twice",
		`leaf x { type int8; } choice c { leaf x { type int8; } }`:           "two nodes named x",
		`list l { key k; }`:                                                  "the key k",
		`leaf "a<b" { type int8; }`:                                          "not an identifier",
		`augment /good:nothing { leaf x { type int8; } }`:                    "no node good:nothing",
		`deviation /good:c/good:kept { deviate replace { type nothing; } }`:  "no typedef nothing",
		`deviation /good:c { deviate not-supported; } leaf x { type none; }`: "no typedef none",
		exponential: "a module may have",
	} {
		s := Load([]Source{
			moduleOf("bad", `import good { prefix good; } typedef sound { type int16; } container top;
				augment /good:c { leaf added { type int8; } } `+body),
			moduleOf("good", `container c { leaf kept { type int8; } }`),
			moduleOf("user", `import bad { prefix bad; } import unused { prefix u; } leaf x { type bad:sound; }
				augment /bad:top { leaf y { type int8; } }`),
		})
		require.Len(t, s.Rejected(), 1, reason)
		assert.Equal(t, "bad", s.Rejected()[0].Module)
		assert.Contains(t, s.Rejected()[0].Reason, reason)
		assert.Equal(t, "/good:c /good:c/kept=int8 /user:x=int16", outline(s), reason)
		_, err := s.ParsePath("bad:top")
		assert.ErrorContains(t, err, reason)
	}
}

func TestTextsThatDoNotParseAreNamed(t *testing.T) {
	s := Load([]Source{
		moduleOf("open", "container c {"),
		moduleOf("deep", strings.Repeat("container c {", 1_000_000)),
		{Text: "<html>"},
		moduleOf("good", "import open { prefix o; } augment /o:c { container x; } container c;"),
	})
	require.Len(t, s.Rejected(), 3)
	assert.Equal(t, Rejection{"deep", "statements nest deeper than 128"}, s.Rejected()[0])
	assert.Equal(t, "open", s.Rejected()[1].Module)
	assert.Contains(t, s.Rejected()[1].Reason, "missing 1 closing brace")
	assert.Equal(t, "source 3", s.Rejected()[2].Module)
	assert.Equal(t, "/good:c", outline(s))
}

func TestWhatCannotBeCheckedIsLeftToTheDevice(t *testing.T) {
	s := Load([]Source{moduleOf("m", `
		leaf block { type string { pattern '\p{IsThai}+'; } }
		leaf anchored { type string { pattern '^a+$'; } }
		leaf dangling { type leafref { path /nothing; } }
		leaf circular { type leafref { path /circular; } }
		leaf needed { mandatory true; must "false()"; type int8; }`)})
	edit, err := NewEdit(Replace, s.Root(), []byte(`{"block":"x","anchored":"a","dangling":5,"circular":true}`))
	require.NoError(t, err)
	assert.Len(t, edit.value.children, 4)
}

func TestStandardTypedefs(t *testing.T) {
	s := Load([]Source{
		moduleOf("ietf-inet-types", `typedef ipv6-address { type string; }`),
		moduleOf("ietf-yang-types", `typedef xpath1.0 { type string; }`),
		moduleOf("m", `import ietf-inet-types { prefix inet; } import ietf-yang-types { prefix yang; }
			list peer { key ip; leaf ip { type inet:ipv6-address { length 1..50; } } } leaf-list select { type yang:xpath1.0; }`),
	})
	tree, err := s.DecodeXML([]byte(`<data xmlns="urn:m" xmlns:x="urn:m"><peer><ip>2001:DB8:0::1</ip></peer>
		<select>/x:peer/x:ip</select><select>/x:peer/child::x:ip[. != 'x:y'] | /x:*</select></data>`))
	require.NoError(t, err)
	assert.Equal(t, `{"m:peer":[{"ip":"2001:DB8:0::1"}]}`, read(t, tree, "peer=2001:db8::1", "", 0))
	assert.Empty(t, Diff(pathOf(t, s, "peer"), tree, treeOf(t, s, `{"peer":[{"ip":"2001:db8::1"}]}`)).Changes)
	assert.Equal(t, `{"m:select":["/m:peer/ip","/m:peer/child::m:ip[. != 'x:y'] | /m:*"]}`, read(t, tree, "select", "", 0))
	assert.Contains(t, string(tree.XML()), `xmlns:m="urn:m">/m:peer/m:ip</select><select xmlns="urn:m" xmlns:m="urn:m">/m:peer/child::m:ip`)
}

func TestModulesMayShareAPrefix(t *testing.T) {
	s := Load([]Source{
		{Text: `module a { namespace urn:a; prefix nc; container c; leaf target { type instance-identifier; } }`},
		{Text: `module b { namespace urn:b; prefix nc; import a { prefix a; } augment /a:c { container c; } }`},
	})
	edit, err := NewEdit(Create, s.Root(), []byte(`{"a:target":"/a:c/b:c"}`))
	require.NoError(t, err)
	assert.Equal(t, `<target xmlns="urn:a"`+operationAttribute("create")+` xmlns:nc2="urn:a" xmlns:nc3="urn:b">/nc2:c/nc3:c</target>`, string(edit.XML()))
}
