package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/test/stack"
)

func batchOf(operations ...object) object {
	return object{"operations": operations}
}

// resultsShown gives each target's code, and when its client would get it.
func resultsShown(t *testing.T, p *stack.Preview) map[string]string {
	results := map[string]string{}
	for _, e := range perTarget(t, stack.Logged[shownEvent](p, "forward", "records.out")) {
		var r struct{ OperationID, IDs, StatusCode string }
		require.NoError(t, json.Unmarshal(e.Value, &r))
		results[r.OperationID+" "+r.IDs] = r.StatusCode + " at " + e.At
	}
	return results
}

func TestPreviewPrograms(t *testing.T) {
	t.Parallel()
	s := stack.Start(t, stack.Options{Coordinators: true})
	read := batchOf(stack.Read("r", "radio:node/name", "device-1", "device-2"))
	subscription := object{"subscriptionId": "s", "predicates": []object{stack.Predicate([]string{"device-1", "device-2"}, "/a")}}
	grpcStub, restStub := "grpc://"+s.Stub.GRPC, "http://"+s.Stub.HTTP

	t.Run("the smallest request", func(t *testing.T) {
		request := `{"artifact":{"name":"a"},"name":"n","preview":{"programId":"data-operation","programType":"workflow"},"config":{"input":
			{"operations":[{"operation":"delete","operationId":"d","datastore":"` + stack.Running + `","resourceIdentifier":"a","targetQuery":{}}]}}}`
		p := s.Preview(t, "\uFEFF"+request).Completed()
		var status struct{ Request json.RawMessage }
		p.Get("/status").Into(&status)
		assert.JSONEq(t, request, string(status.Request))
		assert.Equal(t, []string{"validate", "resolve", "plan", "dispatch", "forward"}, p.Loggers())
		assert.Equal(t, []struct{ Matched int }{{10}}, stack.Logged[struct{ Matched int }](p, "resolve", "queries"))
		assert.Len(t, resultsShown(t, p), 10)
		assert.Contains(t, p.Get("/logs").Body, "INFO targets without a mock, which are assumed to succeed: 10\n")
		assert.Contains(t, p.Get("/logs?format=json").Body, `"message":"ended as COMPLETED"`)
		assertRefused(t, p.Get("/loggers/merge"), 404, "validate, resolve")
		assertRefused(t, s.Do(t, post, p.Path+"/stop", nil), 400, "has ended")
	})

	t.Run("the examples in the docs", func(t *testing.T) {
		page, err := os.ReadFile("../../docs/previews.md")
		require.NoError(t, err)
		var programs []string
		for _, example := range regexp.MustCompile(`\npreview '([^']*)'`).FindAllStringSubmatch(string(page), -1) {
			programs = append(programs, s.Preview(t, example[1]).Completed().Program)
		}
		assert.Equal(t, []string{"data-operation", "subscription", "changes", "graph"}, programs)
	})

	t.Run("silence and delays take no time", func(t *testing.T) {
		p := s.Preview(t, stack.PreviewOf("data-operation", batchOf(
			stack.Read("r", "/", "device-1", "device-2", "device-3", "device-4"),
			stack.Write("update", "a", `{}`, "device-1", "device-2"), stack.Write("patch", "a", `{}`, "device-1", "device-2"), stack.Write("delete", "a", "", "device-1"),
		), mockOf("dispatch",
			object{"cmHandle": "device-1", "silent": true}, object{"cmHandle": "device-3", "delay": "61s"},
			object{"cmHandle": "device-4", "status": 500}, object{"plugin": restStub, "delay": "20s"},
		), "timeout", "100s")).Completed()
		assert.Equal(t, map[string]string{
			"r device-1": "102 at 1m0s", "r device-2": "0 at 20s", "r device-3": "102 at 1m0s", "r device-4": "103 at 0s",
			"update device-1": "122 at 1m0s", "patch device-1": "122 at 2m0s", "delete device-1": "120 at 1m40s",
			"update device-2": "0 at 20s", "patch device-2": "0 at 40s",
		}, resultsShown(t, p))
		assert.InDelta(t, 120_000, p.Metrics()[grpcStub].SimulatedMs, 0)
	})

	t.Run("kept results, and the cap on records", func(t *testing.T) {
		request := stack.PreviewOf("data-operation", read, mockOf("dispatch", object{"body": "<a/>", "contentType": "application/xml"}), "keep", "true")
		request["config"].(object)["numOfRecordsPreview"] = 1
		p := s.Preview(t, request).Completed()
		assert.Equal(t, []struct{ Result object }{{object{"value": "<a/>", "contentType": "application/xml"}}}, stack.Logged[struct{ Result object }](p, "forward", "kept"))
		assert.Equal(t, map[string]int{"records.in": 2, "records.out": 0, "records.error": 0, "kept": 2, "status": 1}, p.Metrics()["forward"].Counts)
	})

	t.Run("parts of a pipeline", func(t *testing.T) {
		p := s.Preview(t, stack.PreviewOf("data-operation", read, object{"endStages": []string{"resolve"}, "useRealDatasets": []string{}})).Completed()
		assert.Equal(t, []string{"validate", "resolve"}, p.Loggers())
		assert.Equal(t, 2, p.Metrics()["resolve"].Counts["records.error"])
		assert.Contains(t, p.Get("/logs").Body, "WARN useRealDatasets does not name inventory")

		from := func(start string, app object) object {
			app["startStages"] = []string{start}
			return app
		}
		p = s.Preview(t, stack.PreviewOf("data-operation", nil, from("resolve", mockOf("validate", stack.Read("m", "/", "device-3"))))).Completed()
		assert.Equal(t, map[string]string{"m device-3": "0 at 0s"}, resultsShown(t, p))
		p = s.Preview(t, stack.PreviewOf("data-operation", read, from("plan", mockOf("resolve", object{"cmHandle": "device-1", "plugin": "http://new", "state": "LOCKED"})))).Completed()
		assert.Equal(t, []string{"plan", "dispatch", "forward"}, p.Loggers())
		assert.Equal(t, map[string]string{"r device-1": "101 at 0s", "r device-2": "100 at 0s"}, resultsShown(t, p))
		p = s.Preview(t, stack.PreviewOf("data-operation", read, from("dispatch", mockOf("plan", object{"operationId": "r", "plugin": "http://new", "cmHandles": []string{"x"}})))).Completed()
		assert.Equal(t, map[string]string{"r x": "0 at 0s"}, resultsShown(t, p))
		p = s.Preview(t, stack.PreviewOf("subscription", subscription, from("dispatch", mockOf("merge", object{"cmHandle": "device-1", "datastore": stack.Running, "path": "/a"})))).Completed()
		assert.Equal(t, []struct{ Plugin string }{{restStub}}, stack.Logged[struct{ Plugin string }](p, "dispatch", "records.out"))
	})

	t.Run("a subscription's late, missing and bad replies", func(t *testing.T) {
		outcomes := func(mocks ...object) (told []string) {
			for _, e := range stack.Logged[shownEvent](s.Preview(t, stack.PreviewOf("subscription", subscription, mockOf("dispatch", mocks...))).Completed(), "outcome", "records.out") {
				var body struct{ Data stack.Outcome }
				require.NoError(t, json.Unmarshal(e.Value, &body))
				told = append(told, e.At+" +"+strings.Join(body.Data.Accepted, ",")+" -"+strings.Join(body.Data.Rejected, ",")+" ?"+strings.Join(body.Data.Pending, ","))
			}
			return told
		}
		assert.Equal(t, []string{"30s +device-2 - ?device-1"}, outcomes(object{"plugin": grpcStub, "silent": true}))
		assert.Equal(t, []string{"30s + -device-2 ?device-1", "45s +device-1 -device-2 ?"}, outcomes(object{"plugin": grpcStub, "delay": "45s"}, object{"statusCode": "104"}))
	})

	t.Run("a window", func(t *testing.T) {
		type released struct {
			At     string
			Offset int
			Late   bool
		}
		event := func(age time.Duration, arrival string) object {
			return object{"value": json.RawMessage((&graphStream{Stack: s}).vertex("v", time.Now().Add(-age)).Value), "arrival": arrival}
		}
		events := []object{event(time.Minute, "0s"), event(2*time.Minute, "9s"), event(3*time.Minute, "11s")}
		left := func(app object, args ...string) []released {
			return stack.Logged[released](s.Preview(t, stack.PreviewOf("graph", events, app, args...)).Completed(), "order", "records.out")
		}
		assert.Equal(t, []released{{"10s", 1, false}, {"10s", 0, false}, {"11s", 2, true}}, left(nil))
		assert.Equal(t, []released{{"1h0m0s", 2, false}, {"1h0m0s", 1, false}, {"1h0m0s", 0, false}}, left(nil, "hold", "1h"))
		assert.Equal(t, []released{{"0s", 0, false}, {"9s", 1, false}}, left(mockOf("order", events[:2]...)))
		events[1]["time"] = time.Now()
		assert.Equal(t, []released{{"10s", 0, false}, {"19s", 1, false}}, left(mockOf("decode", events[:2]...)))
	})

	t.Run("bad configuration", func(t *testing.T) {
		operation := func(app object, args ...string) object { return stack.PreviewOf("data-operation", read, app, args...) }
		for cause, request := range map[string]any{
			"the programs are data-operation":   stack.PreviewOf("nothing\x00", read, nil),
			"config.input is missing":           `{"preview":{"programId":"graph"}}`,
			"numOfRecordsPreview":               `{"preview":{"programId":"graph"},"config":{"input":[],"numOfRecordsPreview":5001}}`,
			`config has "endStages"`:            `{"preview":{"programId":"graph"},"config":{"input":[],"endStages":["order"]}}`,
			"preview.timeout is in minutes":     `{"preview":{"programId":"graph","timeout":16},"config":{"input":[]}}`,
			`unknown field "endStage"`:          operation(object{"endStage": "plan"}),
			`endStages names "merge"`:           operation(object{"endStages": []string{"merge"}}),
			"needs outputs.resolve":             operation(object{"startStages": []string{"plan"}}),
			"only registered handles":           operation(withDevices(mockOf("resolve", object{"cmHandle": "a", "plugin": deadPlugin("http")}))),
			"outputs.dispatch.data[1]: its err": operation(mockOf("dispatch", object{}, object{"error": "bang"})),
			"not a duration":                    operation(mockOf("dispatch", object{"delay": "soon"})),
			`runtimeArgs has "topik"`:           operation(nil, "topik", "a"),
			"not on the broker":                 operation(nil, "topic", s.Topics.Results+"-not-there"),
			"invalid operation name":            stack.PreviewOf("data-operation", batchOf(stack.Write("erase", "a", "", "device-1")), nil),
			"predicates is missing":             stack.PreviewOf("subscription", object{"subscriptionId": "s"}, nil),
			"at most 100000 records":            stack.PreviewOf("changes", make([]int, 100_001), nil),
			"is a JSON array":                   stack.PreviewOf("changes", object{}, nil),
			"config.input[1] arrives before":    stack.PreviewOf("changes", []object{{"value": 1, "arrival": "2s"}, {"value": 1, "arrival": "1s"}}, nil),
		} {
			p := s.Preview(t, request)
			assert.Equal(t, "DEPLOY_FAILED", p.State, cause)
			assert.Contains(t, p.Failure, cause)
		}
		assertRefused(t, s.Do(t, post, stack.PreviewsPath, `{"config":{}}`), 400, "no preview")
		assertRefused(t, s.Do(t, post, stack.PreviewsPath, `{"preview":`), 400, "not JSON")
		assertRefused(t, s.Do(t, get, "/v3/namespaces/a%20b/previews", nil), 400, "Invalid namespace")
	})

	t.Run("namespaces", func(t *testing.T) {
		const ours = "/v3/namespaces/ours/previews"
		var paths []string
		for range 3 {
			paths = append(paths, s.Started(t, s.Do(t, post, ours, stack.PreviewOf("graph", []object{}, nil))).Await().Completed().Path)
		}
		listed := stack.Pages[struct{ Application string }](t, s, ours+"?limit=2", "previews")
		require.Len(t, listed, 3)
		assert.Contains(t, paths, ours+"/"+listed[0].Application)
		assertRefused(t, s.Do(t, get, stack.PreviewsPath+"/"+listed[0].Application+"/status", nil), 404, "no such preview")
		assertRefused(t, s.Do(t, get, ours+"/%00/metrics", nil), 404, "no such preview")
	})
}

