package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/test/stack"
)

func readAsync(t *testing.T, s *stack.Stack, topic *stack.Topic, reference, resource, query string, headers ...string) stack.Single {
	t.Helper()
	return topic.AwaitSingle(t, s.Do(t, get, stack.DataPath(reference, resource)+"&topic="+topic.Name+query, nil, headers...).RequestID())
}

func TestAsyncRead(t *testing.T) {
	s := start(t)
	topic := s.Kafka.NewTopic(t)

	overBothProtocols(t, func(t *testing.T, device string) {
		const counters = `{"counters":{"z":18446744073709551615,"a":9007199254740993,"e":1.10E+3}}`
		s.Do(t, post, stack.DataPath(device, "/"), counters).Expect(201)
		result := readAsync(t, s, topic, device, "counters", "")
		assert.Equal(t, counters, string(result.Data))

		var event object
		require.NoError(t, json.Unmarshal(result.Record.Value, &event))
		inner := stack.At(event, "forwardedEvent")
		assert.NotEqual(t, event["eventId"], inner["eventId"])
		for _, part := range []object{event, inner} {
			assert.Regexp(t, `^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}\+0000$`, part["eventTime"])
			assert.Len(t, part["eventId"], 36)
			delete(part, "eventTime")
			delete(part, "eventId")
		}
		delete(inner, "response-data")
		const class = "org.onap.cps.ncmp.event.model.DmiAsyncRequestResponseEvent"
		head := `"eventCorrelationId":"` + string(result.Record.Key) + `","eventTarget":"` + topic.Name + `",
			"eventType":"` + class + `","eventSchema":"urn:cps:` + class + `","eventSchemaVersion":"v1"`
		rest, err := json.Marshal(event)
		require.NoError(t, err)
		assert.JSONEq(t, `{`+head+`,"forwardedEvent":{`+head+`,"eventSource":"org.onap.cps.ncmp.dmi",
			"response-data-schema":"urn:cps:`+class+`:v1","response-status":"OK","response-code":"200"}}`, string(rest))
		assert.Equal(t, "org.onap.cps.ncmp.event.model.NcmpAsyncRequestResponseEvent", result.Record.Header("__TypeId__"))

		assert.Equal(t, `{"counters":{"z":18446744073709551615,"e":1.10E+3}}`, string(readAsync(t, s, topic, device, "counters", "&options=(fields=z;e)").Data))
		assert.JSONEq(t, `{"value":"<data><name>`+device+`</name></data>","contentType":"application/yang-data+xml"}`,
			string(readAsync(t, s, topic, device, "radio:node/name", "", "Accept", "application/xml").Data))
		missing := readAsync(t, s, topic, device, "nothing", "")
		assert.Equal(t, []string{"404", "Not Found", `{"errorDetails":"nothing does not exist"}`}, []string{missing.Code, missing.Status, string(missing.Data)})

		root := s.Do(t, get, "/ncmp/v1/data/ch/"+device+"/ds/"+stack.Operational+"?topic="+topic.Name, nil).RequestID()
		assert.Contains(t, string(topic.AwaitSingle(t, root).Data), "ietf-netconf-monitoring:netconf-state")

		s.Stub.Behave(t, device, object{"noAsync": true})
		assert.Equal(t, counters, string(readAsync(t, s, topic, device, "counters", "").Data))
	})

	t.Run("an answer that is not an object is wrapped", func(t *testing.T) {
		plugin := stack.NewPlugin(t, func(w http.ResponseWriter, r *http.Request, _ stack.Call) {
			if r.URL.Query().Has("topic") {
				w.WriteHeader(http.StatusNotImplemented)
				return
			}
			w.Header().Set("Content-Type", r.Header.Get("Accept"))
			_, _ = io.WriteString(w, strings.TrimPrefix(r.URL.Query().Get("resourceIdentifier"), "/"))
		})
		s.CreateReady(t, plugin.URL, "echo")
		for answer, want := range map[string]string{`[1,2]`: `{"value":[1,2]}`, `"up"`: `{"value":"up"}`, ``: `{"value":null}`} {
			assert.Equal(t, want, string(readAsync(t, s, topic, "echo", answer, "").Data))
		}
		assert.Equal(t, `{"value":"{up}","contentType":"text/plain"}`, string(readAsync(t, s, topic, "echo", "{up}", "", "Accept", "text/plain").Data))
	})
}

func TestAsyncReadIsAnsweredWhenItsPluginFails(t *testing.T) {
	s := start(t, "NCMP_PLUGIN_TIMEOUT=8s")
	topic := s.Kafka.NewTopic(t)
	s.Stub.Behave(t, "", object{"silent": true})
	const timedOut = `{"errorDetails":"dmi plugin service is not responding","statusCode":"102"}`
	const unreachable = `{"errorDetails":"the dmi plugin cannot be reached","statusCode":"102"}`
	cases := map[string]struct{ plugin, code, data string }{
		"dead-rest":   {deadPlugin("http"), "503", unreachable},
		"dead-grpc":   {deadPlugin("grpc"), "503", unreachable},
		"no-plugin":   {"", "503", unreachable},
		"silent-rest": {"http://" + s.Stub.HTTP, "504", timedOut},
		"silent-grpc": {"grpc://" + s.Stub.GRPC, "504", timedOut},
		"hanging":     {stack.NewPlugin(t, stack.Hanging).URL, "504", timedOut},
		"refusing": {
			stack.NewPlugin(t, stack.Replying(403, "not yours")).URL, "403",
			`{"errorDetails":"the dmi plugin answered 403 Forbidden: not yours","statusCode":"103"}`,
		},
		"garbled": {
			stack.NewPlugin(t, stack.Replying(200, "{")).URL, "502",
			`{"errorDetails":"the dmi plugin's answer cannot be used: it is not valid JSON in UTF-8","statusCode":"103"}`,
		},
	}
	requests := map[string]string{}
	for id, c := range cases {
		s.CreateReady(t, c.plugin, id)
		requests[id] = s.Do(t, get, stack.DataPath(id, "radio:node")+"&topic="+topic.Name, nil).RequestID()
	}
	for id, c := range cases {
		result := topic.AwaitSingle(t, requests[id])
		assert.Equal(t, []string{c.code, c.data, "org.onap.ncmp"}, []string{result.Code, string(result.Data), result.Source}, id)
	}
	s.Kafka.AwaitCommitted(t, "results", s.Topics.Results)
	assert.Len(t, topic.All(t), len(cases))
}

func TestPlainCallsCanBeForced(t *testing.T) {
	s := start(t, "NCMP_PLAIN_CALLS=all")
	topic, plugin := s.Kafka.NewTopic(t), stack.NewPlugin(t, stack.Replying(200, `{"a":1}`))
	s.CreateReady(t, plugin.URL, "n1")
	assert.Equal(t, `{"a":1}`, string(readAsync(t, s, topic, "n1", "a", "").Data))
	assert.Equal(t, `{"a":1}`, topic.Batch(t, s.Batch(t, topic, "", stack.Read("op", "a", "n1")).RequestID()).Complete()[0].Data)
	require.Len(t, plugin.Calls(), 2)
	for _, call := range plugin.Calls() {
		assert.Equal(t, "/dmi/v1/ch/n1/data/ds/ncmp-datastore%3Apassthrough-running?resourceIdentifier=a", call.URI)
	}
}
