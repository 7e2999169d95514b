package e2e

import (
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

// newExecutor refuses all for device-3, and for other devices does what a write's resource says.
func newExecutor(t *testing.T, held gate) *stack.Plugin {
	return stack.NewPlugin(t, func(w http.ResponseWriter, r *http.Request, call stack.Call) {
		answer := stack.Replying(200, `{"id":"1","permissionResult":"allow"}`)
		switch resource := gjson.Get(call.Body, "operations.0.resourceIdentifier").Str; {
		case strings.Contains(call.Body, `"device-3"`), strings.Contains(resource, "forbidden"):
			answer = stack.Replying(200, `{"id":7,"permissionResult":"deny","message":"a freeze"}`)
		case resource == "held":
			held.wait(r)
		case resource == "silent":
			answer = stack.Hanging
		case resource == "broken":
			answer = stack.Replying(500, `{"permissionResult":"allow"}`)
		case strings.HasPrefix(resource, "answer"):
			answer = stack.Replying(200, strings.TrimPrefix(resource, "answer"))
		}
		answer(w, r, call)
	})
}

func lastCall(p *stack.Plugin) stack.Call {
	return p.Calls()[len(p.Calls())-1]
}

func TestThePolicyExecutor(t *testing.T) {
	t.Parallel()
	held := make(gate)
	executor := newExecutor(t, held)
	address, err := url.Parse(executor.URL)
	require.NoError(t, err)
	s := stack.Start(t, stack.Options{ConfigManagers: true, Env: []string{
		"POLICY_SERVICE_ENABLED=true", "POLICY_SERVICE_URL=http://" + address.Hostname(), "POLICY_SERVICE_PORT=" + address.Port(),
		"NCMP_POLICY_MAX_CALLS=8", "NCMP_POLICY_LOGIN_KEY=" + strings.Repeat("k", 32),
	}})
	devices := stack.NewPlugin(t, stack.Replying(200, `{}`))
	registerObjects(t, s, devices.URL, "p", "m1")
	power := func(device string) string {
		return s.Do(t, get, stack.DataPath(device, "radio:node/cell=1/power-dbm"), nil).Expect(200).Body
	}
	untouched := power("device-3")
	const asked = `{"changeRequestFormat":"cm-legacy","operations":[{"operation":"create","entityHandleId":"m1","targetIdentifier":"/Net=1/ME=m1","resourceIdentifier":"a/b","changeRequest":{"a":1}}]}`

	t.Run("synchronous writes", func(t *testing.T) {
		s.Do(t, post, stack.DataPath("m1", "a/b"), `{"a":1}`, "Authorization", "Basic abc").Expect(201)
		assert.Equal(t, "/operation-permission/v1/permissions", lastCall(executor).URI)
		assert.JSONEq(t, asked, lastCall(executor).Body)
		assert.Equal(t, "Basic abc", lastCall(executor).Header.Get("Authorization"))

		assert.JSONEq(t, `{"status":"409 CONFLICT","message":"Operation not allowed. Decision id 7 : deny","details":"a freeze"}`,
			s.Do(t, del, stack.DataPath("m1", "forbidden"), nil).Expect(409).Body)
		assert.NotContains(t, lastCall(executor).Body, `"changeRequest"`)
		for resource, cause := range map[string]string{
			"broken": "returned HTTP Status code 500. Falling back to configured default decision: deny", "answer{}": "unknown id : unknown",
			"answer": "cannot be read", "answerallow": "cannot be read", "answernull": "cannot be read",
		} {
			assertRefused(t, s.Do(t, put, stack.DataPath("m1", resource), `{}`), 409, cause)
		}
		assert.Len(t, devices.Calls(), 1)
	})

	t.Run("ProvMnS and data jobs", func(t *testing.T) {
		before := len(devices.Calls())
		answer := s.Do(t, patch, objects+"/Net=1/ME=m1", `[{"op":"remove","path":"/A=1"},{"op":"remove","path":"/A=forbidden"},{"op":"remove","path":"/A=3"}]`, "Content-Type", jsonPatch)
		assert.JSONEq(t, `{"type":"APPLICATION_LAYER_ERROR","status":"409","title":"Operation not allowed. Decision id 7 : deny","badOp":"/1","otherProblems":[]}`, answer.Expect(409).Body)
		assert.Contains(t, lastCall(executor).Body, "/A=forbidden")
		assertRefused(t, s.Do(t, put, objects+"/Net=1/ME=m1", `{}`), 400, "Data manipulation operations are not supported on /Net=1/ME=m1")
		assertRefused(t, s.Do(t, post, writeJob, dataJob(addition("/Net=1/ME=m1"))), 409, "NCMP_POLICY_DATA_JOBS")
		assert.Len(t, devices.Calls(), before)
		s.Do(t, put, objects+"/Net=1/ME=m1/A=1", `{}`).Expect(200)
	})

	t.Run("async writes, by REST and by message", func(t *testing.T) {
		topic := s.Kafka.NewTopic(t)
		id := s.Do(t, post, stack.DataPath("m1", "a/b")+"&topic="+topic.Name, `{"a":1}`, "Authorization", "Basic def").RequestID()
		assert.Equal(t, "201", topic.AwaitSingle(t, id).Code)
		assert.JSONEq(t, asked, lastCall(executor).Body)
		assert.Equal(t, "Basic def", lastCall(executor).Header.Get("Authorization"))

		write := stack.Write("patch", "radio:node/cell=1", powerBody(5), "device-1", "device-3")
		results := topic.Batch(t, s.Batch(t, topic, "", write).RequestID()).Complete()
		assert.Equal(t, map[string]string{"device-1": "0", "device-3": "124"}, stack.Codes(t, results))
		assert.JSONEq(t, `{"errorDetails":"the policy executor decided deny: a freeze","statusCode":"124","decisionId":"7"}`,
			results[slices.IndexFunc(results, func(r stack.Result) bool { return r.Code == "124" })].Data)

		s.Kafka.Publish(t, requestMessage(s, "vetoed", topic.Name, object{"operations": []object{stack.Write("delete", "radio:node/cell=1", "", "device-3")}}))
		topic.Await(t, func(r kafka.Record) bool {
			return r.Header("ce_correlationid") == "vetoed" && strings.Contains(string(r.Value), `"124"`)
		})
		assert.Equal(t, untouched, power("device-3"))
	})

	t.Run("a large batch is accepted at once, and takes only its share of a slow executor", func(t *testing.T) {
		targets, asked, written := s.CreateReady(t, devices.URL, stack.IDs("many", stack.Scale(100_000, 2000))...), len(executor.Calls()), len(devices.Calls())
		topic := s.Kafka.NewTopic(t)
		id := s.Batch(t, topic, "", stack.Write("delete", "held", "", targets...)).RequestID()
		executor.AwaitCalls(t, asked+4)
		neighbour := s.Batch(t, topic, "", stack.Write("patch", "radio:node/cell=1", powerBody(6), "device-1")).RequestID()
		assert.Equal(t, 1, s.AwaitEnd(t, neighbour).Counts.Succeeded)

		s.Do(t, post, stack.RequestPath(id)+"/cancel", nil)
		open := len(executor.Calls()) - asked - 1
		close(held)
		counts := s.AwaitEnd(t, id).Counts
		assert.LessOrEqual(t, counts.Succeeded, 4*len(s.Forwarders))
		assert.GreaterOrEqual(t, counts.Succeeded, open)
		assert.Equal(t, len(targets)-counts.Succeeded, counts.Cancelled)
		assert.Len(t, devices.Calls(), written+counts.Succeeded)
	})

	t.Run("previews, plans and roll-outs", func(t *testing.T) {
		write := stack.Write("patch", "radio:node/cell=1", powerBody(7), "device-2", "device-3")
		before := power("device-2")
		preview := s.Preview(t, stack.PreviewOf("data-operation", object{"operations": []object{write}}, object{"useRealDatasets": []string{"inventory", "devices"}})).Completed()
		failures := stack.Logged[json.RawMessage](preview, "dispatch", "records.error")
		require.Len(t, failures, 1)
		assert.Regexp(t, `device-3.*"124"|"124".*device-3`, string(failures[0]))

		body := object{"operations": []object{{"operation": "patch", "resourceIdentifier": "radio:node/cell=1", "data": write["data"]}}, "targetIds": []string{"device-3", "device-2"}, "maxFailures": 2}
		const reason = "the policy executor decided deny: a freeze"
		plan := s.AwaitRollout(t, s.Do(t, post, "/ncmp/v1/rollouts/plan", body).Rollout())
		require.Len(t, s.Reasons(t, plan, "failed"), 1)
		assert.Contains(t, s.Reasons(t, plan, "failed")[0], reason)
		assert.Equal(t, before, power("device-2"))

		run := s.AwaitRollout(t, s.Do(t, post, "/ncmp/v1/rollouts", body).Rollout())
		require.Len(t, s.Reasons(t, run, "failed"), 1)
		assert.Contains(t, s.Reasons(t, run, "failed")[0], reason)
		assert.Contains(t, power("device-2"), ":7}")
		assert.Equal(t, untouched, power("device-3"))
	})
}

func TestTheDefaultDecisionAndAForwarderWithoutTheExecutor(t *testing.T) {
	t.Parallel()
	s := stack.New(t, stack.Options{})
	executor, devices := newExecutor(t, nil), stack.NewPlugin(t, stack.Replying(200, `{"subJobId":"1"}`))
	for _, gateway := range s.Gateways {
		gateway.Env = append(gateway.Env, "NCMP_POLICY_URL="+executor.URL, "NCMP_POLICY_DEFAULT_DECISION=allow", "NCMP_POLICY_TIMEOUT=2s", "NCMP_POLICY_DATA_JOBS=allow")
	}
	slices.Concat(s.Forwarders, s.Gateways, stack.Replicas{s.Stub}).Start()
	s.AwaitState(t, "READY", "device-10")
	registerObjects(t, s, devices.URL, "p", "m1")

	s.Do(t, del, stack.DataPath("m1", "silent"), nil).Expect(204)
	s.Do(t, del, stack.DataPath("m1", "broken"), nil).Expect(204)
	s.Do(t, del, stack.DataPath("m1", "forbidden"), nil).Expect(409)
	s.Do(t, post, writeJob, dataJob(addition("/Net=1/ME=m1/A=forbidden"))).Expect(200)
	assert.InDelta(t, 2, s.Gateways.Metric(`ncmp_policy_decisions_total{outcome="default"}`), 0)

	topic := s.Kafka.NewTopic(t)
	result := topic.AwaitSingle(t, s.Do(t, del, stack.DataPath("m1", "a")+"&topic="+topic.Name, nil).RequestID())
	assert.Equal(t, "409", result.Code)
	assert.Contains(t, string(result.Data), "response-forwarder has no NCMP_POLICY_URL")
	assert.Len(t, devices.Calls(), 3)
}
