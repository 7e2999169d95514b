package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

func TestWhatONAPsClientsAndPluginsRelyOn(t *testing.T) {
	s := start(t, "NCMP_PATCH_WRAPPER=onap-3.8", "NCMP_CHANGES_MODE=binary", "NCMP_HEALTH_INTERVAL=200ms")
	plugin := stack.NewPlugin(t, func(w http.ResponseWriter, r *http.Request, call stack.Call) {
		first, _, _ := strings.Cut(r.Header.Get("Accept"), ",")
		w.Header().Set("Content-Type", first)
		stack.Replying(map[bool]int{true: 202, false: 200}[r.URL.Query().Has("topic")], `{"a":1}`)(w, r, call)
	})
	registerObjects(t, s, plugin.URL, "", "m1", "m2")

	t.Run("a patch in XML, and its wrapper", func(t *testing.T) {
		answer := s.Do(t, patch, stack.DataPath("m1", "a"), `<a><b>1</b></a>`, "Content-Type", "application/xml", "Accept", "application/yang-data+json")
		assert.JSONEq(t, `{"body":{"a":1},"statusCode":"200 OK","headers":{"contentLength":7,"contentType":{"concrete":true,"parameters":{},"qualityValue":"1.0",
			"subtype":"yang-data+json","subtypeSuffix":"json","type":"application","wildcardSubtype":false,"wildcardType":false}}}`, answer.Expect(200).Body)
		assert.JSONEq(t, `["application/xml","{\"b\":\"1\"}"]`, gjson.Get(lastCall(plugin).Body, "[dataType,data]").Raw)
	})

	t.Run("JSON is called so, and is not cached", func(t *testing.T) {
		header := s.Do(t, get, stack.DataPath("m1", "a"), nil, "Accept", "application/xml, text/xml, application/json").Expect(200).Header
		for name, value := range map[string]string{
			"Content-Type": "application/json", "Cache-Control": "no-cache, no-store, max-age=0, must-revalidate", "Pragma": "no-cache", "Expires": "0",
			"X-Content-Type-Options": "nosniff", "X-Frame-Options": "DENY",
		} {
			assert.Equal(t, value, header.Get(name))
		}
		assert.Equal(t, "text/plain", s.Do(t, get, stack.DataPath("m1", "a"), nil, "Accept", "text/plain").Header.Get("Content-Type"))
	})

	t.Run("the inventory's odd calls", func(t *testing.T) {
		s.Create(t, plugin.URL, "stub", "twice", "twice")
		s.Do(t, http.MethodHead, "/ncmp/v1/ch/twice", nil).Expect(200)
		assert.Contains(t, s.Do(t, http.MethodOptions, "/ncmp/v1/ch/twice", nil).Expect(200).Header.Get("Allow"), "GET")
		assert.Contains(t, s.Do(t, get, "/ncmpInventory/v1/ch/cmHandles?dmi-plugin-identifier=", nil).Expect(200).Body, "twice")
		s.Register(t, object{"removedCmHandles": []string{"twice", "twice"}}).Expect(200)
		s.Do(t, http.MethodHead, "/ncmp/v1/ch/twice", nil).Expect(404)
	})

	t.Run("a structured change is passed on in binary mode", func(t *testing.T) {
		s.Kafka.Publish(t, kafka.Record{
			Topic: s.Topics.ChangesIn, Key: []byte("m1"), Headers: []kafka.Header{{Key: "content-type", Value: "application/cloudevents+json"}},
			Value: []byte(`{"specversion":"1.0","id":"e1","source":"s","type":"t","data":{"a":1}}`),
		})
		forwarded := s.Kafka.Follow(t, s.Topics.ChangesOut).First(t, 1)[0]
		assert.Equal(t, `e1  {"a":1}`, forwarded.Header("ce_id")+" "+forwarded.Header("content-type")+" "+string(forwarded.Value))
	})

	t.Run("a plugin's results keep its alternate ids, members and headers", func(t *testing.T) {
		topic, calls := s.Kafka.NewTopic(t), len(plugin.Calls())
		id := s.Batch(t, topic, "", stack.Read("r", "a", "m1", "/Net=1/ME=m2")).RequestID()
		plugin.AwaitCalls(t, calls+1)
		s.Kafka.Publish(t, kafka.Record{
			Topic: s.Topics.Results, Key: []byte(id), Headers: []kafka.Header{
				{Key: "ce_specversion", Value: "1.0"}, {Key: "ce_type", Value: "org.onap.cps.ncmp.events.async1_0_0.DataOperationEvent"}, {Key: "ce_correlationid", Value: id},
				{Key: "ce_dataschema", Value: "urn:theirs"}, {Key: "content-type", Value: "application/json"},
			},
			Value: []byte(`{"data":{"responses":[{"operationId":"r","ids":["/Net=1/ME=m1","/Net=1/ME=m2"],"statusCode":"0","took":1.10,"result":{}}]}}`),
		})
		results := topic.Batch(t, id).Complete()
		assert.Equal(t, map[string]string{"/Net=1/ME=m1": "0", "/Net=1/ME=m2": "0"}, stack.Codes(t, results))
		record := results[0].Record
		assert.Equal(t, "1.10 urn:theirs application/json",
			gjson.GetBytes(record.Value, "data.responses.0.took").Raw+" "+record.Header("ce_dataschema")+" "+record.Header("content-type"))

		id = s.Do(t, get, stack.DataPath("m1", "a")+"&topic="+topic.Name, nil).RequestID()
		plugin.AwaitCalls(t, calls+2)
		s.Kafka.Publish(t, kafka.Record{Topic: s.Topics.Results, Key: []byte(id), Value: []byte(`{"eventCorrelationId":"` + id + `","top":1,"response-code":"500",
			"eventContent":{"response-code":"200","inner":[2],"response-data":{}}}`)})
		assert.Equal(t, `[1,[2],"200"]`, gjson.GetBytes(topic.AwaitSingle(t, id).Record.Value, "forwardedEvent.[top,inner,response-code]").Raw)
	})

	t.Run("a model plugin that is down lowers the trust", func(t *testing.T) {
		s.Register(t, object{"dmiDataPlugin": plugin.URL, "dmiModelPlugin": deadPlugin("http"), "createdCmHandles": []object{{"cmHandle": "split", "moduleSetTag": "stub"}}}).Expect(200)
		s.Kafka.Follow(t, s.Topics.Trust).Await(t, func(r kafka.Record) bool {
			return string(r.Key) == "split" && strings.Contains(string(r.Value), "NONE")
		})
	})
}

