package e2e

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

const lifecycleType = "org.onap.ncmp.cmhandle-lcm-event."

func lifecycleOf(id, kind string) func(kafka.Record) bool {
	return func(r kafka.Record) bool {
		return string(r.Key) == id && bytes.Contains(r.Value, []byte(lifecycleType+kind))
	}
}

type lifecycleEvent struct {
	EventID, EventType string
	Event              json.RawMessage
	record             kafka.Record
}

// lifecycles gives each handle's events in order, each once.
func lifecycles(t *testing.T, topic *stack.Topic) map[string][]lifecycleEvent {
	histories, seen := map[string][]lifecycleEvent{}, map[string][]byte{}
	for _, record := range topic.Records() {
		e := lifecycleEvent{record: record}
		require.NoError(t, json.Unmarshal(record.Value, &e))
		if first, repeated := seen[e.EventID]; repeated {
			require.Equal(t, first, record.Value)
			continue
		}
		seen[e.EventID], histories[string(record.Key)] = record.Value, append(histories[string(record.Key)], e)
	}
	return histories
}

// aWholeLife takes a handle through every kind of change, and returns its events.
func aWholeLife(t *testing.T, s *stack.Stack) []lifecycleEvent {
	const id = "é😀"
	s.Register(t, object{"dmiPlugin": "grpc://" + s.Stub.GRPC, "createdCmHandles": []object{{
		"cmHandle": id, "alternateId": "/ME=1", "moduleSetTag": "v1", "dataProducerIdentifier": "p",
		"publicCmHandleProperties": object{"site": "Cork"}, "cmHandleProperties": object{"password": "secret"},
	}}}).Expect(200)
	s.AwaitState(t, "READY", id)
	s.Register(t, object{"updatedCmHandles": []object{{"cmHandle": id, "publicCmHandleProperties": object{"site": "Oslo"}}}}).Expect(200)
	s.Register(t, object{"updatedCmHandles": []object{{"cmHandle": id, "dataProducerIdentifier": "q"}}}).Expect(200)
	s.Register(t, upgradeOf("stub", id)).Expect(200)
	s.Do(t, put, "/ncmp/v1/ch/"+id+"/data-sync?dataSyncEnabled=true", nil).Expect(200)
	s.Register(t, object{"removedCmHandles": []string{id}}).Expect(200)
	topic := s.Kafka.Follow(t, s.Topics.Lifecycle)
	topic.Await(t, lifecycleOf(id, "delete"))
	return lifecycles(t, topic)[id]
}

func TestLifecycleEvents(t *testing.T) {
	change := func(from, to string) string { return `,"oldValues":{` + from + `},"newValues":{` + to + `}` }
	states := func(from, to string) string { return change(`"cmHandleState":"`+from+`"`, `"cmHandleState":"`+to+`"`) }
	const advised, ready = `"cmHandleState":"ADVISED"`, `"cmHandleState":"READY","dataSyncEnabled":false`
	const asCreated, updated, upgraded = `,"moduleSetTag":"v1","dataProducerIdentifier":"p"`, `,"moduleSetTag":"v1","dataProducerIdentifier":"q"`, `,"moduleSetTag":"stub","dataProducerIdentifier":"q"`
	for version, expected := range map[string][]string{
		"v1": {
			asCreated + `,"newValues":{` + advised + `,"cmHandleProperties":[{"site":"Cork"}]}`,
			asCreated + change(advised, ready),
			updated + change("", ""),
			updated + states("READY", "LOCKED"),
			updated + states("LOCKED", "ADVISED"),
			upgraded + change(advised, ready),
			upgraded + states("READY", "DELETING"),
			upgraded,
		},
		"v2": {
			`,"newValues":{` + advised + asCreated + `,"alternateId":"/ME=1","dataSyncEnabled":null,"cmHandleProperties":{"site":"Cork"}}`,
			change(advised+`,"dataSyncEnabled":null`, ready),
			change(`"dataProducerIdentifier":"p"`, `"dataProducerIdentifier":"q"`),
			states("READY", "LOCKED"),
			states("LOCKED", "ADVISED"),
			change(advised+`,"dataSyncEnabled":null,"moduleSetTag":"v1"`, ready+`,"moduleSetTag":"stub"`),
			states("READY", "DELETING"),
			"",
		},
	} {
		t.Run(version, func(t *testing.T) {
			life := aWholeLife(t, start(t, "NCMP_LIFECYCLE_EVENT_VERSION="+version))
			require.Len(t, life, len(expected))
			for i, e := range life {
				assert.JSONEq(t, `{"cmHandleId":"é😀","alternateId":"/ME=1"`+expected[i]+`}`, string(e.Event), "event %d", i)
				assert.Equal(t, lifecycleType+strings.Fields("create update update update update update update delete")[i], e.EventType)
			}

			record := life[0].record
			var envelope object
			require.NoError(t, json.Unmarshal(record.Value, &envelope))
			assert.Regexp(t, `^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}\+0000$`, envelope["eventTime"])
			assert.Equal(t, "org.onap.cps.ncmp.events.lcm.LcmEvent"+strings.ToUpper(version), record.Header("__TypeId__"))
			assert.Equal(t, "\xac\xed\x00\x05t\x00\x08\xc3\xa9\xed\xa0\xbd\xed\xb8\x80", record.Header("eventCorrelationId"))
			for name, value := range map[string]any{
				"eventId": life[0].EventID, "eventTime": envelope["eventTime"], "eventType": life[0].EventType, "eventSource": "org.onap.ncmp",
				"eventSchema": "org.onap.ncmp:cmhandle-lcm-event" + strings.TrimSuffix("."+version, ".v1"), "eventSchemaVersion": "1.0",
			} {
				assert.Equal(t, value, envelope[name])
				assert.Equal(t, "\xac\xed\x00\x05t\x00"+string(rune(len(value.(string))))+value.(string), record.Header(name))
			}

			t.Run("ONAP's schema", func(t *testing.T) {
				schema, base := stack.UpstreamSchema(t, "master/lcm/lcm-event-"+version+".json"), stack.UpstreamSchema(t, "master/lcm/lcm-event-base.json")
				stack.At(base, "properties")["event"] = object{}
				// The schemas give these a Java type, and a JSON type that contradicts it.
				if version == "v1" {
					stack.At(schema, "$defs", "Values", "properties")["cmHandleProperties"] = object{"type": "array"}
				} else {
					delete(stack.At(schema, "$defs", "PayloadV2", "properties", "oldValues"), "additionalProperties")
					delete(stack.At(schema, "$defs", "PayloadV2", "properties", "newValues"), "additionalProperties")
				}
				for _, e := range life {
					stack.RequireValid(t, base, e.record.Value)
					stack.RequireValid(t, schema, e.record.Value)
				}
			})
		})
	}
}

