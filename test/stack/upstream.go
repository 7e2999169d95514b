package stack

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
)

// UpstreamFile skips the test unless NCMP_TEST_UPSTREAM names a directory with ONAP's files.
func UpstreamFile(t testing.TB, path ...string) string {
	dir := os.Getenv("NCMP_TEST_UPSTREAM")
	if dir == "" {
		t.Skip("NCMP_TEST_UPSTREAM is not set")
	}
	data, err := os.ReadFile(filepath.Join(dir, filepath.Join(path...)))
	require.NoError(t, err)
	return string(data)
}

// UpstreamSchema returns one of ONAP's JSON schemas, as decoded JSON that the test may correct.
func UpstreamSchema(t testing.TB, path string) Object {
	schema, err := jsonschema.UnmarshalJSON(strings.NewReader(UpstreamFile(t, "schemas", path)))
	require.NoError(t, err)
	return schema.(Object)
}

// At returns the object at a path of member names.
func At(object Object, path ...string) Object {
	for _, name := range path {
		object = object[name].(Object)
	}
	return object
}

// RequireValid holds a body against a JSON schema.
func RequireValid(t testing.TB, schema Object, body []byte) {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("schema.json", schema))
	compiled, err := compiler.Compile("schema.json")
	require.NoError(t, err)
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(body))
	require.NoError(t, err)
	require.NoError(t, compiled.Validate(value), "%s", body)
}
