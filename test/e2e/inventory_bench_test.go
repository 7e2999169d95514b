package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/test/stack"
)

// BenchmarkInventory runs the inventory of ONAP's load test, and then one ten
// times as large. Run it with -benchtime=1x, on the real servers.
func BenchmarkInventory(b *testing.B) {
	var small map[string]float64
	b.Run("50k", func(b *testing.B) { small = measureInventory(b, 50_000) })
	b.Run("untagged", func(b *testing.B) {
		r := startInventoryRun(b, 20_000)
		r.change("register", r.handles, 2*r.handles, `{"dmiPlugin":"grpc://`+r.Stub.GRPC+`","createdCmHandles":[%s]}`,
			func(n int) string { return fmt.Sprintf(`{"cmHandle":"ch-%d"}`, n) })
	})
	b.Run("500k", func(b *testing.B) {
		for cost, large := range measureInventory(b, 500_000) {
			if small != nil {
				b.ReportMetric(large/small[cost], cost+"-x-50k")
			}
		}
	})
}

// followed is how many single registrations are timed on their way to the other replica.
const followed = 10

type inventoryRun struct {
	*stack.Stack
	b       *testing.B
	handles int
}

func startInventoryRun(b *testing.B, handles int) inventoryRun {
	r := inventoryRun{stack.New(b, stack.Options{Env: []string{"NCMP_STUB_DEVICES=0"}}), b, handles}
	b.Cleanup(func() {
		r.Gateways.Stop()
		r.Kafka.Delete(b, r.Topics.Lifecycle)
	})
	append(r.Gateways, r.Stub).Start()
	b.ReportMetric(0, "ns/op")
	return r
}

func measureInventory(b *testing.B, handles int) (costs map[string]float64) {
	r := startInventoryRun(b, handles)
	costs = map[string]float64{}
	costs["register"] = r.change("register", handles, 2*handles, `{"dmiPlugin":"http://`+r.Stub.HTTP+`","createdCmHandles":[%s]}`, func(n int) string {
		return fmt.Sprintf(`{"cmHandle":"ch-%[1]d","alternateId":"/SubNetwork=Europe/SubNetwork=Ireland/MeContext=MyRadioNode%[1]d/ManagedElement=MyManagedElement%[1]d",`+
			`"moduleSetTag":"tag%[2]c","dataProducerIdentifier":"producer","cmHandleProperties":{"neType":"RadioNode","systemId":%[1]d},`+
			`"publicCmHandleProperties":{"Color":"yellow","Size":"small","Shape":"cube","systemName":"ncmp"}}`, n, 'A'+n%5)
	})
	costs["search"] = r.searchAll()
	r.follow()
	costs["remove"] = r.change("remove", followed, 4*handles+2*followed, `{"removedCmHandles":[%s]}`, func(n int) string { return fmt.Sprintf(`"ch-%d"`, n) })
	for _, gateway := range r.Gateways {
		costs["memory"] = max(costs["memory"], gateway.PeakResidentMB())
	}
	b.ReportMetric(costs["memory"], "peak-MB")
	return costs
}

// post reads the answer without the checks that tests make, which would take most of the time.
func (r inventoryRun) post(turn int, path string, body []byte, answer io.Writer) {
	response, err := http.Post("http://"+r.Gateways[turn%len(r.Gateways)].HTTP+path, "application/json", bytes.NewReader(body))
	require.NoError(r.b, err)
	defer response.Body.Close()
	_, err = io.Copy(answer, response.Body)
	require.NoError(r.b, err)
	require.Equal(r.b, http.StatusOK, response.StatusCode)
}

// change registers all handles, in turn on each replica, and returns the seconds until their events are on Kafka.
func (r inventoryRun) change(name string, ready, events int, envelope string, entry func(int) string) float64 {
	const perRequest = 2000
	var bodies [][]byte
	for first := 0; first < r.handles; first += perRequest {
		entries := make([]string, perRequest)
		for i := range entries {
			entries[i] = entry(first + i)
		}
		bodies = append(bodies, fmt.Appendf(nil, envelope, strings.Join(entries, ",")))
	}
	began := time.Now()
	for turn, body := range bodies {
		r.post(turn, "/ncmpInventory/v1/ch", body, io.Discard)
	}
	stack.Await(r.b, "every replica to show the change", func() bool {
		return r.Gateways.Metric(`cps_ncmp_inventory_cm_handles_by_state{state="READY"}`) == float64(ready*len(r.Gateways))
	})
	r.b.ReportMetric(float64(r.handles)/time.Since(began).Seconds(), name+"/s")
	r.Kafka.Admin(r.b, func(client sarama.Client, _ sarama.ClusterAdmin) {
		partitions, err := client.Partitions(r.Topics.Lifecycle)
		require.NoError(r.b, err)
		stack.Await(r.b, "the lifecycle events", func() bool {
			var published int64
			for _, partition := range partitions {
				end, err := client.GetOffset(r.Topics.Lifecycle, partition, sarama.OffsetNewest)
				require.NoError(r.b, err)
				published += end
			}
			return published >= int64(events)
		})
	})
	took := time.Since(began).Seconds()
	r.b.ReportMetric(float64(r.handles)/took, name+"-with-events/s")
	return took
}

