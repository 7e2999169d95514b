package stack

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/gorillamux"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/proto/openapi"
)

// Object is a JSON object.
type Object = map[string]any

// Response is an HTTP answer, read whole.
type Response struct {
	Status int
	Header http.Header
	Body   string

	t testing.TB
}

// Expect fails the test at once on another status.
func (r Response) Expect(status int) Response {
	r.t.Helper()
	require.Equal(r.t, status, r.Status, "%.2000s", r.Body)
	return r
}

// Into decodes the body.
func (r Response) Into(target any) {
	r.t.Helper()
	require.NoError(r.t, json.Unmarshal([]byte(r.Body), target), "%.2000s", r.Body)
}

// RequestID expects an async request to have been accepted.
func (r Response) RequestID() string {
	r.t.Helper()
	var accepted struct{ RequestID string }
	r.Expect(http.StatusOK).Into(&accepted)
	require.Equal(r.t, `{"requestId":"`+accepted.RequestID+`"}`, strings.TrimSpace(r.Body))
	return accepted.RequestID
}

// Do calls the gateways that are running, in turn.
func (s *Stack) Do(t testing.TB, method, path string, body any, headers ...string) Response {
	t.Helper()
	running := slices.DeleteFunc(slices.Clone(s.Gateways), func(p *Process) bool { return !p.Running() })
	return running[int(s.turn.Add(1))%len(running)].Do(t, method, path, body, headers...)
}

// Do calls a service, and holds a gateway's answer against the OpenAPI file.
// A body is text, a reader or a value to encode. headers are pairs of name and value.
func (p *Process) Do(t testing.TB, method, path string, body any, headers ...string) Response {
	t.Helper()
	request, err := http.NewRequest(method, p.URL()+path, readerOf(t, body))
	require.NoError(t, err)
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := p.client().Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	answer := Response{Status: response.StatusCode, Header: response.Header, Body: string(data), t: t}
	if p.binary == "ncmp-gateway" && p.Release == "" && method != http.MethodHead && method != http.MethodOptions {
		answer.checkAgainstOpenAPI(request)
	}
	return answer
}

func readerOf(t testing.TB, body any) io.Reader {
	switch body := body.(type) {
	case nil:
		return nil
	case string:
		return strings.NewReader(body)
	case io.Reader:
		return body
	}
	encoded, err := json.Marshal(body)
	require.NoError(t, err)
	return bytes.NewReader(encoded)
}

// APIDocument is the OpenAPI file.
var APIDocument = sync.OnceValues(func() (*openapi3.T, error) {
	document, err := openapi3.NewLoader().LoadFromData([]byte(openapi.YAML))
	if err != nil {
		return nil, err
	}
	// OpenAPI has no place for an answer that any route may give, so the file lists those once, under this name.
	everywhere := map[string]*openapi3.ResponseRef{}
	for status, name := range document.Extensions["x-responses-of-every-route"].(Object) {
		everywhere[status] = document.Components.Responses[name.(string)]
	}
	for _, path := range document.Paths.Map() {
		for _, operation := range path.Operations() {
			for _, response := range operation.Responses.Map() {
				// What a plugin sends is passed on as it is, and a stream is checked line by line.
				for name, content := range response.Value.Content {
					if name == "*/*" || name == "application/x-ndjson" || name == "text/csv" || content.Schema != nil && strings.HasSuffix(content.Schema.Ref, "/DeviceData") {
						content.Schema = nil
					}
				}
			}
			for status, response := range everywhere {
				if operation.Responses.Value(status) == nil {
					operation.Responses.Set(status, response)
				}
			}
		}
	}
	return document, nil
})

var apiRouter = sync.OnceValues(func() (routers.Router, error) {
	document, err := APIDocument()
	if err != nil {
		return nil, err
	}
	return gorillamux.NewRouter(document)
})

var objectRoutes = regexp.MustCompile(`^/(ProvMnS/v1|prov-mns-extensions/v1alpha1/actions)/`)

func (r Response) checkAgainstOpenAPI(request *http.Request) {
	r.t.Helper()
	router, err := apiRouter()
	require.NoError(r.t, err)
	// OpenAPI has no path parameter that takes slashes.
	request = request.Clone(request.Context())
	if prefix := objectRoutes.FindString(request.URL.Path); prefix != "" {
		request.URL.Path, request.URL.RawPath = prefix+"name", ""
	}
	route, parameters, err := router.FindRoute(request)
	if err != nil {
		require.Contains(r.t, []int{http.StatusNotFound, http.StatusMethodNotAllowed}, r.Status, "the OpenAPI file lacks %s %s", request.Method, request.URL.Path)
		return
	}
	require.NoError(r.t, openapi3filter.ValidateResponse(context.Background(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: request, PathParams: parameters, Route: route},
		Status:                 r.Status, Header: r.Header, Body: io.NopCloser(strings.NewReader(r.Body)),
		Options: &openapi3filter.Options{IncludeResponseStatus: true},
	}), "%s %s answered %d %.500s", request.Method, request.URL.Path, r.Status, r.Body)
}
