package e2e

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/proto/openapi"
	"example.com/ncmp/test/stack"
)

// timeless gets a body, with T for each time of update.
func timeless(t *testing.T, s *stack.Stack, path string) string {
	t.Helper()
	return regexp.MustCompile(`"lastUpdateTime":"[^"]+"`).ReplaceAllString(s.Do(t, get, path, nil).Expect(200).Body, `"lastUpdateTime":"T"`)
}

func TestInventoryRoutes(t *testing.T) {
	s := start(t, "NCMP_PLUGIN_TIMEOUT=10m", "NCMP_HEALTH_INTERVAL=1h")
	stub := "http://" + s.Stub.HTTP
	s.Register(t, object{"dmiPlugin": stub, "createdCmHandles": []object{{
		"cmHandle": "n1", "alternateId": "/SN=1/ME=é", "moduleSetTag": "stub", "dataProducerIdentifier": `p"1`,
		"cmHandleProperties": object{"port": 830}, "publicCmHandleProperties": object{"site": "<Cork>\n"},
	}}}).Expect(200)
	s.Create(t, stack.NewPlugin(t, stack.Hanging).URL, "", "waiting")
	alternate := url.PathEscape("/SN=1/ME=é")
	const summary = `"cmHandle":"n1","alternateId":"/SN=1/ME=é","moduleSetTag":"stub","dataProducerIdentifier":"p\"1","trustLevel":"COMPLETE"`
	const state = `"state":{"cmHandleState":"READY","lastUpdateTime":"T","dataSyncEnabled":false,"dataSyncState":{"operational":{"syncState":"NONE_REQUESTED"}}}`
	const public = `"publicCmHandleProperties":[{"site":"<Cork>\n"}]`

	t.Run("each view of a handle", func(t *testing.T) {
		byName := "/ncmpInventory/v1/ch?distinguishedName=" + url.QueryEscape("/SN=1/ME=é/Cell=1#/a")
		for path, expected := range map[string]string{
			"/ncmp/v2/ch/n1":                              summary,
			"/ncmp/v2/ch/" + alternate + "%2FCell=1":      summary,
			"/ncmp/v2/ch/" + alternate + ",Cell=1,Port=2": summary,
			"/ncmp/v1/ch/" + alternate + "/properties":    public,
			"/ncmp/v1/ch/n1/state":                        state,
			"/ncmp/v1/ch/n1?outputDmiProperties=true":     summary + "," + public + "," + state,
			byName:                               summary + "," + public + "," + state,
			byName + "&outputDmiProperties=TRUE": summary + "," + public + "," + state + `,"cmHandleProperties":{"port":"830"}`,
		} {
			assert.JSONEq(t, "{"+expected+"}", timeless(t, s, path), path)
		}
		for _, path := range []string{"/ncmp/v2/ch/ghost", "/ncmp/v1/ch/ghost/state", "/ncmp/v1/ch/" + alternate + "%2FCell=1/properties", "/ncmpInventory/v1/ch?distinguishedName=/SN=1"} {
			assertRefused(t, s.Do(t, get, path, nil), 404, "Cm handle not found")
		}
		assertRefused(t, s.Do(t, get, "/ncmpInventory/v1/ch", nil), 400, "distinguishedName")
		assertRefused(t, s.Do(t, get, byName+"&outputDmiProperties=maybe", nil), 400, "true or false")
	})

	t.Run("modules and their text", func(t *testing.T) {
		assert.JSONEq(t, `[{"moduleName":"ietf-netconf-monitoring","revision":"2010-10-04"},{"moduleName":"radio","revision":"2026-01-01"},
			{"moduleName":"stores","revision":"2026-01-01"}]`, timeless(t, s, "/ncmp/v1/ch/"+alternate+"/modules"))
		s.Create(t, "grpc://"+s.Stub.GRPC, "tagA", "large")
		s.AwaitState(t, "READY", "large")
		for path, count := range map[string]int{
			"n1/modules/definitions": 3, "n1/modules/definitions?revision=none": 3, "n1/modules/definitions?module-name=radio": 1,
			"n1/modules/definitions?module-name=radio&revision=2026-01-01": 1, "n1/modules/definitions?module-name=radio&revision=none": 0,
			"large/modules/definitions": 200, "ghost/modules/definitions": 0, "ghost/modules": 0,
		} {
			var definitions []struct{ ModuleName, Content string }
			s.Do(t, get, "/ncmp/v1/ch/"+path, nil).Expect(200).Into(&definitions)
			require.Len(t, definitions, count, path)
			for _, definition := range definitions {
				require.Contains(t, definition.Content, "module "+definition.ModuleName+" {")
			}
		}
	})

	t.Run("the data-sync flag is stored, and nothing is called synchronized", func(t *testing.T) {
		s.Do(t, put, "/ncmp/v1/ch/n1/data-sync?dataSyncEnabled=True", nil).Expect(200)
		assert.Contains(t, timeless(t, s, "/ncmp/v1/ch/n1/state"), `"dataSyncEnabled":true,"dataSyncState":{"operational":{"syncState":"UNSYNCHRONIZED"}}`)
		assert.Equal(t, []string{"n1"}, s.Find(t, stack.CpsPath("//state[@data-sync-enabled='true']")))
		s.Do(t, put, "/ncmp/v1/ch/n1/data-sync?dataSyncEnabled=false", nil).Expect(200)
		assert.JSONEq(t, "{"+state+"}", timeless(t, s, "/ncmp/v1/ch/n1/state"))

		assert.JSONEq(t, `{"state":{"cmHandleState":"ADVISED","lastUpdateTime":"T"}}`, timeless(t, s, "/ncmp/v1/ch/waiting/state"))
		s.Do(t, put, "/ncmp/v1/ch/waiting/data-sync?dataSyncEnabled=false", nil).Expect(200)
		assertRefused(t, s.Do(t, put, "/ncmp/v1/ch/waiting/data-sync?dataSyncEnabled=true", nil), 500, "State mismatch exception.")
		assertRefused(t, s.Do(t, put, "/ncmp/v1/ch/"+alternate+"/data-sync?dataSyncEnabled=true", nil), 404, "DataNode not found")
		assertRefused(t, s.Do(t, put, "/ncmp/v1/ch/n1/data-sync", nil), 400, "dataSyncEnabled")
	})

	t.Run("a plugin moves, with all of its handles or some", func(t *testing.T) {
		const move = "/ncmpInventory/v1/plugins/move"
		old, other := deadPlugin("http"), deadPlugin("grpc")
		s.Register(t, object{
			"dmiDataPlugin": old, "dmiModelPlugin": old, "dmiDatajobsReadPlugin": old, "dmiDatajobsWritePlugin": other,
			"createdCmHandles": []object{{"cmHandle": "m1"}, {"cmHandle": "m2"}, {"cmHandle": "m3"}},
		}).Expect(200)
		assertRefused(t, s.Do(t, post, move, object{"from": old, "to": stub, "cmHandles": []string{"m1", "ghost"}}), 404, "ghost")
		assertRefused(t, s.Do(t, post, move, object{"from": old, "to": stub, "handles": []string{"m1"}}), 400, "takes only from, to, cmHandles")
		assertRefused(t, s.Do(t, post, move, object{"from": old}), 400, "Invalid DMI plugin URL for to")
		assert.JSONEq(t, `{"moved":0}`, s.Do(t, post, move, object{"from": old, "to": stub, "cmHandles": []string{}}).Expect(200).Body)

		assert.JSONEq(t, `{"moved":1}`, s.Do(t, post, move, object{"from": old, "to": stub, "cmHandles": []string{"m1", "m1", "n1"}}).Expect(200).Body)
		assert.JSONEq(t, `["m2","m3"]`, timeless(t, s, "/ncmpInventory/v1/ch/cmHandles?dmi-plugin-identifier="+old))
		assert.JSONEq(t, `{"moved":2}`, s.Do(t, post, move, object{"from": old, "to": stub}).Expect(200).Body)
		s.AwaitState(t, "READY", "m1", "m2", "m3")
		assert.JSONEq(t, `{"radio:name":"m3"}`, s.Do(t, get, stack.DataPath("m3", "radio:node/name"), nil).Expect(200).Body)
		assert.Len(t, s.Find(t, stack.CpsPath("//cm-handles[@dmi-datajobs-read-service='"+stub+"' and @dmi-datajobs-write-service='"+other+"']")), 3)
	})

	t.Run("an alternate id can be changed", func(t *testing.T) {
		const path = "/ncmpInventory/v1/ch/device-1/alternate-id"
		assertRefused(t, s.Do(t, put, path, object{"alternateId": "/SN=1/ME=é"}), 409, "n1 goes by it")
		assertRefused(t, s.Do(t, put, path, object{"alternateId": strings.Repeat("x", 2049)}), 400, "NCMP_MAX_ALTERNATE_ID_BYTES")
		assertRefused(t, s.Do(t, put, path, object{}), 400, "needs an alternateId")
		s.Do(t, put, "/ncmpInventory/v1/ch/ghost/alternate-id", object{"alternateId": "x"}).Expect(404)
		s.Do(t, put, path, object{"alternateId": "first"}).Expect(200)
		assert.Contains(t, timeless(t, s, "/ncmp/v2/ch/first"), `"cmHandle":"device-1"`)
		s.Do(t, get, "/ncmp/v2/ch/"+url.PathEscape("/SubNetwork=Lab/ManagedElement=device-1"), nil).Expect(404)
	})

	t.Run("one duplicate spoils nothing else of a long list", func(t *testing.T) {
		var handles []object
		for _, id := range append([]string{"n1"}, stack.IDs("long", 700)...) {
			handles = append(handles, object{"cmHandle": id, "moduleSetTag": "stub", "dataProducerIdentifier": "long"})
		}
		var report struct{ FailedCreatedCmHandles []object }
		s.Register(t, object{"dmiPlugin": stub, "createdCmHandles": handles}).Expect(500).Into(&report)
		assert.Len(t, report.FailedCreatedCmHandles, 1)
		assert.Equal(t, stack.IDs("long", 700),
			s.Find(t, stack.CpsPath("//cm-handles[@data-producer-identifier='long']"), stack.Condition("cmHandleWithTrustLevel", "trustLevel", "COMPLETE")))
		s.Kafka.Follow(t, s.Topics.Lifecycle).Await(t, lifecycleOf("long-700", "create"))
	})

	t.Run("a refused handle leaves no alias, takes none over and blocks no sync", func(t *testing.T) {
		s.Register(t, object{"dmiPlugin": stub, "createdCmHandles": []object{
			{"cmHandle": "n1", "alternateId": "alias"}, {"cmHandle": "first"}, {"cmHandle": "node.1", "alternateId": "dotted"}, {"cmHandle": "behind"},
		}}).Expect(500)
		for _, reference := range []string{"alias", "node.1", "dotted"} {
			s.Do(t, get, "/ncmp/v2/ch/"+reference, nil).Expect(404)
		}
		assert.Contains(t, timeless(t, s, "/ncmp/v2/ch/first"), `"cmHandle":"device-1"`)
		s.AwaitState(t, "READY", "behind")
	})

	t.Run("200 calls to one plugin at once all succeed", func(t *testing.T) {
		const together = 200
		var waiting atomic.Int64
		allHere := make(chan struct{})
		plugin := stack.NewPlugin(t, func(_ http.ResponseWriter, r *http.Request, _ stack.Call) {
			if waiting.Add(1) == together {
				close(allHere)
			}
			select {
			case <-allHere:
			case <-r.Context().Done():
			}
		})
		s.CreateReady(t, plugin.URL, "busy")
		var calls sync.WaitGroup
		for range together {
			calls.Go(func() {
				status, body := s.Gateways[0].Get(stack.DataPath("busy", "a"))
				assert.Equal(t, 200, status, body)
			})
		}
		calls.Wait()
	})

	t.Run("what needs config-manager says so", func(t *testing.T) {
		assertRefused(t, s.Do(t, get, "/ncmp/v1/ch/n1/data/ds/ncmp-datastore:operational/query", nil), 501, "keeps no copy")
		assertRefused(t, s.Do(t, get, "/ncmp/v1/ch/n1/data/ds/ncmp-datastore:operational?resourceIdentifier=/", nil), 501, "keeps no copy")
	})

	t.Run("the API page has all that it loads", func(t *testing.T) {
		gateway := s.Gateways[0]
		status, page := gateway.Get("/swagger-ui/index.html")
		require.Equal(t, 200, status)
		assert.NotContains(t, page, "//")
		links := regexp.MustCompile(`(?:href=|src=|url: )"([^"]+)"`).FindAllStringSubmatch(page, -1)
		require.Len(t, links, 4)
		for _, link := range links {
			status, _ := gateway.Get("/swagger-ui/" + link[1])
			assert.Equal(t, 200, status, link[1])
		}
		_, served := gateway.Get("/swagger-ui/openapi.yaml")
		assert.Equal(t, openapi.YAML, served)
	})

	t.Run("the actuator tells the build and the states", func(t *testing.T) {
		assert.Contains(t, timeless(t, s, "/actuator/info"), `"name":"ncmp-gateway"`)
		s.Register(t, object{"removedCmHandles": []string{"m1", "m2"}}).Expect(200)
		assert.Equal(t, 2.0, s.Gateways.Metric(`cps_ncmp_inventory_cm_handles_by_state{state="DELETED"}`))
		for _, state := range []string{"READY", "ADVISED"} {
			count := len(s.Find(t, stack.CpsPath("//state[@cm-handle-state='"+state+"']")))
			require.Positive(t, count)
			stack.Await(t, "each replica's gauge", func() bool {
				return s.Gateways.Metric(`cps_ncmp_inventory_cm_handles_by_state{state="`+state+`"}`) == float64(count*len(s.Gateways))
			})
		}
	})
}