// follow reports the longest that a change took to reach the memory of a replica which nobody asked for it.
func (r inventoryRun) follow() {
	var worst time.Duration
	for n := range followed {
		r.post(0, "/ncmpInventory/v1/ch", fmt.Appendf(nil, `{"createdCmHandles":[{"cmHandle":"extra-%d","moduleSetTag":"tagA"}]}`, n), io.Discard)
		began := time.Now()
		stack.Await(r.b, "the last replica to follow", func() bool {
			last := r.Gateways[len(r.Gateways)-1:]
			return last.Metric(`cps_ncmp_inventory_cm_handles_by_state{state="READY"}`) == float64(r.handles+n+1)
		})
		worst = max(worst, time.Since(began))
	}
	r.b.ReportMetric(float64(worst.Milliseconds()), "follow-ms")
}

// searchAll reports the search that comes closest to its allowance, and returns the seconds that all took.
func (r inventoryRun) searchAll() (total float64) {
	type light struct {
		ID       string `json:"cmHandle"`
		Alt      string `json:"alternateId"`
		Tag      string `json:"moduleSetTag"`
		Producer string `json:"dataProducerIdentifier"`
		Trust    string `json:"trustLevel"`
	}
	type full struct {
		light
		Public [1]map[string]string `json:"publicCmHandleProperties"`
		State  struct {
			State    string `json:"cmHandleState"`
			Updated  string `json:"lastUpdateTime"`
			DataSync bool   `json:"dataSyncEnabled"`
			Sync     struct {
				Operational struct {
					State string `json:"syncState"`
				} `json:"operational"`
			} `json:"dataSyncState"`
		} `json:"state"`
	}
	searches := []struct {
		name    string
		body    object
		matches int
	}{
		{"all", stack.SearchBody(), r.handles},
		{"module", stack.SearchBody(stack.Condition("hasAllModules", "moduleName", "radio")), r.handles},
		{"property", stack.SearchBody(stack.Condition("hasAllProperties", "systemName", "ncmp")), r.handles},
		{"private", stack.SearchBody(stack.Condition("hasAllAdditionalProperties", "neType", "RadioNode")), r.handles},
		{"plugin", stack.SearchBody(stack.Condition("cmHandleWithDmiPlugin", "dmiPluginName", "http://"+r.Stub.HTTP)), r.handles},
		{"trust", stack.SearchBody(stack.Condition("cmHandleWithTrustLevel", "trustLevel", "COMPLETE")), r.handles},
		{"path", stack.SearchBody(stack.CpsPath("//state[@cm-handle-state='READY']")), r.handles},
		{"nothing", stack.SearchBody(stack.CpsPath("//public-properties[@name='Color' and @value='red' or @value>7]")), 0},
	}
	fastest := func(work func()) (best float64) {
		best = math.Inf(1)
		for range max(1, 150_000/r.handles) {
			began := time.Now()
			work()
			best = min(best, time.Since(began).Seconds())
		}
		return best
	}
	var worst float64
	for path, decoded := range map[string]any{
		"/ncmpInventory/v1/ch/searches": &[]string{}, "/ncmpInventory/v2/ch/searches": &[]light{}, "/ncmpInventory/v1/ch/searchCmHandles": &[]full{},
	} {
		var whole bytes.Buffer
		r.post(0, path, []byte("{}"), &whole)
		require.NoError(r.b, json.Unmarshal(whole.Bytes(), decoded))
		runtime.GC()
		encoding := fastest(func() { require.NoError(r.b, json.NewEncoder(io.Discard).Encode(decoded)) })
		times := fmt.Sprintf("%s: encoding/json %.0f ms", path, 1000*encoding)
		size := whole.Len()
		for turn, search := range searches {
			body, err := json.Marshal(search.body)
			require.NoError(r.b, err)
			took := fastest(func() {
				whole.Reset()
				r.post(turn, path, body, &whole)
			})
			allowance, expected := 0.05, len("[]")
			if search.matches > 0 {
				allowance, expected = allowance+2*encoding, size
			}
			require.Equal(r.b, expected, whole.Len(), search.name)
			total, worst = total+took, max(worst, took/allowance)
			times += fmt.Sprintf(", %s %.0f", search.name, 1000*took)
		}
		r.b.Log(times)
	}
	r.b.ReportMetric(worst, "worst-search/allowance")
	return total
}