func TestAPluginThatCannotLogInRegistersOnAPortOfItsOwn(t *testing.T) {
	t.Parallel()
	plugin, other, port := stack.NewPlugin(t, stack.Replying(200, `{"schemas":[]}`)), deadPlugin("http"), stack.FreeAddress()
	clients := "clients:\n  - {name: onap, roles: [plugin], plugins: ['" + plugin.URL + "']}\n" + clientLine(t, "admin", "roles: [admin]")
	s := stack.New(t, stack.Options{Env: []string{"NCMP_AUTH=basic", "NCMP_AUTH_PLUGIN_CLIENT=onap", "NCMP_AUTH_PLUGIN_ADDR=" + port}})
	gateway := s.Gateways[0]
	gateway.Env = append(gateway.Env, "NCMP_AUTH_CLIENTS_FILE="+saved(t, clients))
	gateway.Start().AwaitReady()
	open := &stack.Process{HTTP: port}
	registration := func(plugin, id string) object {
		return object{"dmiPlugin": plugin, "createdCmHandles": []object{{"cmHandle": id}}}
	}
	admin := []string{"Authorization", basic("admin", clientPassword)}

	gateway.Do(t, post, "/ncmpInventory/v1/ch", registration(plugin.URL, "own")).Expect(401)
	gateway.Do(t, post, "/ncmpInventory/v1/ch", registration(plugin.URL, "own"), "Authorization", basic("onap", "")).Expect(401)
	gateway.Do(t, post, "/ncmpInventory/v1/ch", registration(other, "foreign"), admin...).Expect(200)
	open.Do(t, post, "/ncmpInventory/v1/ch", registration(plugin.URL, "own")).Expect(200)
	stack.Await(t, "data sync to be switched on", func() bool {
		return open.Do(t, put, "/ncmp/v1/ch/own/data-sync?dataSyncEnabled=true", nil).Status == 200
	})

	open.Do(t, post, "/ncmpInventory/v1/ch", registration(other, "elsewhere")).Expect(403)
	assertRefused(t, open.Do(t, post, "/ncmpInventory/v1/ch", object{"removedCmHandles": []string{"foreign"}}), 500, "belongs to another plugin")
	open.Do(t, put, "/ncmp/v1/ch/foreign/data-sync?dataSyncEnabled=true", nil).Expect(403)
	for _, path := range []string{"/ncmp/v1/ch/own", stack.DataPath("own", "a"), "/ncmpInventory/v1/export", "/ui", "/actuator/prometheus"} {
		assertRefused(t, open.Do(t, get, path, nil, admin...), 403, "This port is for a plugin's registrations")
	}

	lax := append(slices.Clone(gateway.Env), "NCMP_AUTH_PLUGIN_CLIENT=admin", "NCMP_AUTH_CLIENTS_FILE="+saved(t, "clients:\n"+clientLine(t, "admin", "roles: [admin]")))
	output, err := stack.Command("ncmp-gateway", lax).CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(output), "with the role plugin and no other")
}
