package bench

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/test/stack"
)

// BenchmarkImport times `ncmpctl import onap`, from its start to its end.
func BenchmarkImport(b *testing.B) {
	requireRealServers(b)
	database := stack.NewONAPDatabase(b)
	database.AddHandles("http://"+stack.FreeAddress(), stack.IDs("old", handles)...)
	var first, again []float64
	for range 3 {
		s := stack.New(b, stack.Options{Env: []string{"NCMP_STANDBY=true"}})
		services := stack.Replicas{s.Gateways[0], s.Coordinators[0]}
		s.Gateways[0].Env = append(s.Gateways[0].Env, "NCMP_COORDINATOR_ADDR="+s.Coordinators[0].GRPC)
		services.Start()
		s.Gateways[:1].AwaitOK(stack.SubscriptionsPath)
		rate := func(outcome string) float64 {
			start := time.Now()
			output, err := stack.Command("ncmpctl", nil, "import", "onap", "--database-url", database.URL, "--gateway", s.Gateways[0].URL()).CombinedOutput()
			require.NoError(b, err, "%s", output)
			require.Contains(b, string(output), fmt.Sprint("handles: ", handles, " ", outcome))
			return handles / time.Since(start).Seconds()
		}
		first, again = append(first, rate("created")), append(again, rate("unchanged"))
		b.Logf("the gateway's peak: %.0f MB", s.Gateways[:1].PeakMB())
		services.Stop()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(slices.Sorted(slices.Values(first))), "handles/s")
	b.ReportMetric(median(slices.Sorted(slices.Values(again))), "handles/s-again")
}

type jobOperation struct {
	Path  string         `json:"path"`
	Op    string         `json:"op"`
	ID    string         `json:"operationId"`
	Value jsontext.Value `json:"value"`
}

type writeJob struct {
	Request struct {
		Data []jobOperation `json:"data"`
	} `json:"dataJobWriteRequest"`
}

// BenchmarkDataJob holds a job of 100,000 operations against decoding and encoding its JSON once, with the gateway's own library.
func BenchmarkDataJob(b *testing.B) {
	requireRealServers(b)
	const operations, producers = 100_000, 4
	var received atomic.Int64
	plugin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := bytes.NewBuffer(make([]byte, 0, r.ContentLength+bytes.MinRead))
		_, _ = body.ReadFrom(r.Body)
		received.Add(int64(bytes.Count(body.Bytes(), []byte(`"operationId"`))))
		_, _ = io.WriteString(w, `{"status":"UP","subJobId":"1"}`)
	}))
	defer plugin.Close()
	s := product(b, 10)
	name := func(n int) string {
		return fmt.Sprint("/SubNetwork=Europe/SubNetwork=Ireland/MeContext=node-", n%handles, "/ManagedElement=1")
	}
	var created []stack.Object
	for n := range handles {
		created = append(created, stack.Object{"cmHandle": fmt.Sprint("node-", n), "alternateId": name(n), "moduleSetTag": "stub", "dataProducerIdentifier": fmt.Sprint("p", n%producers)})
	}
	s.Register(b, stack.Object{"dmiPlugin": plugin.URL, "createdCmHandles": created}).Expect(200)
	s.Kafka.AwaitLength(b, s.Topics.Lifecycle, 2*(handles+10))
	var job writeJob
	for n := range operations {
		value := fmt.Appendf(nil, `{"id":"%d","attributes":{"userLabel":"cell %[1]d","pci":%d}}`, n, n%504)
		job.Request.Data = append(job.Request.Data, jobOperation{name(n) + "/GNBDUFunction=1/NRCellDU=1", "add", fmt.Sprint(n), value})
	}
	body, err := json.Marshal(job)
	require.NoError(b, err)

	var ours, bare []float64
	s.Gateways.ResetPeaks()
	for range *rounds {
		start := time.Now()
		s.Do(b, http.MethodPost, "/do-not-use/dataJobs/1/write", bytes.NewReader(body)).Expect(200)
		ours, start = append(ours, time.Since(start).Seconds()), time.Now()
		var decoded writeJob
		require.NoError(b, json.Unmarshal(body, &decoded))
		_, err := json.Marshal(decoded)
		require.NoError(b, err)
		bare = append(bare, time.Since(start).Seconds())
	}
	require.EqualValues(b, *rounds*operations, received.Load())
	slices.Sort(ours)
	slices.Sort(bare)
	b.Logf("%d MB of JSON: %.3f s through the gateway, which peaked at %.0f MB, and %.3f s to decode and encode", len(body)/1e6, median(ours), s.Gateways.PeakMB(), median(bare))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ours)/median(bare), "x-time")
}
