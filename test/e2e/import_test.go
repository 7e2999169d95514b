package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

// onStandby starts the services that take an import, and returns a function that runs ncmpctl on them.
func onStandby(t *testing.T, env ...string) (*stack.Stack, func(code int, args ...string) string) {
	s := stack.New(t, stack.Options{Env: append(env, "NCMP_STANDBY=true")})
	slices.Concat(s.Gateways, s.Coordinators, s.Forwarders).Start()
	s.Gateways.AwaitOK(stack.SubscriptionsPath)
	return s, func(code int, args ...string) string {
		t.Helper()
		stdout, stderr := ncmpctl(t, append(slices.Clone(s.Env), "NCMP_GATEWAY_URL="+s.Gateways[0].URL()), code, "", args...)
		return stdout + stderr
	}
}

func takeOver(s *stack.Stack) {
	services := slices.Concat(s.Gateways, s.Coordinators, s.Forwarders)
	services.Stop()
	for _, p := range services {
		p.Env = append(p.Env, "NCMP_STANDBY=false")
	}
	services.Start()
	s.Gateways.AwaitOK(stack.SubscriptionsPath)
}

func exported(t *testing.T, s *stack.Stack) map[string]gjson.Result {
	handles := map[string]gjson.Result{}
	for _, h := range stack.Pages[json.RawMessage](t, s, "/ncmpInventory/v1/export?limit=1000", "cmHandles") {
		handles[gjson.GetBytes(h, "cmHandle").Str] = gjson.ParseBytes(h)
	}
	return handles
}

func TestARealDumpOfONAPIsImported(t *testing.T) {
	t.Parallel()
	plugin := stack.NewPlugin(t, func(w http.ResponseWriter, r *http.Request, call stack.Call) {
		stack.Replying(200, map[bool]string{true: `{"schemas":[]}`, false: `{"a":1}`}[strings.HasSuffix(call.URI, "/modules")])(w, r, call)
	})
	file := func(name string) string {
		return regexp.MustCompile(`http://127\.0\.0\.1:(150\d\d)`).ReplaceAllString(stack.UpstreamFile(t, "database", name), plugin.URL+"/$1")
	}
	database := stack.NewONAPDatabase(t, file("schema.sql"), file("data.sql"))
	s, run := onStandby(t)
	from := []string{"import", "onap", "--database-url", database.URL}

	assert.Contains(t, run(0, append(from, "--dry-run")...), "handles: 20 created\nsubscriptions: 2 created\n")
	assert.Empty(t, exported(t, s))
	assert.Contains(t, run(0, from...), "modules: 5 created\nhandles: 20 created\nsubscriptions: 2 created\n")
	handles := exported(t, s)
	assert.Contains(t, run(0, from...), "modules: 5 unchanged\nhandles: 20 unchanged\nsubscriptions: 2 unchanged\n")
	assert.Contains(t, run(0, append(from, "--verify")...), "handles: 20 equal\n")
	assert.Equal(t, handles, exported(t, s))

	// What ONAP's own API said of the same handles is the reference.
	for _, theirs := range gjson.Get(file("registry-over-rest.json"), "0.dmi-reg:dmi-registry.cm-handles").Array() {
		ours := handles[theirs.Get("id").Str]
		for member, leaf := range map[string]string{
			"alternateId": "alternate-id", "moduleSetTag": "module-set-tag", "dataProducerIdentifier": "data-producer-identifier", "dmiPlugin": "dmi-service-name",
			"dmiDataPlugin": "dmi-data-service-name", "dmiModelPlugin": "dmi-model-service-name", "dmiDatajobsWritePlugin": "dmi-datajobs-write-service",
			"cmHandleState": "state.cm-handle-state", "lockReason": "state.lock-reason.reason", "lockDetails": "state.lock-reason.details",
		} {
			assert.Equal(t, theirs.Get(leaf).Str, ours.Get(member).Str, "%s of %s", member, theirs.Get("id"))
		}
		assert.Equal(t, theirs.Get("state.data-sync-enabled").Bool(), ours.Get("dataSyncEnabled").Bool())
		for member, list := range map[string]string{"publicCmHandleProperties": "public-properties", "cmHandleProperties": "additional-properties"} {
			assert.Len(t, ours.Get(member).Map(), len(theirs.Get(list).Array()))
			for _, property := range theirs.Get(list).Array() {
				assert.Equal(t, property.Get("value").Str, ours.Get(member).Map()[property.Get("name").Str].Str)
			}
		}
	}
	assert.Equal(t, "errorTag tag-c", handles["node-17"].Get("upgradeToModuleSetTag").Str+" "+handles["node-18"].Get("upgradeToModuleSetTag").Str)
	assert.Contains(t, s.Do(t, get, "/ncmp/v1/ch/full-untagged/modules/definitions?module-name=stores", nil).Body, "module stores {")
	assert.Equal(t, 2, s.AwaitShown(t, "job-1", "its targets", func(stack.Subscription) bool { return true }).Counts.Accepted)
	s.AwaitSubscription(t, "job-2", "PARTLY_ACCEPTED")
	assertRefused(t, s.Do(t, get, stack.DataPath("node-1", "a"), nil), 503, "on standby")
	assert.Empty(t, plugin.Calls())

	takeOver(s)
	s.Do(t, get, stack.DataPath("node-1", "a"), nil).Expect(200)
	assert.Contains(t, fmt.Sprint(plugin.Calls()), `"secret":"s1"`)
	s.AwaitState(t, "READY", "node-16", "node-17", "node-18", "node-20")
	assert.Equal(t, "tag-c", exported(t, s)["node-18"].Get("moduleSetTag").Str)
	events := s.Kafka.Follow(t, s.Topics.Lifecycle)
	events.Await(t, func(r kafka.Record) bool { return string(r.Key) == "node-20" })
	for _, event := range events.All(t) {
		assert.Contains(t, []string{"node-16", "node-17", "node-18", "node-20"}, string(event.Key), "only those that were not READY have events")
	}
	for _, call := range plugin.Calls() {
		assert.Regexp(t, `/node-(1/data|16|17|18|20)/|/actuator/health|/dmi/v1/watches`, call.URI)
	}
	assert.Empty(t, s.Kafka.Follow(t, s.Topics.PluginSubscriptions).All(t))
	assert.Empty(t, s.Kafka.Follow(t, s.Topics.SubscriptionOutcomes).All(t))
}

