package e2e

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

const completionType = "org.onap.ncmp.request.completed"

func isCompletionOf(id string) func(kafka.Record) bool {
	return func(r kafka.Record) bool { return string(r.Key) == id && r.Header("ce_type") == completionType }
}

func TestProgress(t *testing.T) {
	s := start(t, "NCMP_PLUGIN_MAX_CALLS=4")
	topic := s.Kafka.NewTopic(t)

	t.Run("status and targets follow a request", func(t *testing.T) {
		plugin := stack.NewPlugin(t, stack.Replying(202, ""))
		s.CreateReady(t, plugin.URL, "awaited")
		s.Create(t, deadPlugin("http"), "", "unready")
		const alternate = "/SubNetwork=Lab/ManagedElement=device-1"
		response := s.Batch(t, topic, "", stack.Read("op", "radio:node", "awaited", alternate, "ghost", "unready", "device-1"))
		id := response.RequestID()
		assert.Equal(t, stack.RequestPath(id), response.Header.Get("Location"))
		stack.Await(t, "all but one result", func() bool {
			return s.Status(t, id).Counts == stack.Counts{Total: 5, Pending: 1, Succeeded: 2, Failed: 2}
		})
		assert.Contains(t, s.Do(t, get, stack.RequestPath(id)+"?wait=50ms", nil).Body, `"state":"running"`)

		targets := func(query string) []stack.Target {
			return stack.Pages[stack.Target](t, s, stack.RequestPath(id)+"/targets?limit=1"+query, "targets")
		}
		pending := stack.Target{OperationID: "op", Reference: "awaited", CmHandle: "awaited", State: "pending"}
		failed := []stack.Target{
			{OperationID: "op", Reference: "ghost", State: "failed", StatusCode: "100"},
			{OperationID: "op", Reference: "unready", CmHandle: "unready", State: "failed", StatusCode: "101"},
		}
		assert.Equal(t, append(failed, pending,
			stack.Target{OperationID: "op", Reference: alternate, CmHandle: "device-1", State: "succeeded", StatusCode: "0"},
			stack.Target{OperationID: "op", Reference: "device-1", CmHandle: "device-1", State: "succeeded", StatusCode: "0"}), targets(""))
		assert.Equal(t, failed, targets("&state=failed"))
		assert.Equal(t, []stack.Target{pending}, targets("&state=pending"))
		assert.Equal(t, failed[1:], targets("&statusCode=101"))
		assertRefused(t, s.Do(t, get, stack.RequestPath(id)+"/targets?statusCode=failed", nil), 400, "statusCode must be a number")

		var waiter sync.WaitGroup
		waiter.Go(func() {
			_, body := s.Gateways[0].Get(stack.RequestPath(id) + "?wait=90s")
			assert.Contains(t, body, `"state":"completed"`)
		})
		s.Kafka.Publish(t, pluginAnswer(s, id, success("awaited", "{}")))
		waiter.Wait()
		assert.Contains(t, s.Do(t, post, stack.RequestPath(id)+"/cancel", nil).Expect(200).Body, `"state":"completed"`, "it is too late")
		assertRefused(t, s.Do(t, get, stack.RequestPath(id)+"/results", nil), 409, "keep=true")
		assert.False(t, slices.ContainsFunc(topic.All(t), isCompletionOf(id)), "nobody asked for a completion event")
	})

	t.Run("failures are counted by code", func(t *testing.T) {
		id := s.Batch(t, topic, "", stack.Read("a", "absent", "device-1"), stack.Read("b", "/", append(stack.IDs("ghost", 11_000), "ghost-1", "device-1")...)).RequestID()
		s.AwaitEnd(t, id)
		assert.JSONEq(t, `{"failures":[
			{"statusCode":"100","statusMessage":"cm handle reference(s) not found","count":11001,"references":["ghost-1","ghost-2","ghost-3","ghost-4","ghost-5"]},
			{"statusCode":"103","statusMessage":"dmi plugin service is not able to read resource data","count":1,"references":["device-1"]}]}`,
			s.Do(t, get, stack.RequestPath(id)+"/failures", nil).Expect(200).Body)
	})

	t.Run("cancelling reaches reads that wait for a plain call", func(t *testing.T) {
		release := make(gate)
		plugin := stack.NewPlugin(t, func(w http.ResponseWriter, r *http.Request, _ stack.Call) {
			if r.URL.Path == "/dmi/v1/data" {
				w.WriteHeader(501)
				return
			}
			release.wait(r)
		})
		id := s.Batch(t, topic, "", stack.Read("op", "a", s.CreateReady(t, plugin.URL, stack.IDs("plain", 100)...)...)).RequestID()
		plugin.AwaitCalls(t, 3) // the refused batch, and half of the limit
		s.Do(t, post, stack.RequestPath(id)+"/cancel", nil).Expect(200)
		topic.Batch(t, id).AtLeast(98)
		close(release)
		assert.Equal(t, stack.Counts{Total: 100, Succeeded: 2, Failed: 98, Cancelled: 98}, s.AwaitEnd(t, id).Counts)
	})

	t.Run("one completion event follows the last result", func(t *testing.T) {
		own := s.Kafka.NewTopicLike(t, kafka.TopicSpec{Partitions: 5})
		id := s.Batch(t, own, "&completion=true", stack.Read("op", "radio:node", append(stack.IDs("device", 10), "ghost")...)).RequestID()
		completion := own.Await(t, isCompletionOf(id))
		assert.Len(t, own.Batch(t, id).SoFar(), 11)
		records := own.All(t)
		assert.Equal(t, completion, records[len(records)-1])
		assert.Equal(t, records[0].Partition, completion.Partition)
		assert.Equal(t, id, completion.Header("ce_correlationid"))
		var status object
		require.NoError(t, json.Unmarshal([]byte(s.Do(t, get, stack.RequestPath(id), nil).Body), &status))
		delete(status, "operations")
		delete(status, "operationCount")
		wanted, err := json.Marshal(object{"data": status})
		require.NoError(t, err)
		assert.JSONEq(t, string(wanted), string(completion.Value))
		assertRefused(t, s.Do(t, get, stack.DataPath("device-1", "/")+"&keep=true&completion=true", nil), 400, "'topic' is missing")
	})

	t.Run("requests are listed newest first", func(t *testing.T) {
		own := s.Kafka.NewTopic(t)
		var ids []string
		for range 5 {
			ids = append(ids, s.AwaitEnd(t, s.Batch(t, own, "", stack.Read("op", "/", "ghost")).RequestID()).RequestID)
		}
		ids = append(ids, awaitingAnswers(t, s, own, "", "listed"))
		slices.Reverse(ids)
		list := func(query string) (found []string) {
			for _, status := range stack.Pages[stack.Status](t, s, "/ncmp/v1/requests?limit=2&topic="+own.Name+query, "requests") {
				found = append(found, status.RequestID)
			}
			return found
		}
		hourAhead := url.QueryEscape(time.Now().Add(time.Hour).Format(time.RFC3339))
		assert.Equal(t, ids, list("&until="+hourAhead))
		assert.Equal(t, ids[:1], list("&state=running"))
		assert.Equal(t, ids[1:], list("&state=completed"))
		assert.Empty(t, list("&state=cancelled"))
		assert.Empty(t, list("&since="+hourAhead))
	})

	t.Run("mistakes are named", func(t *testing.T) {
		for _, id := range []string{uuid.NewString(), "nonsense", "%00%FF"} {
			for _, route := range []string{"", "/targets", "/results", "/results/abcd"} {
				assertRefused(t, s.Do(t, get, stack.RequestPath(id)+route, nil), 404, "Request not found")
			}
			assertRefused(t, s.Do(t, post, stack.RequestPath(id)+"/cancel", nil), 404, "Request not found")
		}
		for query, cause := range map[string]string{"state=done": "state must be", "limit=0": "limit must be", "cursor=x": "cursor", "since=today": "since must be", "topic=%00": "NUL"} {
			assertRefused(t, s.Do(t, get, "/ncmp/v1/requests?"+query, nil), 400, cause)
		}
		assertRefused(t, s.Do(t, get, stack.RequestPath(uuid.NewString())+"?wait=30", nil), 400, "wait must be")
	})
}

