package e2e

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

// TestTheAsyncAPIFile makes each message of each channel happen, and holds all records against the file.
func TestTheAsyncAPIFile(t *testing.T) {
	t.Parallel()
	api := stack.LoadAsyncAPI(t)
	s := stack.Start(t, stack.Options{Coordinators: true, ConfigManagers: true, Env: []string{"NCMP_GRAPH_STREAM=true", "NCMP_GRAPH_HOLD=0s", "NCMP_PLUGIN_TIMEOUT=3s"}})
	client := s.Kafka.NewTopic(t)
	topics := map[string]*stack.Topic{"clientTopic": client}
	for field, name := range reflect.ValueOf(s.Topics).Fields() {
		if address := field.Tag.Get("default"); address != "" {
			channel := strings.ToLower(field.Name[:1]) + field.Name[1:]
			require.Equal(t, address, stack.At(api.Object, "channels", channel)["address"])
			topics[channel] = s.Kafka.Follow(t, name.String())
		}
	}
	require.ElementsMatch(t, slices.Collect(maps.Keys(topics)), slices.Collect(maps.Keys(stack.At(api.Object, "channels"))))

	for channel, topic := range topics {
		for message := range stack.At(api.Object, "channels", channel, "messages") {
			examples, _ := stack.At(api.Object, "components", "messages", message)["examples"].([]any)
			for _, example := range examples {
				s.Kafka.Publish(t, exampleRecord(t, example.(object), topic.Name, client.Name))
			}
		}
	}
	s.Kafka.Publish(t, requestMessage(s, "refused", client.Name, object{"operations": []object{stack.Write("update", "", "", "device-1")}}))
	s.Kafka.Publish(t, kafka.Record{Topic: s.Topics.Heartbeats, Value: []byte(`{"data":{"trustLevel":"NONE"}}`), Headers: []kafka.Header{{Key: "ce_id", Value: "ghost"}}})
	s.Do(t, post, stack.Rollouts+"/plan", setPowerOn(1, "device-1")).Expect(201)
	s.Do(t, put, stack.Configurations+"/baselines/nameless", object{"targetQuery": object{}, "rules": []object{{"resource": "radio:node/name", "mustNotExist": true}}}).Expect(201)
	s.Stub.Behave(t, "device-5", object{"silent": true})
	for _, read := range [][2]string{{"device-1", "radio:node"}, {"device-2", "absent"}, {"device-5", "/"}} {
		client.AwaitSingle(t, s.Do(t, get, stack.DataPath(read[0], read[1])+"&topic="+client.Name, nil).RequestID())
	}
	topics["subscriptionOutcomes"].Nth(t, "cells", 2)
	topics["subscriptionOutcomes"].Nth(t, "job", 1)
	stack.Await(t, "a write within the short timeout", func() bool {
		return s.Do(t, patch, stack.DataPath("device-1", "radio:node/cell=1"), `{"cell":[{"id":1,"power-dbm":1}]}`).Status == 200
	})
	s.Do(t, del, stack.SubscriptionPath("job"), nil).Expect(202)
	topics["subscriptionOutcomes"].Nth(t, "job", 2)
	topics["graphOut"].First(t, 2)

	s.Register(t, object{"removedCmHandles": []string{"device-10"}}).Expect(200)
	topics["lifecycle"].Await(t, func(r kafka.Record) bool { return strings.Contains(string(r.Value), "lcm-event.delete") })
	s.Gateways.Stop()
	for _, gateway := range s.Gateways {
		gateway.Env = append(gateway.Env, "NCMP_LIFECYCLE_EVENT_VERSION=v2")
	}
	s.Gateways.Start()
	s.CreateReady(t, "grpc://"+s.Stub.GRPC, "second")
	topics["lifecycle"].Await(t, func(r kafka.Record) bool {
		return string(r.Key) == "second" && strings.Contains(string(r.Value), "READY")
	})

	for channel, topic := range topics {
		unseen, next := maps.Clone(stack.At(api.Object, "channels", channel, "messages")), 0
		stack.Await(t, "each message of "+channel, func() bool {
			for _, record := range topic.Records()[next:] {
				message, err := api.Match(channel, record)
				require.NoError(t, err)
				delete(unseen, message)
				next++
			}
			return len(unseen) == 0
		})
	}

	altered := topics["trust"].Records()[0]
	for _, edit := range [][2]string{{`"NONE"`, `"SOME"`}, {`{"data"`, `{"more":1,"data"`}} {
		altered.Value = []byte(strings.Replace(string(topics["trust"].Records()[0].Value), edit[0], edit[1], 1))
		_, err := api.Match("trust", altered)
		assert.Error(t, err, "%s", altered.Value)
	}
}

func exampleRecord(t *testing.T, example object, topic, clientTopic string) kafka.Record {
	value, err := json.Marshal(example["payload"])
	require.NoError(t, err)
	record := kafka.Record{Topic: topic, Value: value}
	headers, _ := example["headers"].(object)
	for name, text := range headers {
		record.Headers = append(record.Headers, kafka.Header{Key: name, Value: strings.ReplaceAll(text.(string), "cps-broadcast", clientTopic)})
	}
	return record
}
