package e2e

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/test/stack"
)

func serveModules(w http.ResponseWriter, r *http.Request, _ stack.Call) {
	if strings.HasSuffix(r.URL.Path, "/modules") {
		_, _ = io.WriteString(w, `{"schemas":[{"moduleName":"own","revision":"2026-02-02"},{"moduleName":"radio","revision":"2026-01-01"}]}`)
	} else {
		_, _ = io.WriteString(w, `[{"moduleName":"own","revision":"2026-02-02","yangSource":"module own {}"}]`)
	}
}

func TestModuleSync(t *testing.T) {
	s := start(t, "NCMP_SYNC_MAX_BACKOFF=1s")

	t.Run("a tag is asked for once, and only new modules are fetched", func(t *testing.T) {
		plugin := stack.NewPlugin(t, serveModules)
		s.Register(t, object{"dmiPlugin": deadPlugin("http"), "dmiModelPlugin": plugin.URL, "createdCmHandles": []object{
			{"cmHandle": "a1", "moduleSetTag": "A", "cmHandleProperties": object{"port": 830}}, {"cmHandle": "a2", "moduleSetTag": "A"},
		}}).Expect(200)
		s.AwaitState(t, "READY", "a1", "a2")
		s.Create(t, plugin.URL, "A", "a3")
		s.AwaitState(t, "READY", "a3")

		calls := plugin.Calls()
		require.Len(t, calls, 2)
		assert.Equal(t, "/dmi/v1/ch/a1/modules", calls[0].URI)
		assert.JSONEq(t, `{"cmHandleProperties":{"port":"830"},"moduleSetTag":"A"}`, calls[0].Body)
		assert.Equal(t, "/dmi/v1/ch/a1/moduleResources", calls[1].URI)
		assert.JSONEq(t, `{"moduleSetTag":"A","data":{"modules":[{"name":"own","revision":"2026-02-02"}]},"cmHandleProperties":{"port":"830"}}`, calls[1].Body)
	})

	t.Run("handles without a tag are asked in parallel", func(t *testing.T) {
		const together = 20
		var waiting atomic.Int64
		allHere := make(chan struct{})
		plugin := stack.NewPlugin(t, func(w http.ResponseWriter, r *http.Request, call stack.Call) {
			if waiting.Add(1) == together {
				close(allHere)
			}
			select {
			case <-allHere:
				serveModules(w, r, call)
			case <-r.Context().Done():
			}
		})
		s.Create(t, plugin.URL, "", stack.IDs("b", together)...)
		s.AwaitState(t, "READY", stack.IDs("b", together)...)
		assert.Len(t, plugin.Calls(), together)
	})

	t.Run("a failing or silent device holds up no other, and recovers", func(t *testing.T) {
		s.Stub.Behave(t, "silent", object{"calls": "modules", "silent": true})
		s.Stub.Behave(t, "failing", object{"calls": "modules", "failStatus": 503})
		s.Create(t, "grpc://"+s.Stub.GRPC, "", "silent", "failing", "well")
		s.AwaitState(t, "READY", "well")
		s.AwaitState(t, "ADVISED", "silent")
		retried := regexp.MustCompile(
			`"lockReason":{"reason":"MODULE_SYNC_FAILED","details":" Attempt #([3-9]|\d\d+) failed: the dmi plugin answered 503 Service Unavailable"}`)
		stack.Await(t, "a third attempt", func() bool { return retried.MatchString(s.Do(t, get, "/ncmp/v1/ch/failing", nil).Body) })
		s.Stub.Behave(t, "failing", object{})
		s.AwaitState(t, "READY", "failing")
		assert.NotContains(t, s.Do(t, get, "/ncmp/v1/ch/failing", nil).Body, "lockReason")
	})

	t.Run("broken devices do not hold their tag back", func(t *testing.T) {
		ids := stack.IDs("c", 5)
		for _, id := range ids[:4] {
			s.Stub.Behave(t, id, object{"calls": "modules", "failStatus": 500})
		}
		s.Create(t, "http://"+s.Stub.HTTP, "C", ids...)
		s.AwaitState(t, "READY", ids...)
	})

	t.Run("handles wait for a plugin that is down", func(t *testing.T) {
		late := s.NewService("dmi-plugin-stub")
		ids := stack.IDs("d", 300)
		s.Create(t, "http://"+late.HTTP, "", ids...)
		s.Create(t, "grpc://"+late.GRPC, "D", "d-tagged")
		s.AwaitState(t, "LOCKED", "d-tagged")
		late.Start()
		s.AwaitState(t, "READY", append(ids, "d-tagged")...)
	})

	t.Run("a sync that a killed gateway left is taken over", func(t *testing.T) {
		var first atomic.Bool
		plugin := stack.NewPlugin(t, func(w http.ResponseWriter, r *http.Request, call stack.Call) {
			if first.CompareAndSwap(false, true) {
				stack.Hanging(w, r, call)
			}
			serveModules(w, r, call)
		})
		s.Create(t, plugin.URL, "", "orphan")
		plugin.AwaitCalls(t, 1)
		s.Gateways.Kill()
		s.Gateways.Start()
		s.AwaitState(t, "READY", "orphan")
	})
}

func TestStubRegistersManyDevices(t *testing.T) {
	s := start(t, "NCMP_STUB_DEVICES=12000")
	s.AwaitState(t, "READY", "device-11999", "/SubNetwork=Lab/ManagedElement=device-12000")
	assert.JSONEq(t, `{"radio:name":"device-12000"}`, s.Do(t, get, stack.DataPath("device-12000", "radio:node/name"), nil).Expect(200).Body)

	s.Stub.Stop()
	s.Stub.Start()
	stack.Await(t, "a second registration to find them known", func() bool { return strings.Count(s.Stub.Log(), `"message":"registered"`) == 2 })
}
