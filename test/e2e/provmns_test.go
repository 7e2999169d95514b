package e2e

import (
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"example.com/ncmp/test/stack"
)

const (
	objects   = "/ProvMnS/v1"
	jsonPatch = "application/3gpp-json-patch+json"
)

// registerObjects gives a plugin READY handles with the alternate id /Net=1/ME=<id>.
func registerObjects(t *testing.T, s *stack.Stack, plugin, producer string, ids ...string) {
	var handles []object
	for _, id := range ids {
		handles = append(handles, object{"cmHandle": id, "alternateId": "/Net=1/ME=" + id, "moduleSetTag": "stub", "dataProducerIdentifier": producer})
	}
	s.Register(t, object{"dmiPlugin": plugin, "createdCmHandles": handles}).Expect(200)
	s.AwaitState(t, "READY", ids...)
}

func TestProvMnS(t *testing.T) {
	s := start(t, "NCMP_PLUGIN_TIMEOUT=3s")

	t.Run("the stub's objects are its passthrough data", func(t *testing.T) {
		const device = "/SubNetwork=Lab/ManagedElement=device-2"
		read := func(name string) string { return s.Do(t, get, objects+device+name, nil).Expect(200).Body }
		assert.JSONEq(t, `{"id":"1","objectClass":"cell","attributes":{"band":"n78"}}`, read("/cell=1?attributes=band"))

		s.Do(t, put, objects+device+"/Fn=1/Cell=1", `{}`).Expect(404)
		s.Do(t, put, objects+device+"/Fn=1", `{"id":"1","attributes":{"label":"a"}}`).Expect(201)
		s.Do(t, patch, objects+device, `[{"op":"add","path":"/Fn=1/Cell=a b","value":{"attributes":{"plmn":{"mcc":1}}}},
			{"op":"replace","path":"/Fn=1/Cell=a b#/attributes/plmn/mcc","value":18446744073709551615}]`, "Content-Type", jsonPatch).Expect(204)
		s.Do(t, put, objects+device+"/Fn=1", `{"attributes":{"label":"b"}}`).Expect(204)
		s.Do(t, patch, objects+device+"/Fn=1", `[{"op":"remove","path":"/Cell=a b"},{"op":"remove","path":"/Cell=9"}]`, "Content-Type", jsonPatch).Expect(404)
		assert.Equal(t, `{"id":"1","objectClass":"Fn","attributes":{"label":"b"},"Cell":[{"id":"a b","objectClass":"Cell","attributes":{"plmn":{"mcc":18446744073709551615}}}]}`,
			read("/Fn=1?scopeType=BASE_ALL"))
		assert.NotContains(t, read("/Fn=1?scopeType=BASE_NTH_LEVEL&scopeLevel=1"), "label")
		s.Do(t, del, objects+device+"/Fn=1/Cell=a%20b", nil).Expect(204)
		assert.JSONEq(t, `{"radio:Fn":[{"id":"1","label":"b"}]}`, s.Do(t, get, stack.DataPath("device-2", "radio:node/Fn=1"), nil).Body)

		s.Do(t, post, "/prov-mns-extensions/v1alpha1/actions"+device+"/cell=1/lock", `{}`).Expect(200)
		assert.Contains(t, read("/cell=1"), `"enabled":false`)
		stack.Await(t, "the records of seven writes", func() bool {
			return gjson.Get(s.Do(t, get, "/ncmp/v1/requests?device=device-2", nil).Body, "requests.#").Int() == 7
		})
	})

	t.Run("calls and answers pass through", func(t *testing.T) {
		plugin := stack.NewPlugin(t, func(w http.ResponseWriter, _ *http.Request, _ stack.Call) {
			maps.Copy(w.Header(), http.Header{"Content-Type": {"text/html"}, "Location": {"/there"}, "Set-Cookie": {"a=b"}})
			stack.Replying(418, "<b>no</b>")(w, nil, stack.Call{})
		})
		registerObjects(t, s, plugin.URL, "p", "m1")
		answer := s.Do(t, get, objects+"/Net=1/ME=m1/Cell=a%20b?x=1&fields=&attributes=a&attributes=b&scopeLevel=2&filter=&scopeType=BASE_ALL", nil).Expect(418)
		assert.Equal(t, "<b>no</b>", answer.Body)
		assert.Equal(t, "/there", answer.Header.Get("Location"))
		assert.Empty(t, answer.Header.Get("Set-Cookie"))
		assert.Contains(t, answer.Header.Get("Content-Security-Policy"), "sandbox")
		s.Do(t, put, objects+"/Net=1/ME=m1", `{ "a" : 1.10 }`).Expect(418)
		s.Do(t, patch, objects+"/Net=1/ME=m1", `[{"op":"remove","path":"/a","x":1}]`, "Content-Type", jsonPatch).Expect(418)
		s.Do(t, post, "/prov-mns-extensions/v1alpha1/actions/Net=1/ME=m1/reset", `{"value":{"input":{}}}`).Expect(418)

		var calls []string
		for _, call := range plugin.Calls() {
			calls = append(calls, call.URI+" "+call.Header.Get("Content-Type")+" "+call.Body)
		}
		assert.Equal(t, []string{
			"/ProvMnS/v1/Net=1/ME=m1/Cell=a%20b?scopeType=BASE_ALL&scopeLevel=2&attributes=a%2Cb&fields= application/json ",
			`/ProvMnS/v1/Net=1/ME=m1 application/json { "a" : 1.10 }`,
			`/ProvMnS/v1/Net=1/ME=m1 ` + jsonPatch + ` [{"from":null,"op":"remove","path":"/a","value":null}]`,
			`/prov-mns-extensions/v1alpha1/actions/Net=1/ME=m1/reset application/json {"customProperties":null,"value":{"input":{}}}`,
		}, calls)
	})

	t.Run("refusals are ONAP's", func(t *testing.T) {
		registerObjects(t, s, deadPlugin("http"), "p", "dead")
		registerObjects(t, s, stack.NewPlugin(t, stack.Hanging).URL, "p", "silent")
		registerObjects(t, s, deadPlugin("http"), "", "plain")
		s.Register(t, object{"dmiPlugin": stack.NewPlugin(t, stack.Hanging).URL, "createdCmHandles": []object{
			{"cmHandle": "new", "alternateId": "/Net=1/ME=new", "dataProducerIdentifier": "p"},
		}}).Expect(200)
		assert.JSONEq(t, `{"type":"IE_NOT_FOUND","status":"404","title":"/Net=1/ME=deadly not found","badQueryParams":[],"otherProblems":[]}`,
			s.Do(t, get, objects+"/Net=1/ME=deadly", nil).Expect(404).Body)
		assert.JSONEq(t, `{"type":"SERVER_LIMITATION","status":"413","title":"11 operations in request, this exceeds the maximum of 10","badAttributes":[],"badObjects":[],"otherProblems":[]}`,
			s.Do(t, patch, objects+"/nothing", "["+strings.Repeat(`{"op":"add"},`, 10)+`{"op":"add"}]`, "Content-Type", jsonPatch).Expect(413).Body)
		assertRefused(t, s.Do(t, get, objects+"/Net=1/ME=dead/Cell", nil), 422, "/Net=1/ME=dead/Cell not a valid path")
		assertRefused(t, s.Do(t, del, objects+"/Net=1/ME=dead/%2e%2e/ME=other", nil), 422, "not a valid path")
		assertRefused(t, s.Do(t, get, objects+"/Net=1/ME=plain", nil), 422, "does not support the ProvMnS interface")
		assertRefused(t, s.Do(t, get, objects+"/SubNetwork=Lab/ManagedElement=device-1", nil), 422, "does not support the ProvMnS interface")
		assertRefused(t, s.Do(t, get, objects+"/Net=1/ME=new", nil), 406, "/Net=1/ME=new is not in READY state. Current state: ")
		assertRefused(t, s.Do(t, del, objects+"/Net=1/ME=dead/Cell=1", nil), 500, `cannot be reached"`)
		assertRefused(t, s.Do(t, del, objects+"/Net=1/ME=silent/Cell=1", nil), 504, "the write may have been applied")
		assertRefused(t, s.Do(t, get, objects+"/Net=1/ME=dead?scopeType=ALL", nil), 400, "scopeType")
		assertRefused(t, s.Do(t, patch, objects+"/Net=1/ME=dead", `[{"op":"merge"}]`, "Content-Type", jsonPatch), 400, "merge")
		assertRefused(t, s.Do(t, patch, objects+"/Net=1/ME=dead", `[]`), 415, jsonPatch)
		assertRefused(t, s.Do(t, del, objects+"/Net=1/ME=dead?dryRun=true", nil), 400, "dryRun")
		s.Do(t, post, objects+"/Net=1/ME=dead", `{}`).Expect(405)
	})
}
