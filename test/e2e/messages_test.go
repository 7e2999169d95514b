package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

func requestMessage(s *stack.Stack, id, destination string, body any, extensions ...kafka.Header) kafka.Record {
	value, _ := json.Marshal(body)
	return kafka.Record{Topic: s.Topics.Requests, Key: []byte("planner"), Value: value, Headers: append([]kafka.Header{
		{Key: "ce_specversion", Value: "1.0"}, {Key: "ce_id", Value: id}, {Key: "ce_source", Value: "planner"},
		{Key: "ce_type", Value: "request"}, {Key: "ce_destination", Value: destination},
	}, extensions...)}
}

func correlatedWith(id string) func(kafka.Record) bool {
	return func(r kafka.Record) bool { return r.Header("ce_correlationid") == id }
}

func createTopic(t *testing.T, name string) func(sarama.Client, sarama.ClusterAdmin) {
	return func(_ sarama.Client, admin sarama.ClusterAdmin) {
		require.NoError(t, admin.CreateTopic(name, &sarama.TopicDetail{NumPartitions: 2, ReplicationFactor: 1}, false))
	}
}

func TestRequestsByMessage(t *testing.T) {
	s := start(t)
	topic := s.Kafka.NewTopic(t)
	batch := object{"operations": []object{
		stack.Read("read", "radio:node/name", "device-1", "/SubNetwork=Lab/ManagedElement=device-2", "ghost"),
		stack.Write("update", "port", `{"port":1}`, "device-3", "device-4"), stack.Write("delete", "absent", "", "device-3"),
	}}
	byREST := summaries(topic.Batch(t, s.Do(t, post, "/ncmp/v1/data?topic="+topic.Name, batch).RequestID()).Complete())
	require.Len(t, byREST, 6)

	structured, _ := json.Marshal(object{"specversion": "1.0", "id": "structured", "source": "planner", "type": "request", "destination": topic.Name, "data": batch})
	for id, record := range map[string]kafka.Record{
		"bare":       requestMessage(s, "bare", topic.Name, batch),
		"wrapped":    requestMessage(s, "wrapped", topic.Name, object{"data": batch}),
		"structured": {Topic: s.Topics.Requests, Value: structured, Headers: []kafka.Header{{Key: "content-type", Value: "application/cloudevents+json; charset=UTF-8"}}},
	} {
		t.Run("the results are those of REST: "+id, func(t *testing.T) {
			s.Kafka.Publish(t, record, record)
			requestID := topic.Await(t, correlatedWith(id)).Header("ce_requestid")
			s.Kafka.AwaitCommitted(t, "requests", s.Topics.Requests)
			assert.ElementsMatch(t, byREST, summaries(topic.Batch(t, requestID).Final(s)))
			assert.Equal(t, []stack.Status{s.AwaitEnd(t, requestID)}, stack.Pages[stack.Status](t, s, "/ncmp/v1/requests?correlationId="+id, "requests"), "it ran once")
		})
	}

	t.Run("extensions stand for the query", func(t *testing.T) {
		s.Kafka.Publish(t, requestMessage(s, "options", topic.Name, batch, kafka.Header{Key: "ce_completion", Value: "true"}, kafka.Header{Key: "ce_keep", Value: "true"}))
		id := topic.Await(t, correlatedWith("options")).Header("ce_requestid")
		assert.Equal(t, "options", topic.Await(t, isCompletionOf(id)).Header("ce_correlationid"))
		assert.Len(t, s.Kept(t, id, ""), 6)
	})

	t.Run("a refusal goes to the destination", func(t *testing.T) {
		invalid := object{"operations": []object{{"operation": "reboot", "operationId": "1", "datastore": stack.Running}}}
		s.Kafka.Publish(t, requestMessage(s, "invalid", topic.Name, invalid), requestMessage(s, "bare", topic.Name, object{"operations": []object{}}))
		refusal := func(id string) string {
			return string(topic.Await(t, func(r kafka.Record) bool {
				return correlatedWith(id)(r) && r.Header("ce_type") == "org.onap.ncmp.request.refused"
			}).Value)
		}
		assert.JSONEq(t, `{"data":`+s.Do(t, post, "/ncmp/v1/data?topic="+topic.Name, invalid).Expect(400).Body+`}`, refusal("invalid"))
		assert.Contains(t, refusal("bare"), "422 UNPROCESSABLE_ENTITY")
	})

	t.Run("an outage is waited out", func(t *testing.T) {
		s.Forwarders.Stop()
		s.Kafka.Publish(t, requestMessage(s, "patient", topic.Name, batch))
		assertRefused(t, s.Batch(t, topic, ""), 503, "forwarder")
		s.Forwarders.Start()
		assert.ElementsMatch(t, byREST, summaries(topic.Batch(t, topic.Await(t, correlatedWith("patient")).Header("ce_requestid")).Complete()))
	})
}

