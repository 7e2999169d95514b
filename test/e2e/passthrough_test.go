package e2e

import (
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/test/stack"
)

func TestReadReturnsWhatWasWritten(t *testing.T) {
	s := start(t)
	overBothProtocols(t, func(t *testing.T, device string) {
		store, category := stack.DataPath(device, "stores:bookstore"), stack.DataPath(device, "stores:bookstore/categories=a%2Fb")
		read := func() string { return s.Do(t, get, category, nil).Expect(200).Body }

		assert.Empty(t, s.Do(t, post, store, `{"categories": [{"code": "a/b", "z": 18446744073709551615, "a": -9223372036854775807}]}`).Expect(201).Body)
		assert.Equal(t, `{"stores:categories":[{"code":"a/b","z":18446744073709551615,"a":-9223372036854775807}]}`, read())

		assert.Empty(t, s.Do(t, put, category, `{"categories":[{"code":"a/b","name":"Été"}]}`, "Content-Type", "application/yang-data+json").Expect(200).Body)
		patched := s.Do(t, patch, category, `{"ietf-yang-patch:yang-patch":{"edit":[{"operation":"merge","target":"/shelf","value":{"shelf":4}}]}}`,
			"Content-Type", "application/yang.patch+json")
		assert.JSONEq(t, `{"headers":{},"statusCode":"OK","statusCodeValue":200}`, patched.Expect(200).Body)
		assert.Equal(t, `{"stores:categories":[{"code":"a/b","name":"Été","shelf":4}]}`, read())
		s.Do(t, get, stack.DataPath("device-3", "stores:bookstore/categories=a%2Fb"), nil).Expect(502)

		s.Do(t, del, category, nil).Expect(204)
		assertRefused(t, s.Do(t, get, category, nil), 502, `"http-code":404`)

		assert.Equal(t, `{"radio:node":{"name":"`+device+`","cell":[{"id":1},{"id":2}]}}`,
			s.Do(t, get, stack.DataPath(device, "radio:node")+"&options=(fields=name;cell/id)", nil).Expect(200).Body)
		state := "/ncmp/v1/ch/" + device + "/data/ds/" + stack.Operational + "?resourceIdentifier=ietf-netconf-monitoring:netconf-state/schemas"
		assert.Contains(t, s.Do(t, get, state, nil).Expect(200).Body, `"identifier":"stores"`)
		assert.JSONEq(t, `{"stores:bookstore":{},"radio:node":{}}`,
			s.Do(t, get, "/ncmp/v1/data/ch/"+device+"/ds/"+stack.Running+"?options=(depth=2)", nil).Expect(200).Body)

		xml := s.Do(t, get, stack.DataPath(device, "radio:node/name"), nil, "Accept", "application/yang-data+xml").Expect(200)
		assert.Equal(t, "application/yang-data+xml", xml.Header.Get("Content-Type"))
		assert.Contains(t, xml.Header.Get("Content-Security-Policy"), "sandbox")
		assert.Equal(t, "<data><name>"+device+"</name></data>", xml.Body)
	})

	t.Run("alternate ids are decoded exactly once", func(t *testing.T) {
		topic := s.Kafka.NewTopic(t)
		for id, written := range map[string][2]string{
			"slash":   {"/SN=1/ME=a", "%2FSN%3D1%2FME=a"},
			"slashes": {"a//b", "a%2F%2Fb"},
			"percent": {"100%", "100%25"},
			"plain":   {"x/y", "x%2Fy"},
			"escaped": {"x%2Fy", "x%252Fy"},
			"plus":    {"a+b", "a+b"},
			"space":   {"a b", "a%20b"},
			"letters": {"Nœud-東京", "N%C5%93ud-%E6%9D%B1%E4%BA%AC"},
			"mixed":   {"é/%2F+", "%c3%a9%2f%252F%2B"},
		} {
			s.Register(t, object{"dmiPlugin": "http://" + s.Stub.HTTP, "createdCmHandles": []object{{"cmHandle": id, "alternateId": written[0], "moduleSetTag": "stub"}}}).Expect(200)
			s.AwaitState(t, "READY", id)
			path, want := "/ncmp/v1/ch/"+written[1]+"/data/ds/"+stack.Running+"?resourceIdentifier=radio:node/name", `{"radio:name":"`+id+`"}`
			assert.Equal(t, want, s.Do(t, get, path, nil).Expect(200).Body)
			assert.Equal(t, want, string(topic.AwaitSingle(t, s.Do(t, get, path+"&topic="+topic.Name, nil).RequestID()).Data))
			assert.Contains(t, s.Do(t, get, "/ncmp/v1/ch/"+written[1], nil).Expect(200).Body, `"cmHandle":"`+id+`"`)
		}
	})
}

