package stack

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Write is a batch's operation that changes the running datastore. data is JSON text, or empty for a delete.
func Write(operation, resource, data string, targets ...string) Object {
	o := Object{"operation": operation, "operationId": operation, "datastore": Running, "resourceIdentifier": resource, "targetIds": targets}
	if data != "" {
		o["data"] = json.RawMessage(data)
	}
	return o
}

// Counts are those of a request's status.
type Counts struct {
	Total, Pending, Succeeded, Failed, Cancelled, Unknown, Undeliverable int
}

// Status is how far a request has come.
type Status struct {
	RequestID, State, CancelledBy, CorrelationID string
	Counts                                       Counts
}

// RequestPath is the route of a request.
func RequestPath(id string) string {
	return "/ncmp/v1/requests/" + id
}

// Status asks without waiting.
func (s *Stack) Status(t testing.TB, id string) (status Status) {
	t.Helper()
	s.Do(t, http.MethodGet, RequestPath(id), nil).Expect(http.StatusOK).Into(&status)
	return status
}

// AwaitEnd waits for a request to end.
func (s *Stack) AwaitEnd(t testing.TB, id string) (status Status) {
	t.Helper()
	return AwaitValue(t, "request "+id+" to end", func() (Status, bool) {
		s.Do(t, http.MethodGet, RequestPath(id)+"?wait=10s", nil).Expect(http.StatusOK).Into(&status)
		return status, status.State != "running"
	})
}

// Idle tells whether no request is running.
func (s *Stack) Idle(t testing.TB) bool {
	t.Helper()
	return strings.Contains(s.Do(t, http.MethodGet, "/ncmp/v1/requests?state=running&limit=1", nil).Expect(http.StatusOK).Body, `"requests":[]`)
}

// Target is an entry of a request's targets, or a line of its kept results.
type Target struct {
	OperationID, Reference, CmHandle, State, StatusCode string
	Undeliverable                                       bool

	Number int
	Result json.RawMessage
}

// Pages follows a paged route's Link headers, and joins the lists of a name.
func Pages[T any](t testing.TB, s *Stack, path, name string) (all []T) {
	t.Helper()
	for path != "" {
		response := s.Do(t, http.MethodGet, path, nil).Expect(http.StatusOK)
		var body map[string]json.RawMessage
		var page []T
		response.Into(&body)
		require.NoError(t, json.Unmarshal(body[name], &page))
		all = append(all, page...)
		path, _, _ = strings.Cut(strings.TrimPrefix(response.Header.Get("Link"), "<"), ">")
	}
	return all
}

// Kept returns a request's kept results, once it has ended.
func (s *Stack) Kept(t testing.TB, id, query string) (results []Target) {
	t.Helper()
	for line := range strings.Lines(s.Do(t, http.MethodGet, RequestPath(id)+"/results"+query, nil).Expect(http.StatusOK).Body) {
		var result Target
		require.NoError(t, json.Unmarshal([]byte(line), &result))
		results = append(results, result)
	}
	return results
}