type deadLetter struct {
	ID, Reason, Details, Destination, Value string
	Origin                                  struct{ Topic string }
	ValueBase64                             []byte
}

func TestDeadLettersAreListedAndReplayed(t *testing.T) {
	s := start(t)
	list := func() []deadLetter {
		return stack.Pages[deadLetter](t, s, "/ncmp/v1/dead-letters?limit=2", "deadLetters")
	}
	newest := func(count int) deadLetter {
		stack.Await(t, "a dead letter", func() bool { return len(list()) == count })
		return list()[0]
	}
	replay := func(letter deadLetter) stack.Response {
		return s.Do(t, post, "/ncmp/v1/dead-letters/"+letter.ID+"/replay", nil)
	}
	recreate := func(letter deadLetter, name, wantTopic string) *stack.Topic {
		s.Kafka.Admin(t, createTopic(t, name))
		topic := s.Kafka.Follow(t, name)
		stack.Await(t, "the topic to be known", func() bool { return s.Batch(t, topic, "").Status == 200 })
		assert.JSONEq(t, `{"topic":"`+wantTopic+`"}`, replay(letter).Expect(200).Body)
		return topic
	}
	require.Empty(t, list())

	t.Run("an input goes to the topic that it came from", func(t *testing.T) {
		later := s.Topics.Requests + "-later"
		s.Kafka.Publish(t, requestMessage(s, "early", later, object{"operations": []object{stack.Read("op", "radio:node", "device-1")}}))
		letter := newest(1)
		assert.Equal(t, s.Topics.Requests, letter.Origin.Topic)
		assert.Contains(t, letter.Details, "not on the broker")
		recreate(letter, later, s.Topics.Requests).Await(t, correlatedWith("early"))
	})

	t.Run("an undeliverable result goes to its client's topic", func(t *testing.T) {
		doomed := s.Kafka.NewTopic(t)
		id := awaitingAnswers(t, s, doomed, "", "orphan")
		s.Kafka.Admin(t, func(_ sarama.Client, admin sarama.ClusterAdmin) { require.NoError(t, admin.DeleteTopic(doomed.Name)) })
		s.Kafka.Admin(t, func(_ sarama.Client, admin sarama.ClusterAdmin) {
			stack.Await(t, "the topic to be gone", func() bool {
				found, err := admin.DescribeTopics([]string{doomed.Name})
				return err == nil && found[0].Err == sarama.ErrUnknownTopicOrPartition
			})
		})
		s.Kafka.Publish(t, pluginAnswer(s, id, success("orphan", `{"a":1}`)))
		assert.Equal(t, stack.Counts{Total: 1, Succeeded: 1, Undeliverable: 1}, s.AwaitEnd(t, id).Counts)
		letter := newest(2)
		assert.Equal(t, []string{"undeliverable", doomed.Name}, []string{letter.Reason, letter.Destination})
		assertRefused(t, replay(letter), 409, "not on the broker")
		results := recreate(letter, doomed.Name, doomed.Name).Batch(t, id).Complete()
		assert.Equal(t, []string{`op orphan 0 {"a":1}`}, summaries(results))
		assert.Empty(t, results[0].Record.Header("ncmp-reason"))
	})

	t.Run("pages hold each letter once", func(t *testing.T) {
		var want, got []string
		for i := range 9 {
			want = append(want, fmt.Sprint("\xff", i))
			s.Kafka.Publish(t, kafka.Record{Topic: s.Topics.Requests, Key: []byte(want[i]), Value: []byte(want[i])})
		}
		newest(11)
		for _, letter := range list()[:9] {
			s.Do(t, get, "/ncmp/v1/dead-letters/"+letter.ID, nil).Expect(200).Into(&letter)
			got = append(got, string(letter.ValueBase64))
		}
		assert.Equal(t, want, slices.Sorted(slices.Values(got)))
	})

	t.Run("a letter cannot name just any topic", func(t *testing.T) {
		for i, header := range []string{"ncmp-destination", "ncmp-origin-topic"} {
			s.Kafka.Publish(t, kafka.Record{Topic: s.Topics.DeadLetters, Headers: []kafka.Header{{Key: "ncmp-reason", Value: "x"}, {Key: header, Value: s.Topics.PluginSubscriptions}}})
			assertRefused(t, replay(newest(12+i)), 409, "cannot be replayed")
		}
		for _, id := range []string{"0-999", "77-0", "x", "0--1"} {
			assertRefused(t, replay(deadLetter{ID: id}), 404, "Dead letter not found")
		}
	})
}
