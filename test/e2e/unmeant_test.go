package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

func TestNoDeviceGetsAWriteThatWasNotMeant(t *testing.T) {
	t.Parallel()
	s := stack.Start(t, stack.Options{Coordinators: true, Env: []string{"NCMP_RESERVE_OUTGOING_TOPICS=true"}})
	topic, plugin := s.Kafka.NewTopic(t), stack.NewPlugin(t, stack.Replying(200, "{}"))
	s.CreateReady(t, plugin.URL, "router")
	path, write := stack.DataPath("router", "port"), stack.Write("update", "port", "{}", "router")
	batch := object{"operations": []object{write}}
	refusalOf := func(message kafka.Record) string {
		s.Kafka.Publish(t, message)
		answer := topic.Await(t, correlatedWith(message.Header("ce_id")))
		assert.Equal(t, "org.onap.ncmp.request.refused", answer.Header("ce_type"))
		return string(answer.Value)
	}

	t.Run("a dry run", func(t *testing.T) {
		for _, query := range []string{"&dryRun=true", "&dry-run", "&DRY_RUN=All", "&validateOnly=1", "&confirmed=60", "&dryRun=true&topic=" + topic.Name} {
			assertRefused(t, s.Do(t, put, path+query, "{}"), 400, "is not supported")
			assertRefused(t, s.Do(t, post, "/ncmp/v1/data?keep=true"+query, batch), 400, "is not supported")
			assertRefused(t, s.Do(t, post, "/ncmpInventory/v1/ch?"+query, object{"removedCmHandles": []string{"router"}}), 400, "is not supported")
		}
		assertRefused(t, s.Do(t, del, path, nil, "X-Dry-Run", "true"), 400, "is not supported")
		assertRefused(t, s.Do(t, put, stack.DataPath("device-1", "port")+"&options=(dry-run=true)", "{}"), 502, "does not honour")
		assert.Contains(t, refusalOf(requestMessage(s, "dry", topic.Name, batch, kafka.Header{Key: "ce_dryrun", Value: "true"})), "dryrun is not supported")
	})

	t.Run("a condition", func(t *testing.T) {
		for header, value := range map[string]string{"If-Match": `"v1"`, "If-None-Match": "*", "If-Unmodified-Since": time.Now().Format(http.TimeFormat)} {
			assertRefused(t, s.Do(t, put, path, "{}", header, value), 412, header)
			assertRefused(t, s.Do(t, post, "/ncmp/v1/data?keep=true", batch, header, value), 412, header)
		}
	})

	t.Run("no resource", func(t *testing.T) {
		assertRefused(t, s.Do(t, del, stack.DataPath("router", ""), nil), 400, "the root is /")
	})

	t.Run("conditions that would not count", func(t *testing.T) {
		const site = `[{"conditionName":"hasAllProperties","conditionParameters":[{"site":"Cork"}]}]`
		for query, cause := range map[string]string{
			`{"cmHandleQueryParameters":null}`:                                      "are null",
			`{"conditions":null,"cmHandleQueryParameters":[]}`:                      "are null",
			`{"cmHandleQueryParameters":` + site + `,"cmHandleQueryParameters":[]}`: "twice",
			`{"cmHandleQueryParameters":` + site + `,"conditions":` + site + `}`:    "has both",
		} {
			body := `{"operations":[{"operation":"delete","operationId":"1","datastore":"` + stack.Running + `","resourceIdentifier":"port","targetQuery":` + query + `}]}`
			assertRefused(t, s.Do(t, post, "/ncmp/v1/data?keep=true", body), 400, cause)
		}
	})

	t.Run("a topic that all clients read", func(t *testing.T) {
		for _, name := range []string{s.Topics.ChangesOut, s.Topics.Lifecycle, s.Topics.Trust, s.Topics.SubscriptionOutcomes, s.Topics.GraphOut} {
			assertRefused(t, s.Do(t, put, path+"&topic="+name, "{}"), 400, "is reserved")
			subscription := object{"subscriptionId": "s", "topic": name, "predicates": []object{stack.Predicate([]string{"device-1"}, "/")}}
			assertRefused(t, s.Do(t, post, stack.SubscriptionsPath, subscription), 400, "is reserved")
		}
	})

	t.Run("an id that cannot be seen", func(t *testing.T) {
		for _, handle := range []object{{"cmHandle": "sw7\u200b"}, {"cmHandle": "\uFEFFsw8"}, {"cmHandle": "sw\u00a09"}, {"cmHandle": "sw10", "alternateId": "ME=1\u200e"}} {
			assertRefused(t, s.Register(t, object{"dmiPlugin": plugin.URL, "createdCmHandles": []object{handle}}), 500, "invisible character")
		}
	})

	assert.Empty(t, plugin.Calls())
	s.Do(t, put, path+"&dryRun=false&unknown=true", "{}").Expect(200)
	s.Do(t, get, path+"&dryRun=true", nil, "If-None-Match", "*").Expect(200)
}