func TestCallsToARESTPlugin(t *testing.T) {
	s := start(t, "NCMP_PLUGIN_USERNAME=ncmp", "NCMP_PLUGIN_PASSWORD=secret")
	plugin := stack.NewPlugin(t, stack.Replying(200, `{"b":1,"a":9007199254740993}`))
	s.Register(t, object{"dmiPlugin": deadPlugin("http"), "dmiDataPlugin": plugin.URL, "createdCmHandles": []object{
		{"cmHandle": "n1", "alternateId": "one", "moduleSetTag": "stub", "cmHandleProperties": object{"port": 830}},
	}}).Expect(200)
	s.AwaitState(t, "READY", "n1")
	const base = "/dmi/v1/ch/n1/data/ds/ncmp-datastore%3Apassthrough-running?resourceIdentifier="

	read := s.Do(t, get, "/ncmp/v1/ch/one/data/ds/"+stack.Running+"?resourceIdentifier=a/b=c,d%20e&options=(fields=a;b)", nil,
		"Accept", "application/yang-data+json", "Authorization", "Basic dGhlaXJz")
	assert.Equal(t, `{"b":1,"a":9007199254740993}`, read.Expect(200).Body)
	call := plugin.Calls()[0]
	assert.Equal(t, base+"a%2Fb%3Dc%2Cd%20e&options=%28fields%3Da%3Bb%29", call.URI)
	assert.JSONEq(t, `{"operation":"read","cmHandleProperties":{"port":"830"},"moduleSetTag":"stub"}`, call.Body)
	assert.Equal(t, "application/yang-data+json", call.Header.Get("Accept"))
	assert.Equal(t, "Basic bmNtcDpzZWNyZXQ=", call.Header.Get("Authorization"))

	patched := s.Do(t, patch, stack.DataPath("one", "a")+"&options=(depth=1)", "{ \"a\": 1.0 }\n")
	assert.JSONEq(t, `{"headers":{"Content-Type":["application/json"]},"body":{"b":1,"a":9007199254740993},"statusCode":"OK","statusCodeValue":200}`, patched.Body)
	call = plugin.Calls()[1]
	assert.Equal(t, base+"a", call.URI)
	assert.JSONEq(t, `{"operation":"patch","dataType":"application/json","data":"{\"a\":1.0}","cmHandleProperties":{"port":"830"},"moduleSetTag":"stub"}`, call.Body)

	s.Do(t, del, stack.DataPath("one", "a"), nil).Expect(204)
	assert.JSONEq(t, `{"operation":"delete","dataType":"application/json","cmHandleProperties":{"port":"830"},"moduleSetTag":"stub"}`, plugin.Calls()[2].Body)

	topic := s.Kafka.NewTopic(t)
	id := s.Do(t, get, stack.DataPath("one", "a")+"&topic="+topic.Name, nil).RequestID()
	call = plugin.AwaitCalls(t, 4)[3]
	assert.Equal(t, base+"a&topic="+topic.Name, call.URI)
	assert.JSONEq(t, `{"operation":"read","requestId":"`+id+`","cmHandleProperties":{"port":"830"},"moduleSetTag":"stub"}`, call.Body)

	id = s.Batch(t, topic, "", stack.Read("op", "a", "one")).RequestID()
	call = plugin.AwaitCalls(t, 5)[4]
	assert.Equal(t, "/dmi/v1/data?requestId="+id+"&topic="+topic.Name, call.URI)
	assert.JSONEq(t, `{"operations":[{"operation":"read","operationId":"op","datastore":"`+stack.Running+`","resourceIdentifier":"a",
		"cmHandles":[{"id":"n1","cmHandleProperties":{"port":"830"},"moduleSetTag":"stub"}]}]}`, call.Body)
}