func TestLifecycleEventsOutliveAnOutageAndACrash(t *testing.T) {
	t.Parallel()
	s := stack.Start(t, stack.Options{OwnBroker: true})
	stub, ids := "grpc://"+s.Stub.GRPC, stack.IDs("o", 400)
	topic := s.Kafka.Follow(t, s.Topics.Lifecycle)
	topic.Await(t, lifecycleOf("device-10", "update"))

	s.Broker.Kill()
	s.CreateReady(t, stub, ids...)
	s.Register(t, object{"removedCmHandles": ids}).Expect(200)
	stack.Await(t, "the delay to show", func() bool { return s.Gateways.Metric(`ncmp_inventory_outbox_delay_seconds{stream="lifecycle"}`) > 0 })
	s.Gateways.Kill()
	s.Gateways.Start() // and are ready without a broker
	s.CreateReady(t, stub, ids...)
	// Each NUL takes six bytes of JSON, so this event fits no topic of the default size.
	s.Register(t, object{"dmiPlugin": stub, "createdCmHandles": []object{
		{"cmHandle": "huge", "moduleSetTag": "stub", "publicCmHandleProperties": object{"a": strings.Repeat("\x00", 200_000)}},
	}}).Expect(200)
	s.Broker.Start()

	topic = s.Kafka.Follow(t, s.Topics.Lifecycle)
	topic.Await(t, lifecycleOf("huge", "update"))
	letter := s.Kafka.Follow(t, s.Topics.DeadLetters).Await(t, lifecycleOf("huge", "create"))
	assert.Equal(t, string(kafka.Undeliverable), letter.Header(kafka.HeaderReason))
	s.Register(t, object{"removedCmHandles": ids}).Expect(200)
	var histories map[string][]lifecycleEvent
	stack.Await(t, "every event", func() bool {
		if len(topic.Records()) < 8*len(ids) {
			return false
		}
		histories = lifecycles(t, topic)
		return !slices.ContainsFunc(ids, func(id string) bool { return len(histories[id]) < 8 })
	})
	for _, id := range ids {
		var kinds string
		for _, e := range histories[id] {
			kinds += strings.TrimPrefix(e.EventType, lifecycleType) + " "
			if bytes.Contains(e.Event, []byte("DELETING")) {
				kinds += "(DELETING) "
			}
		}
		require.Equal(t, strings.Repeat("create update update (DELETING) delete ", 2), kinds, id)
	}
}

func TestTheGatewayNamesItsMissingTopic(t *testing.T) {
	t.Parallel()
	s := stack.New(t, stack.Options{})
	missing := s.Topics.Lifecycle + "-missing"
	gateway := s.NewService("ncmp-gateway", "NCMP_TOPIC_LIFECYCLE="+missing).Start()
	awaitUnready(t, gateway, missing)
	stack.Await(t, "a registration", func() bool {
		return gateway.Do(t, post, "/ncmpInventory/v1/ch", object{"createdCmHandles": []object{{"cmHandle": "early"}}}).Status == 200
	})
	output, err := stack.Command("ncmpctl", gateway.Env, "topics", "ensure").CombinedOutput()
	require.NoError(t, err, "%s", output)
	gateway.AwaitReady()
	s.Kafka.Follow(t, missing).Await(t, lifecycleOf("early", "create"))
}
