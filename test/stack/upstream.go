package stack

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
)

// UpstreamSchema returns one of ONAP's JSON schemas, as decoded JSON that the test may correct.
// It skips the test unless NCMP_TEST_UPSTREAM names a directory that holds them under schemas/.
func UpstreamSchema(t testing.TB, path string) Object {
	dir := os.Getenv("NCMP_TEST_UPSTREAM")
	if dir == "" {
		t.Skip("NCMP_TEST_UPSTREAM is not set")
	}
	data, err := os.ReadFile(filepath.Join(dir, "schemas", path))
	require.NoError(t, err)
	schema, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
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
