package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/proto/openapi"
	"example.com/ncmp/test/stack"
)

// exampleOf returns the call that Swagger UI fills in. It is none if the call needs an id that only an answer can give.
func exampleOf(t *testing.T, path string, item *openapi3.PathItem, operation *openapi3.Operation) (target, mediaType string, body any, complete bool) {
	query := url.Values{}
	for _, p := range slices.Concat(item.Parameters, operation.Parameters) {
		schema := p.Value.Schema.Value
		example := cmp.Or(p.Value.Example, schema.Example)
		if example == nil && len(schema.Enum) == 1 {
			example = schema.Enum[0]
		}
		switch {
		case example == nil && p.Value.Required:
			return "", "", nil, false
		case example == nil:
		case p.Value.In == "path":
			path = strings.Replace(path, "{"+p.Value.Name+"}", fmt.Sprint(example), 1)
		case p.Value.In == "query":
			query.Set(p.Value.Name, fmt.Sprint(example))
		}
	}
	if operation.RequestBody != nil {
		for name, content := range operation.RequestBody.Value.Content {
			if example := content.Example; example != nil {
				mediaType, body = name, example
			} else if example = content.Schema.Value.Example; example != nil {
				mediaType, body = name, example
			}
		}
		require.NotNil(t, body, "%s has no example", operation.OperationID)
	}
	return path + "?" + query.Encode(), mediaType, body, true
}

func TestTheOpenAPIFile(t *testing.T) {
	t.Parallel()
	assert.NotContains(t, openapi.YAML, "<<:", "Swagger UI does not resolve merge keys")
	document, err := openapi3.NewLoader().LoadFromData([]byte(openapi.YAML))
	require.NoError(t, err)
	for _, item := range document.Paths.Map() {
		for _, operation := range item.Operations() {
			var contents []openapi3.Content
			if operation.RequestBody != nil {
				contents = append(contents, operation.RequestBody.Value.Content)
			}
			for _, response := range operation.Responses.Map() {
				contents = append(contents, response.Value.Content)
			}
			for _, content := range contents {
				for name, media := range content {
					require.NotNil(t, media.Schema, "%s of %s has no schema", name, operation.OperationID)
				}
			}
		}
	}

	s := stack.Start(t, stack.Options{Coordinators: true, ConfigManagers: true})
	asInMakeRun := strings.NewReplacer("127.0.0.1:9192", s.Stub.GRPC, "127.0.0.1:8092", s.Stub.HTTP, url.QueryEscape("127.0.0.1:9192"), s.Stub.GRPC)
	s.Sync(t, "device-1")
	s.Do(t, put, stack.DataPath("device-1", "radio:node/name"), `{"radio:name":"second version"}`).Expect(http.StatusOK)
	s.Sync(t, "device-1")
	sent := 0
	for _, method := range []string{put, post, patch, get, del} {
		for _, path := range slices.Sorted(maps.Keys(document.Paths.Map())) {
			item := document.Paths.Value(path)
			operation := item.GetOperation(method)
			if operation == nil || operation.OperationID == "streamSubscriptionChanges" { // it has no end
				continue
			}
			target, mediaType, body, complete := exampleOf(t, path, item, operation)
			if !complete {
				continue
			}
			var headers []string
			if body != nil {
				encoded, err := json.Marshal(body)
				require.NoError(t, err)
				body, headers = asInMakeRun.Replace(string(encoded)), []string{"Content-Type", mediaType}
			}
			answer := s.Do(t, method, asInMakeRun.Replace(target), body, headers...)
			assert.Less(t, answer.Status, 300, "%s: %.400s", operation.OperationID, answer.Body)
			sent++
		}
	}
	assert.Greater(t, sent, 70)
}
