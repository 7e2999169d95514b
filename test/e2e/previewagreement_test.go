package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

// shownEvent is a Kafka record in a preview's logger.
type shownEvent struct {
	At, Topic, Key, Plugin string
	Headers                map[string]string
	Value                  json.RawMessage
}

func shownOf(records ...kafka.Record) (shown []shownEvent) {
	for _, r := range records {
		e := shownEvent{Topic: r.Topic, Key: string(r.Key), Headers: map[string]string{}, Value: r.Value}
		for _, h := range r.Headers {
			e.Headers[h.Key] = h.Value
		}
		shown = append(shown, e)
	}
	return shown
}

var idsAndTimes = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{4}-?\d\d-?\d\dT[\d:.]+Z|ce_elapsedms:\d+`)

// essence is all of each event but its ids and times.
func essence(events []shownEvent) (texts []string) {
	for _, e := range events {
		texts = append(texts, idsAndTimes.ReplaceAllString(fmt.Sprintf("%s %s %v %s", e.Topic, e.Key, e.Headers, e.Value), "*"))
	}
	return texts
}

// perTarget cuts results into one event for each target, since which of them share a record is a matter of timing.
func perTarget(t *testing.T, events []shownEvent) (cut []shownEvent) {
	for _, e := range events {
		var body struct{ Data struct{ Responses []object } }
		require.NoError(t, json.Unmarshal(e.Value, &body))
		if body.Data.Responses == nil {
			cut = append(cut, e)
		}
		for _, response := range body.Data.Responses {
			for _, id := range response["ids"].([]any) {
				response["ids"] = id
				e.Value, _ = json.Marshal(response)
				cut = append(cut, e)
			}
		}
	}
	return cut
}

type shownHandle struct {
	ID, ModuleSetTag string
	Properties       map[string]string
}

type shownCall struct {
	At, Plugin, Call, Answer, CurrentError string
	Sent                                   bool
	Current                                json.RawMessage
	Request                                struct {
		Handle                                         shownHandle
		Operation, ResourceIdentifier, DataType, Topic string
		Data                                           json.RawMessage
		Reads                                          []struct {
			OperationID string
			Resource    struct{ Datastore, Identifier string }
			Handles     []shownHandle
		}
	}
}

// callsShown and callsMade word a plugin's calls alike.
func callsShown(calls []shownCall, plugin string) (texts []string) {
	for _, c := range calls {
		if r := c.Request; c.Plugin == plugin && c.Call == "Write" {
			texts = append(texts, fmt.Sprint(r.Operation, r.Handle.ID, r.ResourceIdentifier, r.DataType, string(r.Data), r.Handle.ModuleSetTag, slices.Sorted(maps.Keys(r.Handle.Properties))))
		} else if c.Plugin == plugin {
			for _, read := range r.Reads {
				for _, h := range read.Handles {
					texts = append(texts, fmt.Sprint(r.Topic, read.OperationID, read.Resource.Datastore, read.Resource.Identifier, h.ID, h.ModuleSetTag, slices.Sorted(maps.Keys(h.Properties))))
				}
			}
		}
	}
	return texts
}

func callsMade(t *testing.T, calls []stack.Call) (texts []string) {
	type device struct {
		ID, ModuleSetTag   string
		CmHandleProperties map[string]string
	}
	for _, c := range calls {
		var body struct {
			device
			Operation, DataType, Data string
			Operations                []struct {
				OperationID, Datastore, ResourceIdentifier string
				CmHandles                                  []device
			}
		}
		require.NoError(t, json.Unmarshal([]byte(c.Body), &body))
		uri, err := url.Parse(c.URI)
		require.NoError(t, err)
		if body.Operations == nil {
			texts = append(texts, fmt.Sprint(body.Operation, strings.Split(uri.Path, "/")[4], uri.Query().Get("resourceIdentifier"),
				body.DataType, body.Data, body.ModuleSetTag, slices.Sorted(maps.Keys(body.CmHandleProperties))))
		}
		for _, read := range body.Operations {
			for _, h := range read.CmHandles {
				texts = append(texts, fmt.Sprint(uri.Query().Get("topic"), read.OperationID, read.Datastore, read.ResourceIdentifier, h.ID, h.ModuleSetTag, slices.Sorted(maps.Keys(h.CmHandleProperties))))
			}
		}
	}
	return texts
}

const previewSecret = "hunter2-of-the-device"

func registerWithSecret(t *testing.T, s *stack.Stack, plugin string, ids ...string) {
	var handles []object
	for _, id := range ids {
		handles = append(handles, object{"cmHandle": id, "moduleSetTag": "stub", "cmHandleProperties": object{"password": previewSecret}})
	}
	s.Register(t, object{"dmiPlugin": plugin, "createdCmHandles": handles}).Expect(http.StatusOK)
	s.AwaitState(t, "READY", ids...)
}

func assertMasked(t *testing.T, p *stack.Preview) {
	t.Helper()
	for _, stage := range p.Loggers() {
		assert.NotContains(t, p.Get("/loggers/"+stage).Body, previewSecret, stage)
	}
	assert.Contains(t, p.Get("/loggers/dispatch").Body, `"password":"****"`)
}

func mockOf(stage string, records ...object) object {
	return object{"outputs": object{stage: object{"data": append([]object{}, records...)}}}
}

func withDevices(app object) object {
	app["useRealDatasets"] = []string{"inventory", "subscriptions", "devices"}
	return app
}

func TestPreviewsAgreeWithRealRuns(t *testing.T) {
	t.Parallel()
	s := stack.New(t, stack.Options{Env: []string{"NCMP_GRAPH_STREAM=true", "NCMP_GRAPH_HOLD=5s", "NCMP_CHANGES_HOLD=5s"}})
	// With one forwarder, no rebalance cuts a window short.
	s.Stub.Start().AwaitReady()
	slices.Concat(s.Forwarders[:1], s.Gateways, s.Coordinators).Start()
	s.AwaitState(t, "READY", "device-9", "device-10")

	// both previews a batch, runs it, and compares what the client and a scripted plugin get.
	both := func(t *testing.T, plugin *stack.Plugin, batch, app object) *stack.Preview {
		topic, before := s.Kafka.NewTopic(t), len(plugin.Calls())
		p := s.Preview(t, stack.PreviewOf("data-operation", batch, app, "topic", topic.Name, "completion", "true")).Completed()
		previewed := len(plugin.Calls())
		for _, call := range plugin.Calls()[before:] {
			require.Contains(t, call.Body, `"operation":"read"`)
			require.NotContains(t, call.URI, "topic=")
		}
		s.Do(t, post, "/ncmp/v1/data?completion=true&topic="+topic.Name, batch).RequestID()
		topic.Await(t, func(r kafka.Record) bool { return r.Header("ce_type") == "org.onap.ncmp.request.completed" })

		assert.ElementsMatch(t, essence(perTarget(t, shownOf(topic.Records()...))), essence(perTarget(t, stack.Logged[shownEvent](p, "forward", "records.out"))))
		made := callsMade(t, plugin.Calls()[previewed:])
		assert.NotEmpty(t, made)
		assert.ElementsMatch(t, made, callsShown(stack.Logged[shownCall](p, "dispatch", "records.out"), plugin.URL))
		return p
	}
	picky := stack.NewPlugin(t, func(w http.ResponseWriter, r *http.Request, call stack.Call) {
		if strings.Contains(call.URI, "/bad-") || strings.HasPrefix(call.URI, "/dmi/v1/data") {
			stack.Replying(http.StatusBadRequest, `{"error":"no"}`)(w, r, call)
		}
	})
	registerWithSecret(t, s, picky.URL, append(stack.IDs("bad", 6), "good-1", "good-2")...)
	refuse := object{"status": 400, "body": object{"error": "no"}}
	with := func(name, value string) object {
		mock := maps.Clone(refuse)
		mock[name] = value
		return mock
	}

	t.Run("data-operation", func(t *testing.T) {
		s.CreateReady(t, deadPlugin("http"), "lost")
		p := both(t, picky, object{"operations": []object{
			stack.Read("names", "radio:node/name", "device-1", "device-2", "/SubNetwork=Lab/ManagedElement=device-1", "nobody"),
			stack.Read("refused", "/", "good-1", "bad-1"),
			stack.Write("update", "port", `{"port":{"speed":400}}`, "good-1", "good-2", "bad-1", "lost", "nobody"),
			stack.Write("delete", "port", "", "good-1"),
		}}, withDevices(mockOf("dispatch", with("operationId", "refused"), with("cmHandle", "bad-1"), object{"cmHandle": "lost", "error": "unreachable"})))
		assertMasked(t, p)
	})

	t.Run("data-operation that stops at maxFailures", func(t *testing.T) {
		p := both(t, picky, object{"maxFailures": 3, "operations": []object{stack.Write("patch", "port", `{"port":{}}`, append(stack.IDs("bad", 6), "nobody")...)}},
			mockOf("dispatch", refuse))
		assert.Equal(t, 2, p.Metrics()[picky.URL].Counts["calls"])
	})

	subscriber, topic := s.NewSubscriber(t), s.Kafka.NewTopic(t)
	t.Run("subscription", func(t *testing.T) {
		registerWithSecret(t, s, "grpc://"+s.Stub.GRPC, "guarded")
		s.Do(t, post, stack.SubscriptionsPath, object{"subscriptionId": "earlier", "predicates": []object{stack.Predicate([]string{"device-1"}, "/radio:node/cell")}}).Expect(http.StatusCreated)
		s.AwaitSubscription(t, "earlier", "ACCEPTED")
		body := object{"subscriptionId": "cells", "topic": topic.Name, "responseMode": "two-step", "predicates": []object{
			stack.Predicate([]string{"device-1", "device-2", "guarded", "nobody"}, "/radio:node/cell"),
		}}
		p := s.Preview(t, stack.PreviewOf("subscription", body, nil)).Completed()
		s.Do(t, get, stack.SubscriptionPath("cells"), nil).Expect(http.StatusNotFound)
		s.Do(t, post, stack.SubscriptionsPath, body).Expect(http.StatusCreated)

		outcomes := shownOf(subscriber.Outcome(t, "cells", 1).Record, subscriber.Outcome(t, "cells", 2).Record)
		assert.Equal(t, essence(outcomes), essence(stack.Logged[shownEvent](p, "outcome", "records.out")))
		requests := essence(shownOf(stack.Keyed(subscriber.Requests.All(t), "cells")...))
		require.Len(t, requests, 2)
		assert.NotContains(t, requests[0]+requests[1], `"device-1"`, "its plugin holds it already")
		for i := range requests {
			requests[i] = strings.ReplaceAll(requests[i], previewSecret, "****")
		}
		assert.ElementsMatch(t, requests, essence(stack.Logged[shownEvent](p, "dispatch", "records.out")))
		assertMasked(t, p)
	})

	// streamed previews records, feeds them, and returns the preview.
	letters := s.Kafka.Follow(t, s.Topics.DeadLetters)
	streamed := func(t *testing.T, program string, records ...kafka.Record) *stack.Preview {
		var input []object
		for _, e := range shownOf(records...) {
			input = append(input, object{"key": e.Key, "headers": e.Headers, "value": string(e.Value)})
		}
		p := s.Preview(t, stack.PreviewOf(program, input, nil)).Completed()
		s.Kafka.AwaitMembers(t, program, 1)
		s.Kafka.Feed(t)(records...)
		letter := letters.Await(t, func(r kafka.Record) bool { return r.Header("ncmp-origin-topic") == records[0].Topic })
		assert.Equal(t, []struct{ Reason, Details string }{{letter.Header("ncmp-reason"), letter.Header("ncmp-details")}},
			stack.Logged[struct{ Reason, Details string }](p, "decode", "records.error"))
		return p
	}
	written := func(p *stack.Preview, topic string) []string {
		return essence(slices.DeleteFunc(stack.Logged[shownEvent](p, "route", "records.out"), func(e shownEvent) bool { return e.Topic != topic }))
	}
	past := time.Now().Add(-time.Minute)

	t.Run("changes", func(t *testing.T) {
		// Its subscription is its own, so that this also runs alone.
		topic := s.Kafka.NewTopic(t)
		s.Do(t, post, stack.SubscriptionsPath, object{"subscriptionId": "routed", "topic": topic.Name, "predicates": []object{stack.Predicate([]string{"device-5"}, "/radio:node/cell")}}).Expect(http.StatusCreated)
		s.AwaitSubscription(t, "routed", "ACCEPTED")
		p := streamed(t, "changes",
			changeOf(s, "third", "device-5", past.Add(2*time.Second), "/radio:node/cell=1"),
			changeOf(s, "first", "device-5", past, "/radio:node/name"),
			kafka.Record{Topic: s.Topics.ChangesIn, Key: []byte("device-5"), Value: []byte(`{"no":"event"}`)},
			changeOf(s, "second", "device-5", past.Add(time.Second), "/radio:node"))
		all := s.Kafka.Follow(t, s.Topics.ChangesOut).First(t, 3)
		assert.Equal(t, []string{"first", "second", "third"}, changeIDs(all))
		assert.Equal(t, essence(shownOf(all...)), written(p, s.Topics.ChangesOut))
		assert.Equal(t, essence(shownOf(topic.First(t, 2)...)), written(p, topic.Name))
	})

	t.Run("graph", func(t *testing.T) {
		g := &graphStream{Stack: s}
		p := streamed(t, "graph", g.vertex("b", past.Add(time.Second)), g.raw(`{"body":{}}`), g.vertex("a", past))
		assert.Equal(t, essence(shownOf(s.Kafka.Follow(t, s.Topics.GraphOut).First(t, 2)...)), written(p, s.Topics.GraphOut))
	})
}

func TestPreviewOfALargeWriteChangesNothing(t *testing.T) {
	t.Parallel()
	s := stack.Start(t, stack.Options{Coordinators: true, Env: []string{"NCMP_CLIENT_TOPICS=create", "NCMP_HEALTH_TIMEOUT=5m"}})
	count := 1000
	if stack.Real() {
		count = 50_000
	}
	// The first devices are the stub's, and are read back. Of the others, every call is seen.
	const onStub = 600
	watched, stub := stack.NewPlugin(t, stack.Replying(http.StatusOK, `{"speed":100}`)), "grpc://"+s.Stub.GRPC
	ids := stack.IDs("large", count)
	s.CreateReady(t, stub, ids[:onStub]...)
	s.CreateReady(t, watched.URL, ids[onStub:]...)
	s.Do(t, post, stack.SubscriptionsPath, object{"subscriptionId": "all", "predicates": []object{stack.Predicate(ids[:50], "/")}}).Expect(http.StatusCreated)
	s.NewSubscriber(t).Outcome(t, "all", 1)
	s.AwaitSubscription(t, "all", "ACCEPTED")
	// Each handle is announced as ADVISED and as READY.
	s.Kafka.AwaitLength(t, s.Topics.Lifecycle, 2*(count+10))
	world := func() []any {
		return []any{
			s.EndOffsets(t), s.Do(t, get, "/ncmp/v1/requests", nil).Expect(http.StatusOK).Body,
			s.Do(t, get, stack.SubscriptionsPath, nil).Expect(http.StatusOK).Body, s.Stub.Do(t, get, "/stub/v1/subscriptions", nil).Expect(http.StatusOK).Body,
		}
	}
	before, missing := world(), s.Topics.Results+"-not-there"

	write := object{"operations": []object{stack.Write("update", "radio:node/name", `{"radio:name":"renamed"}`, ids...)}}
	p := s.Preview(t, stack.PreviewOf("data-operation", write, withDevices(object{}), "topic", missing, "completion", "true")).Completed()
	s.Preview(t, stack.PreviewOf("subscription", object{"subscriptionId": "more", "topic": missing, "predicates": []object{stack.Predicate(ids[:100], "/radio:node")}}, nil)).Completed()
	s.Preview(t, stack.PreviewOf("changes", []object{{"specversion": "1.0", "id": "1", "source": "s", "type": "t"}, {}}, nil)).Completed()

	metrics := p.Metrics()
	assert.Equal(t, count, metrics["resolve"].Counts["records.out"])
	assert.Equal(t, count, metrics["dispatch"].Counts["records.out"])
	assert.Equal(t, count, metrics["forward"].Counts["records.in"])
	assert.Equal(t, onStub, metrics[stub].Counts["calls"])
	assert.Equal(t, count-onStub, metrics[watched.URL].Counts["succeeded"])
	assert.Equal(t, 100, metrics[stub].Counts["realReads"]+metrics[watched.URL].Counts["realReads"], "only for the records that are kept")
	calls := stack.Logged[shownCall](p, "dispatch", "records.out")
	require.Len(t, calls, 100)
	assert.False(t, calls[0].Sent)
	assert.JSONEq(t, `{"radio:name":"large-1"}`, string(calls[0].Current))
	assert.JSONEq(t, `{"radio:name":"renamed"}`, string(calls[0].Request.Data))

	assert.Equal(t, before, world())
	for _, call := range watched.Calls() {
		assert.Contains(t, call.Body, `"operation":"read"`)
	}
	topic := s.Kafka.NewTopic(t)
	names := topic.Batch(t, s.Batch(t, topic, "", stack.Read("names", "radio:node/name", ids[:onStub]...)).RequestID()).Complete()
	require.Len(t, names, onStub)
	for _, name := range names {
		require.Equal(t, `{"radio:name":"`+name.Target+`"}`, name.Data)
	}
}