func TestIdempotencyKeys(t *testing.T) {
	s := start(t)
	topic := s.Kafka.NewTopic(t)
	plugin := stack.NewPlugin(t, stack.Replying(200, ""))
	s.CreateReady(t, plugin.URL, "once")
	send := func(key, body string) stack.Response {
		return s.Do(t, put, stack.DataPath("once", "a")+"&topic="+topic.Name, body, "Idempotency-Key", key)
	}

	ids := make([]string, 16)
	var senders sync.WaitGroup
	for i := range ids {
		senders.Go(func() { ids[i] = send("night-1", `{"a":1}`).RequestID() })
	}
	senders.Wait()
	require.Len(t, slices.Compact(slices.Clone(ids)), 1)
	assertRefused(t, send("night-1", `{"a":2}`), 422, "another request")
	other := send("night-2", `{"a":1}`).RequestID()
	assert.NotEqual(t, ids[0], other)
	s.AwaitEnd(t, other)
	assert.Len(t, plugin.Calls(), 2)

	s.Register(t, object{"removedCmHandles": []string{"once"}}).Expect(200)
	assert.Equal(t, ids[0], send("night-1", `{ "a": 1 }`).RequestID(), "a repeat gets its first answer")
}

func TestKeptResults(t *testing.T) {
	s := start(t)
	topic := s.Kafka.NewTopic(t)

	overBothProtocols(t, func(t *testing.T, device string) {
		id := s.Do(t, get, stack.DataPath(device, "radio:node/name")+"&keep=true", nil).RequestID()
		want := s.Do(t, get, stack.DataPath(device, "radio:node/name"), nil).Body
		assert.Equal(t, []stack.Target{{Number: 1, Reference: device, CmHandle: device, StatusCode: "0", Result: json.RawMessage(want)}}, s.Kept(t, id, ""))
	})

	t.Run("they are those of the topic, each once", func(t *testing.T) {
		targets := slices.Concat(s.CreateReady(t, "grpc://"+s.Stub.GRPC, stack.IDs("kept", 1500)...), []string{"kept-1"}, stack.IDs("ghost", 700))
		id := s.Batch(t, topic, "&keep=true", stack.Read("op", "radio:node/name", targets...)).RequestID()
		var kept []stack.Result
		lines := s.Kept(t, id, "")
		for i, line := range lines {
			require.Equal(t, i+1, line.Number)
			kept = append(kept, stack.Result{Operation: line.OperationID, Target: line.Reference, Code: line.StatusCode, Data: string(line.Result)})
		}
		assert.Equal(t, summaries(topic.Batch(t, id).Final(s)), summaries(kept))
		assert.Equal(t, lines[250:], s.Kept(t, id, "?after=250"))
		assert.Empty(t, s.Kept(t, s.Batch(t, topic, "&keep=true").RequestID(), ""))
	})

	t.Run("they stream as they arrive, through a restart", func(t *testing.T) {
		id := awaitingAnswers(t, s, topic, "&keep=true", "first", "second", "never")
		response, err := http.Get("http://" + s.Gateways[0].HTTP + stack.RequestPath(id) + "/results")
		require.NoError(t, err)
		defer response.Body.Close()
		lines := bufio.NewReader(response.Body)
		for _, handle := range []string{"first", "second"} {
			s.Kafka.Publish(t, pluginAnswer(s, id, success(handle, "{\n  \"n\": 18446744073709551615\n}")))
			line, err := lines.ReadString('\n')
			require.NoError(t, err)
			assert.True(t, strings.HasSuffix(line, `"cmHandle":"`+handle+`","statusCode":"0","statusMessage":"OK","result":{"n":18446744073709551615}}`+"\n"), line)
			s.Forwarders.Stop()
			s.Forwarders.Start()
		}
		s.Gateways[0].Stop()
		_, err = lines.ReadString('\n')
		assert.ErrorIs(t, err, io.ErrUnexpectedEOF, "a stream that is cut does not look whole")
	})
}
