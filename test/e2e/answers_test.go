package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/IBM/sarama"
	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

// pluginAnswer is a batch event as a Java plugin writes it.
func pluginAnswer(s *stack.Stack, requestID string, responses ...string) kafka.Record {
	return kafka.Record{
		Topic: s.Topics.Results, Key: []byte(requestID),
		Value: []byte(`{"data":{"responses":[` + strings.Join(responses, ",") + `]}}`),
		Headers: []kafka.Header{
			{Key: "ce_specversion", Value: "1.0"}, {Key: "ce_id", Value: uuid.NewString()}, {Key: "ce_source", Value: "DMI"},
			{Key: "ce_type", Value: "org.onap.cps.ncmp.events.async1_0_0.DataOperationEvent"},
			{Key: "ce_correlationid", Value: requestID}, {Key: "ce_destination", Value: s.Topics.Results},
		},
	}
}

func success(id, result string) string {
	return fmt.Sprintf(`{"operationId":"op","ids":[%q],"statusCode":"0","statusMessage":"OK","result":%s}`, id, result)
}

// awaitingAnswers sends a batch to a plugin that only accepts it, so that the test can answer in its place.
func awaitingAnswers(t *testing.T, s *stack.Stack, topic *stack.Topic, query string, ids ...string) (requestID string) {
	plugin := stack.NewPlugin(t, stack.Replying(202, ""))
	s.CreateReady(t, plugin.URL, ids...)
	requestID = s.Batch(t, topic, query, stack.Read("op", "a", ids...)).RequestID()
	plugin.AwaitCalls(t, 1)
	return requestID
}

func TestAnswersOnKafka(t *testing.T) {
	s := start(t)
	topic, deadLetters := s.Kafka.NewTopic(t), s.Kafka.Follow(t, s.Topics.DeadLetters)
	const dropped = `ncmp_results_total{fate="dropped"}`

	t.Run("the first answer wins, and goes where the request said", func(t *testing.T) {
		id := awaitingAnswers(t, s, topic, "", "a", "b")
		s.Kafka.Publish(t, pluginAnswer(s, id, success("a", `{"n":1}`)), pluginAnswer(s, id, success("a", `{"n":2}`), success("b", `"text"`)))
		assert.Equal(t, []string{`op a 0 {"n":1}`, `op b 0 "text"`}, summaries(topic.Batch(t, id).Final(s)))
		assert.Equal(t, 1.0, s.Forwarders.Metric(dropped))
	})

	t.Run("a late answer is dropped", func(t *testing.T) {
		id := awaitingAnswers(t, s, topic, "&timeout=8s", "late")
		results := topic.Batch(t, id)
		results.Complete()
		s.Kafka.Publish(t, pluginAnswer(s, id, success("late", "{}")))
		assert.Equal(t, []string{"op late 102"}, summaries(results.Final(s)))
		assert.Equal(t, 2.0, s.Forwarders.Metric(dropped))
	})

	t.Run("the early spelling is understood", func(t *testing.T) {
		plugin := stack.NewPlugin(t, stack.Replying(204, ""))
		s.CreateReady(t, plugin.URL, "early")
		id := s.Do(t, get, stack.DataPath("early", "a")+"&topic="+topic.Name, nil).RequestID()
		plugin.AwaitCalls(t, 1)
		s.Kafka.Publish(t, kafka.Record{Topic: s.Topics.Results, Value: []byte(`{"eventId":"1","eventCorrelationId":"` + id + `","eventTarget":"elsewhere",
			"event":{"response-status":"200","response-code":"SUCCESS","response-data":{"payload":{"a":1}}}}`)})
		result := topic.AwaitSingle(t, id)
		assert.Equal(t, []string{"200", "SUCCESS", `{"payload":{"a":1}}`}, []string{result.Code, result.Status, string(result.Data)})
	})

	t.Run("what cannot be used becomes a dead letter, and blocks nothing", func(t *testing.T) {
		id := awaitingAnswers(t, s, topic, "", "c")
		rubbish := func(value string) kafka.Record {
			return kafka.Record{Topic: s.Topics.Results, Key: []byte(id), Value: []byte(value)}
		}
		reasons := map[string]string{}
		for reason, records := range map[string][]kafka.Record{
			"unreadable": {rubbish("\xff"), rubbish(`{"eventCorrelationId":"` + id + `"}`), pluginAnswer(s, id, `{"ids":["c"]}`)},
			"unmatched":  {pluginAnswer(s, uuid.NewString(), success("c", "1")), pluginAnswer(s, "\x00", success("c", "2")), pluginAnswer(s, id, success("stranger", "3"))},
		} {
			for _, record := range records {
				reasons[string(record.Value)] = reason
			}
			s.Kafka.Publish(t, records...)
		}
		s.Kafka.Publish(t, pluginAnswer(s, id, success("c", "{}")))
		assert.Equal(t, []string{"op c 0 {}"}, summaries(topic.Batch(t, id).Final(s)))

		letters, originals := deadLetters.All(t), s.Kafka.Follow(t, s.Topics.Results)
		require.Len(t, letters, len(reasons))
		for _, letter := range letters {
			assert.Equal(t, reasons[string(letter.Value)], letter.Header("ncmp-reason"))
			assert.NotEmpty(t, letter.Header("ncmp-details"))
			assert.Equal(t, s.Topics.Results, letter.Header("ncmp-origin-topic"))
			assert.Equal(t, letter.Value, originals.Await(t, func(r kafka.Record) bool {
				return fmt.Sprint(r.Partition) == letter.Header("ncmp-origin-partition") && strconv.FormatInt(r.Offset, 10) == letter.Header("ncmp-origin-offset")
			}).Value)
		}
	})

	t.Run("a result that is too large spares its neighbours", func(t *testing.T) {
		small := s.Kafka.NewTopicLike(t, kafka.TopicSpec{MaxRecordBytes: 4000})
		text := func(size int) string { return `{"a":"` + strings.Repeat("x", size) + `"}` }
		id := awaitingAnswers(t, s, small, "", "d", "e", "f")
		s.Kafka.Publish(t, pluginAnswer(s, id, success("d", text(2500)), success("e", text(5000)), success("f", text(2500))))
		assert.Equal(t, map[string]string{"d": "0", "e": "112", "f": "0"}, stack.Codes(t, small.Batch(t, id).Final(s)))

		s.Do(t, post, stack.DataPath("device-1", "/"), text(5000)).Expect(201)
		single := readAsync(t, s, small, "device-1", "a", "")
		assert.Equal(t, "413", single.Code)
		assert.Equal(t, text(5000), fetchLink(t, s, string(single.Data)))

		assert.Len(t, runBatch(t, s, small, stack.Read("op", "/", stack.IDs("ghost", 2000)...)), 2000, "a long list of ids is split")
	})

	t.Run("a result for a deleted topic waits in the dead letters", func(t *testing.T) {
		doomed := s.Kafka.NewTopic(t)
		id := awaitingAnswers(t, s, doomed, "", "g")
		s.Kafka.Admin(t, func(_ sarama.Client, admin sarama.ClusterAdmin) { require.NoError(t, admin.DeleteTopic(doomed.Name)) })
		stack.Await(t, "the topic to be gone", func() bool { return s.Batch(t, doomed, "").Status == 400 })
		s.Kafka.Publish(t, pluginAnswer(s, id, success("g", `{"kept":true}`)))

		letter := deadLetters.Await(t, func(r kafka.Record) bool { return r.Header("ce_correlationid") == id })
		assert.Equal(t, []string{"undeliverable", doomed.Name}, []string{letter.Header("ncmp-reason"), letter.Header("ncmp-destination")})
		assert.Contains(t, string(letter.Value), `"result":{"kept":true}`)
		assert.Equal(t, "200", readAsync(t, s, topic, "device-2", "radio:node", "").Code)
	})
}

