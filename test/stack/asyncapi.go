package stack

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"example.com/ncmp/pkg/kafka"
)

// AsyncAPI is the file that describes the topics.
type AsyncAPI struct {
	Object
	compiler *jsonschema.Compiler
}

// LoadAsyncAPI closes each schema to members that it does not name, so that none can go undescribed.
func LoadAsyncAPI(t testing.TB) AsyncAPI {
	text, err := os.ReadFile(Path("proto", "asyncapi", "ncmp.yaml"))
	require.NoError(t, err)
	api := AsyncAPI{compiler: jsonschema.NewCompiler()}
	require.NoError(t, yaml.Unmarshal(text, &api.Object))
	closeSchemas(api.Object)
	encoded, err := json.Marshal(api.Object)
	require.NoError(t, err)
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(encoded))
	require.NoError(t, err)
	api.compiler.DefaultDraft(jsonschema.Draft7)
	require.NoError(t, api.compiler.AddResource("ncmp.json", document))
	return api
}

func closeSchemas(node Object) {
	if node["type"] == "object" && node["properties"] != nil && node["additionalProperties"] == nil {
		node["additionalProperties"] = false
	}
	for _, child := range node {
		if child, ok := child.(Object); ok {
			closeSchemas(child)
		}
	}
}

// Match names the message of a channel that a record is.
func (a AsyncAPI) Match(channel string, record kafka.Record) (message string, err error) {
	headers := Object{}
	for _, header := range record.Headers {
		headers[header.Key] = header.Value
	}
	payload, _ := jsonschema.UnmarshalJSON(bytes.NewReader(record.Value)) // what is not JSON matches no payload
	for message := range At(a.Object, "channels", channel, "messages") {
		mismatch := errors.Join(a.validate(message, "headers", headers), a.validate(message, "payload", payload), a.validate(message, "bindings/kafka/key", string(record.Key)))
		if mismatch == nil {
			return message, nil
		}
		err = errors.Join(err, fmt.Errorf("it is no %s: %w", message, mismatch))
	}
	return "", fmt.Errorf("%v %s on %s: %w", headers, record.Value, channel, err)
}

func (a AsyncAPI) validate(message, part string, value any) error {
	if first, _, _ := strings.Cut(part, "/"); At(a.Object, "components", "messages", message)[first] == nil {
		return nil
	}
	schema, err := a.compiler.Compile("ncmp.json#/components/messages/" + message + "/" + part)
	if err != nil {
		return err
	}
	return schema.Validate(value)
}
