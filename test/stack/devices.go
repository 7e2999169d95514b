package stack

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"
)

// The passthrough datastores.
const (
	Running     = "ncmp-datastore:passthrough-running"
	Operational = "ncmp-datastore:passthrough-operational"
)

// DataPath is the route of a resource in a device's running datastore. More of a query can be appended.
func DataPath(reference, resource string) string {
	return "/ncmp/v1/ch/" + url.PathEscape(reference) + "/data/ds/" + Running + "?resourceIdentifier=" + url.QueryEscape(resource)
}

// IDs are prefix-1 to prefix-count.
func IDs(prefix string, count int) []string {
	ids := make([]string, count)
	for i := range ids {
		ids[i] = prefix + "-" + strconv.Itoa(i+1)
	}
	return ids
}

// Register sends a registration.
func (s *Stack) Register(t testing.TB, body any) Response {
	t.Helper()
	return s.Do(t, http.MethodPost, "/ncmpInventory/v1/ch", body)
}

// Create registers handles with a plugin and a module set tag, which may be empty.
func (s *Stack) Create(t testing.TB, pluginURL, tag string, ids ...string) {
	t.Helper()
	handles := make([]Object, len(ids))
	for i, id := range ids {
		handles[i] = Object{"cmHandle": id, "moduleSetTag": tag}
	}
	s.Register(t, Object{"dmiPlugin": pluginURL, "createdCmHandles": handles}).Expect(http.StatusOK)
}

// CreateReady registers handles under the stub's tag, so that they are READY without a call to their plugin.
func (s *Stack) CreateReady(t testing.TB, pluginURL string, ids ...string) []string {
	t.Helper()
	s.Create(t, pluginURL, "stub", ids...)
	s.AwaitState(t, "READY", ids[len(ids)-1])
	return ids
}

// AwaitState waits until each gateway shows the handles in a state.
func (s *Stack) AwaitState(t testing.TB, state string, references ...string) {
	t.Helper()
	for _, gateway := range s.Gateways {
		for _, reference := range references {
			AwaitValue(t, reference+" to be "+state, func() (string, bool) {
				_, body := gateway.Get("/ncmp/v1/ch/" + url.PathEscape(reference))
				return body, !gateway.Running() || strings.Contains(body, `"cmHandleState":"`+state+`"`)
			})
		}
	}
}

// Behave sets how a stub's device misbehaves until the test ends. The empty id means all devices.
func (p *Process) Behave(t testing.TB, id string, behaviour Object) {
	t.Helper()
	path := "/stub/v1/behaviour"
	if id != "" {
		path = "/stub/v1/devices/" + id + "/behaviour"
	}
	p.Do(t, http.MethodPut, path, behaviour).Expect(http.StatusNoContent)
	t.Cleanup(func() {
		if p.Running() {
			p.Do(t, http.MethodDelete, path, nil).Expect(http.StatusNoContent)
		}
	})
}

// Read is a batch's operation on the running datastore.
func Read(id, resource string, targets ...string) Object {
	return Object{"operation": "read", "operationId": id, "datastore": Running, "resourceIdentifier": resource, "targetIds": targets}
}

// Batch sends operations. query is empty, or starts with "&".
func (s *Stack) Batch(t testing.TB, topic *Topic, query string, operations ...Object) Response {
	t.Helper()
	return s.Do(t, http.MethodPost, "/ncmp/v1/data?topic="+topic.Name+query, Object{"operations": append([]Object{}, operations...)})
}