func TestEventsMatchUpstreamSchemas(t *testing.T) {
	const dir = "master/ncmp/async-m2m/"
	fromPlugin := stack.UpstreamSchema(t, dir+"dmi-async-request-response-event-schema-v1.json")
	toClient := stack.UpstreamSchema(t, dir+"ncmp-async-request-response-event-schema-v1.json")
	batch := stack.UpstreamSchema(t, dir+"data-operation-event-schema-1.0.0.json")
	// Two faults of the schemas: a list of required fields among the properties, and a result that may have no members.
	delete(stack.At(toClient, "definitions", "Forwarded-Event", "properties"), "required")
	delete(stack.At(toClient, "definitions", "Event", "properties"), "required")
	delete(stack.At(batch, "definitions", "DataOperationEvent", "properties", "data", "properties", "responses", "items", "properties", "result"), "additionalProperties")
	delete(stack.At(fromPlugin, "definitions", "Event-Content", "properties"), "required")

	s := start(t)
	topic := s.Kafka.NewTopic(t)
	s.CreateReady(t, deadPlugin("http"), "dead")
	for _, device := range []string{"device-1", "device-2", "dead"} {
		stack.RequireValid(t, toClient, readAsync(t, s, topic, device, "radio:node", "").Record.Value)
	}
	for _, result := range runBatch(t, s, topic, stack.Read("op", "radio:node", "device-1", "device-2", "dead", "ghost")) {
		stack.RequireValid(t, batch, result.Record.Value)
	}
	answers := s.Kafka.Follow(t, s.Topics.Results).All(t)
	require.GreaterOrEqual(t, len(answers), 7)
	for _, record := range answers {
		if record.Header("ce_type") == "" {
			stack.RequireValid(t, fromPlugin, record.Value)
		} else if record.Value != nil {
			stack.RequireValid(t, batch, record.Value)
		}
	}
}