func TestAnImportIsRepeatedUntilTheSwitch(t *testing.T) {
	t.Parallel()
	plugin := stack.NewPlugin(t, stack.Replying(200, `{}`))
	database := stack.NewONAPDatabase(t)
	const count = 12_000 // three calls
	database.AddHandles(plugin.URL, append(stack.IDs("old", count), "a.b", "a b", "")...)
	database.AddHandles("my-plugin", "schemeless")
	selector := func(id string) string { return `/SubNetwork[id="Old"]/ManagedElement[id="` + id + `"]/Cell` }
	database.SetSelector(selector("old-1"), "ACCEPTED", "stays", "goes")
	database.SetSelector(selector("old-2"), "ACCEPTED", "goes")
	database.SetSelector(selector("old-3"), "REJECTED", "stays")
	s, run := onStandby(t)
	from := []string{"import", "onap", "--database-url", database.URL}

	t.Log("the gateway is killed once it has stored some handles")
	var calls atomic.Int64
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/handles") && calls.Add(1) == 2 {
			r.Body = io.NopCloser(io.MultiReader(r.Body, readerFunc(s.Gateways[0].Kill)))
		}
		(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "http", Host: s.Gateways[0].HTTP}) }}).ServeHTTP(w, r)
	}))
	defer proxy.Close()
	assert.Contains(t, run(1, append(from, "--gateway", proxy.URL)...), "run the command again")
	s.Gateways[0].Start().AwaitReady()
	s.Gateways.AwaitOK(stack.SubscriptionsPath)
	require.NotEmpty(t, exported(t, s))
	require.Less(t, len(exported(t, s)), count)

	report := run(3, from...)
	for _, line := range []string{`handle +a\.b +refused +.*invalid character`, `handle +a b +refused`, `handle +refused`, `schemeless +refused +.*must start with http`, `4 refused`} {
		assert.Regexp(t, line, report)
	}
	handles := exported(t, s)
	assert.Len(t, handles, count)
	assert.JSONEq(t, `[{"a/b[1]":"old-7","site":"Cork"},{"secret":"s-old-7","segment":"0"},"2026-12-29T04:15:14.339Z"]`,
		handles["old-7"].Get("[publicCmHandleProperties,cmHandleProperties,lastUpdateTime]").Raw)

	t.Log("ONAP goes on serving")
	for _, id := range []string{"a.b", "a b", "", "old-9"} {
		database.RemoveHandle(id)
	}
	database.AddHandles(plugin.URL, "late")
	database.Exec(`UPDATE fragment SET attributes = '{"name":"site","value":"Lund"}' WHERE xpath = '/dmi-registry/cm-handles[@id=''old-8'']/public-properties[@name=''site'']'`)
	database.SetSelector(selector("old-1"), "ACCEPTED", "stays")
	database.SetSelector(selector("old-2"), "")
	database.SetSelector(selector("old-4"), "UNKNOWN", "stays")
	differences := run(3, append(from, "--verify", "-o", "csv")...)
	for _, line := range []string{"handle,old-9,only here,", "handle,late,only in ONAP,", "handle,old-8,different,publicCmHandleProperties", "subscription,goes,only here,", "subscription,stays,different,"} {
		assert.Contains(t, differences, line)
	}
	assert.Contains(t, run(3, from...), fmt.Sprintf("handles: 1 created, 1 updated, %d unchanged, 1 removed, 1 refused\nsubscriptions: 1 updated, 1 removed\n", count-2))
	assert.Empty(t, plugin.Calls())

	t.Log("after the switch, plugins hear only of the selector that they had not answered")
	takeOver(s)
	toPlugins := s.Kafka.Follow(t, s.Topics.PluginSubscriptions)
	assert.Contains(t, string(toPlugins.First(t, 1)[0].Value), "old-4")
	for _, record := range toPlugins.All(t) {
		assert.NotRegexp(t, `old-[123]`, string(record.Value))
	}
	shown := s.AwaitShown(t, "stays", "its targets", func(stack.Subscription) bool { return true })
	assert.Equal(t, []int{1, 1, 1}, []int{shown.Counts.Accepted, shown.Counts.Rejected, shown.Counts.Pending})
	assert.Empty(t, s.Kafka.Follow(t, s.Topics.Lifecycle).All(t))

	t.Log("the way back lists what was registered since")
	s.Register(t, object{
		"dmiPlugin": plugin.URL, "removedCmHandles": []string{"old-10"}, "createdCmHandles": []object{{"cmHandle": "ours", "moduleSetTag": "lamps"}},
		"updatedCmHandles": []object{{"cmHandle": "old-11", "cmHandleProperties": object{"secret": nil, "segment": "1"}}},
	}).Expect(200)
	assert.Equal(t, strings.ReplaceAll(`{"dmiPlugin":"URL","removedCmHandles":["old-10"]}
{"dmiPlugin":"URL","createdCmHandles":[{"cmHandle":"ours","moduleSetTag":"lamps","trustLevel":"COMPLETE"}]}
{"dmiPlugin":"URL","updatedCmHandles":[{"cmHandle":"old-11","dataProducerIdentifier":"p1","cmHandleProperties":{"secret":null,"segment":"1"}}]}
3 registrations; send them to ONAP's POST /ncmpInventory/v1/ch in this order
`, "URL", plugin.URL), run(0, "export", "onap", "--database-url", database.URL))
	assert.Regexp(t, `(?s)ours +kept +it was registered here.*old-11 +kept +it has changed here`, run(3, append(from, "--dry-run")...))
}