func TestPluginFailuresOfSynchronousCalls(t *testing.T) {
	s := start(t, "NCMP_PLUGIN_TIMEOUT=10s", "NCMP_MAX_ANSWER_BYTES=4KiB", "NCMP_PLUGIN_MAX_CALLS=2")
	call := func(t *testing.T, method, id, pluginURL string) stack.Response {
		s.CreateReady(t, pluginURL, id)
		return s.Do(t, method, stack.DataPath(id, "a"), "{}")
	}
	scripted := func(status int, body string) string { return stack.NewPlugin(t, stack.Replying(status, body)).URL }

	assert.JSONEq(t, `{"message":"the dmi plugin answered 404 Not Found","dmi-response":{"http-code":404,"body":"\"{\\\"error\\\":\\\"gone\\\"}\""}}`,
		call(t, get, "gone", scripted(404, `{"error":"gone"}`)).Expect(502).Body)
	for _, scheme := range []string{"http", "grpc"} {
		assert.JSONEq(t, `{"message":"the dmi plugin cannot be reached","dmi-response":{"http-code":503,"body":"Unable to update resource data."}}`,
			call(t, put, "dead-"+scheme, deadPlugin(scheme)).Expect(502).Body)
	}
	assertRefused(t, call(t, get, "garbled", scripted(200, `{"a":`)), 502, "not valid JSON")
	assert.Empty(t, call(t, get, "empty", scripted(204, "")).Expect(200).Body)

	overBothProtocols(t, func(t *testing.T, device string) {
		s.Do(t, post, stack.DataPath(device, "/"), object{"big": strings.Repeat("x", 5000)}).Expect(201)
		assertRefused(t, s.Do(t, get, stack.DataPath(device, "big"), nil), 502, "NCMP_MAX_ANSWER_BYTES")
	})

	t.Run("a write that breaks off is not repeated", func(t *testing.T) {
		plugin := stack.NewPlugin(t, func(w http.ResponseWriter, _ *http.Request, call stack.Call) {
			if !strings.Contains(call.Body, `"read"`) {
				panic(http.ErrAbortHandler)
			}
			_, _ = io.WriteString(w, "{}")
		})
		s.CreateReady(t, plugin.URL, "broken")
		s.Gateways[0].Do(t, get, stack.DataPath("broken", "a"), nil).Expect(200) // so that the write meets a used connection
		assertRefused(t, s.Gateways[0].Do(t, post, stack.DataPath("broken", "a"), "{}"), 502, "the write may have been applied")
		require.Len(t, plugin.Calls(), 2)
	})

	t.Run("a stuck plugin times out, turns callers away, and spares the others", func(t *testing.T) {
		plugin := stack.NewPlugin(t, stack.Hanging)
		s.CreateReady(t, plugin.URL, "stuck")
		var stuck sync.WaitGroup
		defer stuck.Wait()
		for range 2 {
			stuck.Go(func() {
				status, body := s.Gateways[0].Get(stack.DataPath("stuck", "a"))
				assert.Equal(t, 502, status)
				assert.Contains(t, body, "did not answer in time")
			})
		}
		plugin.AwaitCalls(t, 2)
		assertRefused(t, s.Gateways[0].Do(t, get, stack.DataPath("stuck", "a"), nil), 429, "NCMP_PLUGIN_MAX_CALLS")
		s.Gateways[0].Do(t, get, stack.DataPath("device-2", "radio:node"), nil).Expect(200)
	})
}
