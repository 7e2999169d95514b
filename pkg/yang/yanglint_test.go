package yang

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const ietfModules = "/usr/share/yuma/modules/ietf"

func needYanglint(t *testing.T) {
	t.Helper()
	_, err := exec.LookPath("yanglint")
	if err == nil {
		_, err = os.Stat(ietfModules)
	}
	if err != nil && os.Getenv("NCMP_TEST_DEVICES") != "1" {
		t.Skipf("needs Debian's libyang2-tools and netconfd: %v", err)
	}
	require.NoError(t, err)
}

// A yanglint is the arguments that load a module set.
type yanglint []string

// newYanglint loads the same modules into yanglint and into a schema. Those not named are import-only.
func newYanglint(t *testing.T, glob string, implemented ...string) (yanglint, *Schema) {
	t.Helper()
	sources, files := readSources(t, glob)
	arguments := yanglint{"-Q", "-p", filepath.Dir(glob)}
	for i := range sources {
		header, err := ReadHeader(sources[i].Text)
		require.NoError(t, err)
		if sources[i].ImportOnly = !slices.Contains(implemented, header.Name); !sources[i].ImportOnly {
			arguments = append(arguments, "-F", header.Name+":*", files[i])
		}
		sources[i].AllFeatures = !sources[i].ImportOnly
	}
	s := Load(sources)
	require.Empty(t, s.Rejected())
	return arguments, s
}

func (y yanglint) run(t *testing.T, dataType, from, to string, document []byte) ([]byte, error) {
	t.Helper()
	name := filepath.Join(t.TempDir(), "data."+from)
	require.NoError(t, os.WriteFile(name, document, 0o600))
	command := exec.CommandContext(t.Context(), "yanglint", slices.Concat([]string{"-t", dataType, "-f", to}, y, []string{name})...)
	command.Env = append(os.Environ(), "TZ=UTC")
	return command.CombinedOutput()
}

func (y yanglint) convert(t *testing.T, dataType, from, to string, document []byte) []byte {
	t.Helper()
	converted, err := y.run(t, dataType, from, to, document)
	require.NoError(t, err, "%s", converted)
	return converted
}

// topLevelJSON is the datastore without RESTCONF's wrapper, as yanglint takes it.
func topLevelJSON(tree *Tree) []byte {
	return groupJSON([]*node{tree.root})
}

// requireSameJSON compares without this package, and keeps numbers digit for digit.
func requireSameJSON(t *testing.T, want, got []byte, what string) {
	t.Helper()
	indented := func(document []byte) string {
		decoder := json.NewDecoder(bytes.NewReader(document))
		decoder.UseNumber()
		var decoded any
		require.NoError(t, decoder.Decode(&decoded))
		sorted, err := json.MarshalIndent(decoded, "", " ")
		require.NoError(t, err)
		return string(sorted)
	}
	require.Equal(t, indented(want), indented(got), what)
}

func (y yanglint) compare(t *testing.T, s *Schema, seeds uint64) {
	t.Helper()
	for seed := range seeds {
		g := newGenerator(s, seed)
		g.state = seed%2 == 0
		tree := g.tree()
		for len(tree.root.children) == 0 {
			tree = g.tree()
		}

		theirJSON := y.convert(t, "get", "xml", "json", tree.XML())
		decoded, err := s.DecodeXML([]byte("<data>" + string(tree.XML()) + "</data>"))
		require.NoError(t, err)
		requireSameJSON(t, theirJSON, topLevelJSON(decoded), "both convert our XML")

		theirXML := y.convert(t, "get", "json", "xml", topLevelJSON(tree))
		decoded, err = s.DecodeXML([]byte("<data>" + string(theirXML) + "</data>"))
		require.NoError(t, err)
		require.Empty(t, decoded.Skipped())
		requireSameJSON(t, theirJSON, topLevelJSON(decoded), "we convert yanglint's XML")

		if !g.state {
			edit, err := NewEdit(Merge, s.Root(), theirJSON)
			require.NoError(t, err)
			requireSameJSON(t, theirJSON, y.convert(t, "getconfig", "xml", "json", edit.XML()), "we convert yanglint's JSON")
		}
	}
}