func TestAnOldWriteDoesNotComeBackWhenOffsetsAreLost(t *testing.T) {
	s := start(t, "NCMP_REQUEST_RETENTION=8s")
	topic, plugin := s.Kafka.NewTopic(t), stack.NewPlugin(t, stack.Replying(200, "{}"))
	s.Kafka.Publish(t, requestMessage(s, "once", topic.Name, object{"operations": []object{stack.Write("update", "port", "{}", s.CreateReady(t, plugin.URL, "router")...)}}))
	id := topic.Await(t, correlatedWith("once")).Header("ce_requestid")
	stack.Await(t, "its key to expire", func() bool { return s.Do(t, get, stack.RequestPath(id), nil).Status == 404 })

	s.Gateways.Stop()
	s.Kafka.DeleteGroup(t, "requests")
	s.Gateways.Start()
	refusal := topic.Await(t, func(r kafka.Record) bool { return r.Header("ce_type") == "org.onap.ncmp.request.refused" })
	assert.Contains(t, string(refusal.Value), "too old to run")
	assert.Len(t, plugin.Calls(), 1)
	assert.Positive(t, s.Gateways.Metric(`ncmp_consumer_resets_total{group="`+s.Kafka.Group("requests")+`",reason="offsets_lost",topic="`+s.Topics.Requests+`"}`))
}

func TestAnswersThatNCMPCouldNotStoreOrReadAgain(t *testing.T) {
	s := start(t)
	topic := s.Kafka.NewTopic(t)

	t.Run("JSON that is too deep for an event", func(t *testing.T) {
		deep := strings.Repeat("[", 9998) + strings.Repeat("]", 9998)
		plugin := stack.NewPlugin(t, func(w http.ResponseWriter, r *http.Request, call stack.Call) {
			if strings.Contains(call.URI, "topic=") {
				w.WriteHeader(http.StatusNotImplemented)
			} else {
				stack.Replying(200, deep)(w, r, call)
			}
		})
		result := topic.Batch(t, s.Batch(t, topic, "", stack.Read("r", "a", s.CreateReady(t, plugin.URL, "deep")...)).RequestID()).Complete()[0]
		assert.Equal(t, "0", result.Code)
		assert.Contains(t, result.Data, `{"value":"`+deep+`"`)
	})

	t.Run("a code with a NUL", func(t *testing.T) {
		plugin := stack.NewPlugin(t, stack.Replying(202, ""))
		id := s.Batch(t, topic, "&keep=true", stack.Read("r", "a", s.CreateReady(t, plugin.URL, "odd")...)).RequestID()
		plugin.AwaitCalls(t, 1)
		s.Kafka.Publish(t, kafka.Record{
			Topic: s.Topics.Results, Key: []byte(id), Value: []byte(`{"data":{"responses":[{"operationId":"r","ids":["odd"],"statusCode":"\u0000"}]}}`),
			Headers: []kafka.Header{{Key: "ce_type", Value: "DataOperationEvent"}, {Key: "ce_correlationid", Value: id}},
		})
		assert.Equal(t, "\uFFFD", s.Kept(t, id, "")[0].StatusCode)
	})
}

func TestAHandleIsNotReadyWithoutTheTextOfEachModule(t *testing.T) {
	s := start(t)
	plugin := stack.NewPlugin(t, func(w http.ResponseWriter, r *http.Request, call stack.Call) {
		body := `[{"moduleName":"a","revision":"1","yangSource":"module a {}"}]`
		if strings.HasSuffix(call.URI, "/modules") {
			body = `{"schemas":[{"moduleName":"a","revision":"1"},{"moduleName":"b","revision":"1"}]}`
		}
		stack.Replying(200, body)(w, r, call)
	})
	s.Create(t, plugin.URL, "", "partial")
	s.AwaitState(t, "LOCKED", "partial")
	assert.Contains(t, s.Do(t, get, "/ncmp/v1/ch/partial", nil).Body, "b@1, but did not give its text")
}
