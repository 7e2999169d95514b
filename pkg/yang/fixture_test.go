package yang

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	testNS   = ` xmlns="urn:example:ncmp-test"`
	vendorNS = ` xmlns="urn:example:ncmp-vendor"`
)

func readSources(t testing.TB, glob string) (sources []Source, files []string) {
	t.Helper()
	files, err := filepath.Glob(glob)
	require.NoError(t, err)
	for _, name := range files {
		text, err := os.ReadFile(name)
		require.NoError(t, err)
		sources = append(sources, Source{Text: string(text), AllFeatures: true})
	}
	return sources, files
}

func testSchema(t testing.TB) *Schema {
	t.Helper()
	sources, _ := readSources(t, "testdata/*.yang")
	s := Load(sources)
	require.Empty(t, s.Rejected())
	return s
}

func pathOf(t testing.TB, s *Schema, text string) Path {
	t.Helper()
	path, err := s.ParsePath(text)
	require.NoError(t, err)
	return path
}

func treeOf(t testing.TB, s *Schema, body string) *Tree {
	t.Helper()
	tree, err := s.Root().DecodeJSON([]byte(body))
	require.NoError(t, err)
	require.Empty(t, tree.Skipped())
	return tree
}

// read returns the JSON at a path, or "absent".
func read(t testing.TB, tree *Tree, path, fields string, depth int) string {
	t.Helper()
	q, err := NewQuery(pathOf(t, tree.schema, path), fields, depth)
	require.NoError(t, err)
	body, found := tree.JSON(q)
	if !found {
		return "absent"
	}
	return string(body)
}

// faultsOf returns each fault as "tag path".
func faultsOf(t testing.TB, err error) []string {
	t.Helper()
	var all *Error
	require.ErrorAs(t, err, &all)
	var faults []string
	for _, fault := range all.Faults {
		faults = append(faults, fault.Tag+" "+fault.Path.String())
	}
	return faults
}