func TestPreviewLifecycle(t *testing.T) {
	s := start(t, "NCMP_PREVIEW_MAX_RUNS=1")
	hanging := stack.NewPlugin(t, stack.Hanging)
	stuck := stack.PreviewOf("data-operation", batchOf(stack.Read("r", "/", s.CreateReady(t, hanging.URL, "stuck")...)), withDevices(object{}))
	quick := stack.PreviewOf("graph", []object{}, nil)
	first, last := s.Gateways[0], s.Gateways[len(s.Gateways)-1]
	startStuck := func() *stack.Preview {
		calls := len(hanging.Calls())
		p := s.Started(t, first.Do(t, post, stack.PreviewsPath, stuck))
		hanging.AwaitCalls(t, calls+1)
		return p
	}

	stopped := startStuck()
	assert.Contains(t, stopped.Get("/status").Body, `"previewStatus":"RUNNING"`)
	assertRefused(t, first.Do(t, post, stack.PreviewsPath, quick), 429, "NCMP_PREVIEW_MAX_RUNS")
	last.Do(t, post, stopped.Path+"/stop", nil).Expect(http.StatusOK)
	assert.Equal(t, "KILLED", stopped.Await().State)
	stack.Await(t, "the run to end", func() bool { return strings.Contains(stopped.Get("/logs").Body, "ended as KILLED") })
	assert.Len(t, stack.Logged[object](stopped, "resolve", "records.out"), 1, "what it had done is kept")

	shutDown := startStuck()
	first.Stop()
	first.Env = append(first.Env, "NCMP_PREVIEW_LEASE=2s")
	first.Start().AwaitReady()
	assert.Equal(t, "RUNTIME_FAILED", shutDown.Await().State)
	assert.Contains(t, shutDown.Failure, "shut down")

	orphan := s.Started(t, first.Do(t, post, stack.PreviewsPath, stuck))
	first.Kill()
	first.Env = append(first.Env, "NCMP_PREVIEW_LEASE=15s")
	first.Start().AwaitReady()
	assert.Equal(t, "RUNTIME_FAILED", orphan.Await().State)
	assert.Contains(t, orphan.Failure, "has died")

	stuck["preview"].(object)["timeout"] = 0.005
	assert.Equal(t, "KILLED_BY_TIMER", s.Preview(t, stuck).State)

	unserved := s.Preview(t, stack.PreviewOf("subscription", object{}, nil))
	assert.Equal(t, "RUNTIME_FAILED", unserved.State)
	assert.Contains(t, unserved.Failure, "subscription-coordinator is unavailable")

	first.Stop()
	first.Env = append(first.Env, "NCMP_PREVIEW_RETENTION=1s", "NCMP_PREVIEW_STORED_BYTES=1KiB")
	first.Start().AwaitReady()
	for name, p := range map[string]*stack.Preview{"expire": s.Started(t, first.Do(t, post, stack.PreviewsPath, quick)), "make room": stopped} {
		stack.Await(t, "a preview to "+name, func() bool { return p.Get("/status").Status == http.StatusNotFound })
	}
}
