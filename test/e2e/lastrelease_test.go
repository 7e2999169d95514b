package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

const thisCommit = ""

func TestOpenRequestsOutliveAnUpgrade(t *testing.T) {
	t.Parallel()
	changeRelease(t, stack.LastRelease(t), thisCommit)
}

func TestOpenRequestsOutliveARollback(t *testing.T) {
	t.Parallel()
	changeRelease(t, thisCommit, stack.LastRelease(t))
}

// changeRelease has one release fill the stores and stop with work of each kind open, and another finish it.
func changeRelease(t *testing.T, from, to string) {
	s := stack.New(t, stack.Options{Env: []string{"NCMP_PLUGIN_TIMEOUT=10m"}})
	run := func(release string) {
		for _, stage := range []stack.Replicas{append(stack.Replicas{s.Stub}, s.Forwarders...), slices.Concat(s.Gateways, s.Coordinators)} {
			for _, p := range stage {
				p.Release = release
			}
			stage.Start()
		}
		s.AwaitState(t, "READY", "device-1", "device-10")
		s.Gateways.AwaitOK("/ncmp/v1/requests?limit=1")
	}
	run(from)
	topic, changes := s.Kafka.NewTopic(t), s.Kafka.NewTopic(t)

	s.Do(t, post, stack.DataPath("device-1", "/"), `{"note":"old"}`).Expect(201)
	s.Do(t, post, stack.SubscriptionsPath, object{
		"subscriptionId": "watching", "topic": changes.Name, "predicates": []object{stack.Predicate([]string{"device-1"}, "/note")},
	}).Expect(201)
	s.AwaitSubscription(t, "watching", "ACCEPTED")
	kept := sendKeptRead(t, s)
	s.AwaitEnd(t, kept)

	awaited := awaitingAnswers(t, s, topic, "", "early", "late")
	s.Kafka.Publish(t, pluginAnswer(s, awaited, success("early", `{"n":1}`)))
	topic.Batch(t, awaited).AtLeast(1)

	var changed atomic.Bool
	reader := stack.NewPlugin(t, func(w http.ResponseWriter, r *http.Request, call stack.Call) {
		switch {
		case r.URL.Path == "/dmi/v1/data":
			w.WriteHeader(http.StatusNotImplemented)
		case changed.Load():
			_, _ = w.Write([]byte(call.Body))
		default:
			stack.Hanging(w, r, call)
		}
	})
	readable := createWithPorts(t, s, reader.URL, stack.IDs("read", 3)...)
	reads := s.Batch(t, topic, "", stack.Read("op", "a", readable...)).RequestID()
	single := s.Do(t, get, stack.DataPath("read-1", "a")+"&topic="+topic.Name, nil).RequestID()
	reader.AwaitCalls(t, 2)

	// The device is so slow at first that most writes are still queued when the services stop.
	writer := stack.NewPlugin(t, func(_ http.ResponseWriter, r *http.Request, _ stack.Call) {
		if !changed.Load() {
			backoff.Sleep(r.Context(), time.Second)
		}
	})
	createWithPorts(t, s, writer.URL, "written")
	operations := make([]object, 90)
	for i := range operations {
		operations[i] = stack.Write("update", strconv.Itoa(i), fmt.Sprintf(`{"number":%d}`, i), "written")
		operations[i]["operationId"] = strconv.Itoa(i)
	}
	writes := s.Batch(t, topic, "", operations...).RequestID()
	writer.AwaitCalls(t, 1)

	slices.Concat(s.Gateways, s.Coordinators, s.Forwarders, stack.Replicas{s.Stub}).Stop()
	require.Less(t, len(writer.Calls()), len(operations))
	changed.Store(true)
	run(to)

	s.Kafka.Publish(t, pluginAnswer(s, awaited, success("late", `{"n":2}`)))
	assert.Equal(t, []string{`op early 0 {"n":1}`, `op late 0 {"n":2}`}, summaries(topic.Batch(t, awaited).Final(s)))
	for _, result := range topic.Batch(t, reads).Final(s) {
		assert.Contains(t, result.Data, `"port":"of-`+result.Target+`"`)
	}
	assert.Equal(t, stack.Counts{Total: 3, Succeeded: 3}, s.AwaitEnd(t, reads).Counts)
	assert.Contains(t, string(topic.AwaitSingle(t, single).Data), `"port":"of-read-1"`)

	assert.Equal(t, stack.Counts{Total: len(operations), Succeeded: len(operations)}, s.AwaitEnd(t, writes).Counts)
	require.Len(t, writer.Calls(), len(operations))
	for i, call := range writer.Calls() {
		uri, err := url.Parse(call.URI)
		require.NoError(t, err)
		require.Equal(t, strconv.Itoa(i), uri.Query().Get("resourceIdentifier"))
		require.Contains(t, call.Body, fmt.Sprintf(`{\"number\":%d}`, i))
		require.Contains(t, call.Body, `"port":"of-written"`)
	}

	assert.Equal(t, kept, sendKeptRead(t, s), "the idempotency key is still known")
	results := s.Kept(t, kept, "")
	require.Len(t, results, 2)
	assert.Contains(t, string(results[0].Result)+string(results[1].Result), `"old"`)

	s.Gateways.AwaitOK(stack.DataPath("device-1", "note"))
	s.Do(t, put, stack.DataPath("device-1", "note"), `{"note":"changed since"}`).Expect(200)
	changes.Await(t, func(record kafka.Record) bool { return bytes.Contains(record.Value, []byte("changed since")) })
}

// createWithPorts registers handles that differ in a private property.
func createWithPorts(t *testing.T, s *stack.Stack, plugin string, ids ...string) []string {
	var handles []object
	for _, id := range ids {
		handles = append(handles, object{"cmHandle": id, "moduleSetTag": "stub", "cmHandleProperties": object{"port": "of-" + id}})
	}
	s.Register(t, object{"dmiPlugin": plugin, "createdCmHandles": handles}).Expect(200)
	s.AwaitState(t, "READY", ids...)
	return ids
}
