package e2e

import (
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

// quickRereads shortens the pauses between the reads of one device.
const quickRereads = "NCMP_CONFIG_MIN_INTERVAL=100ms"

func startWithCopies(t *testing.T, env ...string) *stack.Stack {
	t.Parallel()
	return stack.Start(t, stack.Options{ConfigManagers: true, Coordinators: true, Env: append(env, quickRereads)})
}

func cached(device, resource string) string {
	return "/ncmp/v1/ch/" + url.PathEscape(device) + "/data/ds/ncmp-datastore:operational?resourceIdentifier=" + url.QueryEscape(resource)
}

func cacheQuery(device, path string) string {
	return "/ncmp/v1/ch/" + device + "/data/ds/ncmp-datastore:operational/query?cps-path=" + url.QueryEscape(path)
}

func setDataSync(t *testing.T, s *stack.Stack, device, enabled string) {
	s.Do(t, put, "/ncmp/v1/ch/"+device+"/data-sync?dataSyncEnabled="+enabled, nil).Expect(200)
}

func awaitAnswer(t *testing.T, s *stack.Stack, path, text string) {
	t.Helper()
	stack.AwaitValue(t, text+" from "+path, func() (stack.Response, bool) {
		answer := s.Do(t, get, path, nil)
		return answer, strings.Contains(answer.Body, text)
	})
}

func TestONAPsCache(t *testing.T) {
	s := startWithCopies(t)
	const synchronized = `"syncState":"SYNCHRONIZED","lastSyncTime":"2`

	t.Run("it is empty until data sync is on", func(t *testing.T) {
		assertRefused(t, s.Do(t, get, cached("device-1", "/"), nil), 404, "DataNode not found")
		assert.Equal(t, "[]", s.Do(t, get, cacheQuery("device-1", "//books"), nil).Expect(200).Body)
		for _, device := range []string{"device-1", "device-2"} {
			setDataSync(t, s, device, "true")
			awaitAnswer(t, s, "/ncmp/v1/ch/"+device+"/state", synchronized)
			s.Do(t, get, cached(device, "/"), nil).Expect(200)
		}
		assert.Equal(t, []string{"device-1", "device-2"}, s.Find(t, stack.CpsPath("//operational[@sync-state='SYNCHRONIZED']")))
	})

	t.Run("reads", func(t *testing.T) {
		const science, opticks = `{"code":"02","name":"Science"}`, `{"title":"Opticks","authors":["Isaac Newton"],"price":20}`
		for path, expected := range map[string]string{
			cached("device-1", "/bookstore"):                                                      `{"stores:bookstore":{"bookstore-name":"Harbour Books"}}`,
			cached("/SubNetwork=Lab/ManagedElement=device-2", "/bookstore/categories"):            `{"stores:categories":[{"code":"01","name":"Voyages"},` + science + `]}`,
			cached("device-1", "/bookstore/categories[@code='02']") + "&include-descendants=true": `{"stores:categories":[{"code":"02","books":[` + opticks + `],"name":"Science"}]}`,
			cacheQuery("device-1", "//books[@price>12]/ancestor::categories"): `[{"anchorName":"device-1","dataspace":"NFP-Operational",` +
				`"xpath":"/bookstore/categories[@code='02']","leaves":` + science + `,"childDataNodes":[]}]`,
		} {
			answer := s.Do(t, get, path, nil).Expect(200)
			assert.Equal(t, expected, answer.Body)
			assert.Equal(t, "false", answer.Header.Get("NCMP-Stale"))
			readAt, err := time.Parse(time.RFC3339, answer.Header.Get("NCMP-Read-At"))
			require.NoError(t, err)
			assert.True(t, readAt.Before(time.Now()))
		}
		assert.Regexp(t, `^{"ncm:netconf-state":{},"radio:node":{"name":"device-1","serial-number":\d+},"stores:bookstore":{"bookstore-name":"Harbour Books"}}$`,
			s.Do(t, get, cached("device-1", ""), nil).Expect(200).Body)
		assert.Contains(t, s.Do(t, get, cacheQuery("device-1", "/bookstore")+"&include-descendants=true", nil).Body, `/books[@title='Opticks']","leaves":`+opticks)
	})

	t.Run("refusals", func(t *testing.T) {
		for _, resource := range []string{"/bookstore/bookstore-name", "/absent", "/stores:bookstore", "//categories"} {
			assertRefused(t, s.Do(t, get, cached("device-1", resource), nil), 404, "DataNode not found")
		}
		assertRefused(t, s.Do(t, get, cached("device-1", "stores:bookstore"), nil), 400, "Error while parsing cpsPath expression")
		assertRefused(t, s.Do(t, get, cacheQuery("device-1", "/"), nil), 400, "expected a name")
		assertRefused(t, s.Do(t, get, cached("nobody", "/"), nil), 404, "Cm handle not found")
		assertRefused(t, s.Do(t, get, strings.Replace(cacheQuery("device-1", "//a"), ":", ":passthrough-", 1), nil), 400, "is not supported")
		assertRefused(t, s.Do(t, put, cached("device-1", "/"), "{}"), 400, "is not supported")
		assertRefused(t, s.Do(t, get, cached("device-1", "/")+"&keep=true", nil), 400, "async reads")
		s.Create(t, deadPlugin("http"), "", "never")
		assertRefused(t, s.Do(t, get, cached("never", "/"), nil), 500, "Anchor not found")
	})

	t.Run("a write makes it stale until the device is read", func(t *testing.T) {
		s.Do(t, post, stack.DataPath("device-2", "stores:bookstore"), `{"categories":[{"code":"03","name":"Maps"}]}`).Expect(201)
		answer := s.Do(t, get, cached("device-2", "/bookstore/categories"), nil).Expect(200)
		assert.True(t, answer.Header.Get("NCMP-Stale") == "true" || strings.Contains(answer.Body, "Maps"))
		awaitAnswer(t, s, cached("device-2", "/bookstore/categories"), "Maps")
	})

	t.Run("switched off it is empty, and switched on it is read anew", func(t *testing.T) {
		setDataSync(t, s, "device-1", "false")
		assertRefused(t, s.Do(t, get, cached("device-1", "/bookstore"), nil), 404, "DataNode not found")
		assert.Contains(t, s.Do(t, get, "/ncmp/v1/ch/device-1/state", nil).Body, `{"syncState":"NONE_REQUESTED"}`)
		s.Stub.Do(t, post, "/dmi/v1/ch/device-1/data/ds/"+stack.Running+"?resourceIdentifier=stores:bookstore",
			object{"operation": "patch", "dataType": "application/json", "data": `{"bookstore":{"bookstore-name":"Quay Books"}}`}).Expect(200)
		setDataSync(t, s, "device-1", "true")
		awaitAnswer(t, s, "/ncmp/v1/ch/device-1/state", synchronized)
		assert.Contains(t, s.Do(t, get, cached("device-1", "/bookstore"), nil).Body, "Quay Books")
	})

	t.Run("it is SYNCHRONIZED only once it holds data, and an event of any kind is forwarded and refreshes it", func(t *testing.T) {
		var name atomic.Value
		plugin := stack.NewPlugin(t, func(w http.ResponseWriter, r *http.Request, call stack.Call) {
			if held, _ := name.Load().(string); held == "" || r.URL.Query().Get("options") != "(fields=stores:bookstore)" {
				w.WriteHeader(http.StatusNotFound)
			} else {
				stack.Replying(200, `{"stores:bookstore":{"bookstore-name":"`+held+`","categories":[{"code":"1","books":[{"title":"A","price":"5"}]}]}}`)(w, r, call)
			}
		})
		s.CreateReady(t, plugin.URL, "onap")
		setDataSync(t, s, "onap", "true")
		calls := plugin.AwaitCalls(t, 6)
		assert.Contains(t, calls[0].URI, "/dmi/v1/ch/onap/data/ds/ncmp-datastore%3Apassthrough-operational?resourceIdentifier=%2F&options=%28fields%3D")
		assert.Contains(t, s.Do(t, get, "/ncmp/v1/ch/onap/state", nil).Body, `"UNSYNCHRONIZED"`)
		name.Store("Easons")
		awaitAnswer(t, s, "/ncmp/v1/ch/onap/state", synchronized)
		assert.Contains(t, s.Do(t, get, cacheQuery("onap", "//books"), nil).Body, `"leaves":{"title":"A","price":5}`)

		name.Store("Hodges")
		forwarded := s.Kafka.Follow(t, s.Topics.ChangesOut)
		s.Kafka.Publish(t, kafka.Record{Topic: s.Topics.ChangesIn, Key: []byte("onap"), Value: []byte(`{"data":"unusable"}`), Headers: []kafka.Header{
			{Key: "ce_specversion", Value: "1.0"}, {Key: "ce_id", Value: "1"}, {Key: "ce_source", Value: "ONAP-DMI-PLUGIN"}, {Key: "ce_type", Value: "change"},
		}})
		forwarded.Nth(t, "onap", 1)
		awaitAnswer(t, s, cached("onap", "/bookstore"), "Hodges")
	})
}
