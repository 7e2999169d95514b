package e2e

import (
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"example.com/ncmp/test/stack"
)

const writeJob = "/do-not-use/dataJobs/job1/write"

func dataJob(operations ...object) object {
	for i, o := range operations {
		o["operationId"] = strconv.Itoa(i)
	}
	return object{
		"dataJobMetadata":     object{"destination": "a b", "dataAcceptType": "application/json", "dataContentType": "application/merge-patch+json"},
		"dataJobWriteRequest": object{"data": append([]object{}, operations...)},
	}
}

func addition(path string) object {
	return object{"op": "add", "path": path, "value": object{"attributes": object{"k": 1}}}
}

func TestDataJobs(t *testing.T) {
	s := start(t)

	t.Run("the stub runs a job, and tells its status and result", func(t *testing.T) {
		const device = "/SubNetwork=Lab/ManagedElement=device-4"
		var taken []struct{ SubJobID, DmiServiceName, DataProducerID string }
		s.Do(t, post, writeJob, dataJob(addition(device+"/Fn=1"), addition(device+"/Fn=2/Cell=1"), object{"op": "replace", "path": device + "/Fn=1#/attributes/k", "value": 2})).
			Expect(200).Into(&taken)
		require.Len(t, taken, 1)
		ask := func(subject, plugin string) stack.Response {
			query := url.Values{"dmiServiceName": {plugin}, "dataProducerId": {taken[0].DataProducerID}}
			return s.Do(t, get, "/ncmp/v1/data-jobs/"+taken[0].SubJobID+"/"+subject+"?"+query.Encode(), nil)
		}
		stack.Await(t, "the job to end", func() bool {
			return strings.Contains(ask("status", taken[0].DmiServiceName).Expect(200).Body, "PARTIALLY_FAILED")
		})
		assert.JSONEq(t, `[{"operationId":"0"},{"operationId":"1","error":"radio:node/Fn=2 does not exist"},{"operationId":"2"}]`,
			gjson.Get(ask("result", taken[0].DmiServiceName).Body, "results").Raw)
		assert.Contains(t, s.Do(t, get, objects+device+"/Fn=1", nil).Body, `{"k":2}`)

		stranger := stack.NewPlugin(t, stack.Replying(200, "{}"))
		assertRefused(t, ask("status", stranger.URL), 404, "Data producer not found")
		assert.Empty(t, stranger.Calls())
	})

	t.Run("sub-jobs go out together, and a failure hides no other", func(t *testing.T) {
		var arrived sync.WaitGroup
		arrived.Add(3)
		plugin := stack.NewPlugin(t, func(w http.ResponseWriter, r *http.Request, call stack.Call) {
			arrived.Done()
			arrived.Wait()
			producer := gjson.Get(call.Body, "dataProducerId").Str
			stack.Replying(map[string]int{"good": 200, "unwilling": 400, "broken": 500}[producer], `{"subJobId":7}`)(w, r, call)
		})
		registerObjects(t, s, plugin.URL, "good", "a", "b")
		registerObjects(t, s, plugin.URL, "unwilling", "c")
		registerObjects(t, s, plugin.URL, "broken", "d")
		registerObjects(t, s, deadPlugin("http"), "gone", "e")

		assertRefused(t, s.Do(t, post, writeJob, dataJob(addition("/Net=1/ME=a"), addition("/Net=1/ME=ab"))), 404, "/Net=1/ME=ab. Nothing was sent")
		assert.JSONEq(t, "[]", s.Do(t, post, writeJob, dataJob()).Expect(200).Body)
		require.Empty(t, plugin.Calls())

		answer := s.Do(t, post, writeJob, dataJob(
			addition("/Net=1/ME=b/Cell=1"), addition("/Net=1/ME=c"), object{"op": "remove", "path": "/Net=1/ME=a#/attributes/x"},
			addition("/Net=1/ME=d"), addition("/Net=1/ME=e"), addition("/SubNetwork=Lab/ManagedElement=device-1"),
		)).Expect(500)
		assert.JSONEq(t, `[{"subJobId":"7","dmiServiceName":"`+plugin.URL+`","dataProducerId":"good"}]`, gjson.Get(answer.Body, "subJobs").Raw)
		assert.JSONEq(t, `[["unwilling","123"],["broken","122"],["gone","102"],["stub","102"]]`, gjson.Get(answer.Body, "failedSubJobs.#.[dataProducerId,statusCode]").Raw)
		assert.Contains(t, answer.Body, "only a REST plugin takes data jobs")

		good := plugin.Calls()[slices.IndexFunc(plugin.Calls(), func(call stack.Call) bool { return strings.Contains(call.Body, `"good"`) })]
		assert.Equal(t, "/dmi/v1/cmwriteJob?destination=a%20b", good.URI)
		assert.JSONEq(t, `{"destination":"a b","dataAcceptType":"application/json","dataContentType":"application/merge-patch+json","dataProducerId":"good","dataJobId":"job1","data":[
			{"path":"/Net=1/ME=b/Cell=1","op":"add","moduleSetTag":"stub","value":{"attributes":{"k":1}},"operationId":"0"},
			{"path":"/Net=1/ME=a#/attributes/x","op":"remove","moduleSetTag":"stub","value":null,"operationId":"2"}]}`, good.Body)
	})

	t.Run("a job that reads has its selectors sorted", func(t *testing.T) {
		s.Register(t, object{"dmiPlugin": deadPlugin("http"), "createdCmHandles": []object{{"cmHandle": "new", "alternateId": "/MeContext=new"}}}).Expect(200)
		selectors := []string{
			`//cell`, `/SubNetwork[id="Lab"]`, `/SubNetwork[id="Lab"]/ManagedElement[id="device-2"]/cell[id="1"]/attributes`,
			`/SubNetwork/ManagedElement[contains(id,"device-1")]`, `/MeContext[id="new"]`, `/MeContext[id="none"]`,
		}
		rest, grpc := "http://"+s.Stub.HTTP, "grpc://"+s.Stub.GRPC
		want, _ := json.Marshal(object{
			"broadcastSelectors": selectors[:2], "notReadySelectors": selectors[4:5], "errorSelectors": selectors[5:],
			"dmiSelectors": object{rest: object{rest + "#stub": selectors[2:4]}, grpc: object{grpc + "#stub": selectors[3:4]}},
		})
		body := object{"name": "n", "jobId": "j", "readProperties": object{"dataNodeSelector": strings.Join(selectors, "\n")}}
		assert.JSONEq(t, string(want), s.Do(t, post, "/do-not-use/dataJobs/read", body).Expect(200).Body)
	})
}