func TestConversionAgreesWithYanglint(t *testing.T) {
	needYanglint(t)
	t.Run("every type", func(t *testing.T) {
		y, s := newYanglint(t, "testdata/*.yang", "ncmp-test", "ncmp-vendor")
		y.compare(t, s, 30)
	})
	for _, modules := range []string{
		"ietf-interfaces ietf-ip iana-if-type ietf-routing ietf-ipv4-unicast-routing ietf-ipv6-unicast-routing",
		"ietf-system ietf-netconf-acm ietf-netconf-monitoring",
		"ietf-hardware ietf-hardware-state iana-hardware ietf-alarms ietf-alarms-x733",
		"ietf-network ietf-network-topology ietf-network-state ietf-network-topology-state",
	} {
		t.Run(strings.Fields(modules)[0], func(t *testing.T) {
			y, s := newYanglint(t, ietfModules+"/*.yang", strings.Fields(modules)...)
			y.compare(t, s, 6)
		})
	}
}

// Values are drawn for one leaf and given to another, so that most are wrong.
func TestValidationAgreesWithYanglint(t *testing.T) {
	needYanglint(t)
	y, s := newYanglint(t, "testdata/*.yang", "ncmp-test", "ncmp-vendor")
	g, verdicts := newGenerator(s, 1), map[bool]int{}
	leaves := slices.DeleteFunc(slices.Clone(pathOf(t, s, "types").node().children), (*schemaNode).isRepeated)
	for _, leaf := range leaves {
		// yanglint holds to RFC 7951 on which numbers are quoted, where we take both.
		donors := slices.DeleteFunc(slices.Clone(leaves), func(donor *schemaNode) bool {
			return len(donor.types) > 1 || donor.types[0].isNumeric() && slices.ContainsFunc(leaf.types, func(t *scalarType) bool {
				return t.isNumeric() && t.jsonForm() != donor.types[0].jsonForm()
			})
		})
		for range 6 {
			v := g.value(pick(g, donors))
			body := []byte(`{"ncmp-test:types":{"` + leaf.name + `":` + string(v.appendJSON(nil)) + `}}`)
			reason, theirs := y.run(t, "getconfig", "json", "json", body)
			_, ours := NewEdit(Merge, s.Root(), body)
			assert.Equal(t, theirs == nil, ours == nil, "%s: yanglint says %s, we say %v", body, reason, ours)
			verdicts[ours == nil]++
		}
	}
	assert.Len(t, verdicts, 2)
}

func TestYanglintTakesOurEditsAndOperations(t *testing.T) {
	needYanglint(t)
	y, s := newYanglint(t, "testdata/*.yang", "ncmp-test", "ncmp-vendor")
	input, err := pathOf(t, s, "ping").EncodeInput([]byte(`{"input":{"sizes":[2,1],"host":"h"}}`))
	require.NoError(t, err)
	requireSameJSON(t, []byte(`{"ncmp-test:ping":{"host":"h","sizes":[2,1]}}`), y.convert(t, "rpc", "xml", "json", input), "an RPC")

	patch, err := ParsePatch(pathOf(t, s, "routes"), patchOf(sevenEdits))
	require.NoError(t, err)
	y = append(y, "-p", ietfModules, ietfModules+"/ietf-netconf@2011-06-01.yang")
	assert.Contains(t, string(y.convert(t, "edit", "xml", "json", patch.Edits[1].XML())), `"yang:insert": "before"`)
	for _, edit := range patch.Edits {
		assert.Contains(t, string(y.convert(t, "edit", "xml", "json", edit.XML())), `"ietf-netconf:operation": "`+string(edit.Operation.inNETCONF()))
	}
}