// readerFunc runs when it is read, and gives nothing.
type readerFunc func()

func (f readerFunc) Read([]byte) (int, error) {
	f()
	return 0, io.EOF
}

func TestAnImportOverREST(t *testing.T) {
	t.Parallel()
	var trust atomic.Pointer[string]
	onap := stack.NewPlugin(t, func(w http.ResponseWriter, r *http.Request, call stack.Call) {
		body, known := map[string]string{
			"/cps/api/v2/dataspaces/NCMP-Admin/anchors/ncmp-dmi-registry/node": `[{"dmi-reg:dmi-registry":{"cm-handles":[
				{"id":"a","module-set-tag":"t","dmi-service-name":"http://a.invalid","additional-properties":[{"name":"k","value":"v"}],"state":{"cm-handle-state":"READY","data-sync-enabled":true}},
				{"id":"b","module-set-tag":"t","dmi-service-name":"http://a.invalid","cm-handle-state":"READY","dmi-properties":"{\"k\":\"w\"}"},
				{"id":"c","dmi-service-name":"http://a.invalid","state":{"cm-handle-state":"DELETING"}}]}}]`,
			"/cps/api/v2/dataspaces/NFP-Operational/anchors": `[{"name":"a","schemaSetName":"t"},{"name":"b","schemaSetName":"t"}]`,
			"/ncmp/v1/ch/a/modules/definitions":              `[{"moduleName":"m","revision":"2026-01-01","content":"module m {}"}]`,
			"/ncmpInventory/v1/ch/searchCmHandles":           `[{"cmHandle":"a","trustLevel":"` + *trust.Load() + `"},{"cmHandle":"b","trustLevel":"NONE"}]`,
		}[r.URL.Path]
		stack.Replying(map[bool]int{true: 200, false: 404}[known], body)(w, r, call)
	})
	s, run := onStandby(t)
	shown := func() string {
		handles := exported(t, s)
		const members = "[trustLevel,cmHandleProperties.k,dataSyncEnabled]"
		return handles["a"].Get(members).Raw + handles["b"].Get(members).Raw
	}
	assert.Contains(t, run(2, "import", "onap"), "give --database-url")

	trust.Store(new("NONE"))
	assert.Regexp(t, `(?s)c +refused +its state is "DELETING".*ONAP trusts no handle`, run(3, "import", "onap", "--onap-url", onap.URL))
	assert.Equal(t, `["COMPLETE","v",true]["COMPLETE","w"]`, shown())
	assert.Contains(t, s.Do(t, get, "/ncmp/v1/ch/b/modules/definitions", nil).Body, "module m {}")

	trust.Store(new("COMPLETE"))
	assert.Contains(t, run(3, "import", "onap", "--onap-url", onap.URL), "1 updated, 1 unchanged")
	assert.Equal(t, `["COMPLETE","v",true]["NONE","w"]`, shown())
	assert.Contains(t, run(1, "import", "onap", "--onap-url", onap.URL+"/elsewhere"), "give --database-url")
}
