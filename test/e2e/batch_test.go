package e2e

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/test/stack"
)

func runBatch(t *testing.T, s *stack.Stack, topic *stack.Topic, operations ...object) []stack.Result {
	t.Helper()
	return topic.Batch(t, s.Batch(t, topic, "", operations...).RequestID()).Complete()
}

func summaries(results []stack.Result) (lines []string) {
	for _, r := range results {
		lines = append(lines, strings.TrimSpace(fmt.Sprintln(r.Operation, r.Target, r.Code, r.Data)))
	}
	return lines
}

func TestBatch(t *testing.T) {
	s := start(t, "NCMP_PLUGIN_MAX_CALLS=4")
	topic := s.Kafka.NewTopic(t)

	overBothProtocols(t, func(t *testing.T, device string) {
		s.Do(t, post, stack.DataPath(device, "/"), `{"c":{"n":18446744073709551615,"m":1,"o":2}}`).Expect(201)
		read := stack.Read("op-1", "c", "/SubNetwork=Lab/ManagedElement="+device)
		read["options"] = "(fields=n;m)"
		record := runBatch(t, s, topic, read)[0].Record
		assert.Equal(t, `{"data":{"responses":[{"operationId":"op-1","ids":["`+device+`"],"resourceIdentifier":"c","options":"(fields=n;m)",`+
			`"statusCode":"0","statusMessage":"Successfully applied changes","result":{"c":{"n":18446744073709551615,"m":1}}}]}}`, string(record.Value))
		for header, want := range map[string]string{
			"ce_specversion": "1.0", "ce_source": "DMI", "ce_destination": topic.Name, "ce_expectedresults": "1",
			"ce_dataschema": "urn:cps:org.onap.cps.ncmp.events.async1_0_0.DataOperationEvent:1.0.0",
		} {
			assert.Equal(t, want, record.Header(header), header)
		}
		_, err := time.Parse(time.RFC3339, record.Header("ce_time"))
		assert.NoError(t, err)
	})

	t.Run("each kind of failure has its code", func(t *testing.T) {
		s.Create(t, stack.NewPlugin(t, stack.Hanging).URL, "", "advised")
		s.CreateReady(t, deadPlugin("grpc"), "dead")
		s.CreateReady(t, stack.NewPlugin(t, stack.Replying(400, "")).URL, "refusing")
		s.CreateReady(t, stack.NewPlugin(t, stack.Replying(408, "")).URL, "slow")
		s.Stub.Behave(t, "device-3", object{"failStatus": 500})
		results := runBatch(t, s, topic, stack.Read("op", "radio:node", "device-1", "device-3", "advised", "gh\x00ost", "", "dead", "refusing", "slow"))
		assert.Equal(t, map[string]string{
			"device-1": "0", "device-3": "103", "advised": "101", "gh\x00ost": "100", "": "100", "dead": "102", "refusing": "103", "slow": "102",
		}, stack.Codes(t, results))
	})

	t.Run("operations may share an id, and targets may repeat", func(t *testing.T) {
		results := runBatch(t, s, topic,
			stack.Read("same", "radio:node/name", "device-1", "device-2", "/SubNetwork=Lab/ManagedElement=device-1"),
			stack.Read("same", "radio:node/cell=1/id", "device-2", "ghost", "ghost"))
		assert.ElementsMatch(t, []string{
			`same device-1 0 {"radio:name":"device-1"}`, `same device-1 0 {"radio:name":"device-1"}`, `same device-2 0 {"radio:name":"device-2"}`,
			`same device-2 0 {"radio:id":1}`, "same ghost 100", "same ghost 100",
		}, summaries(results))
	})

	t.Run("a batch without targets is answered", func(t *testing.T) {
		results := topic.Batch(t, s.Batch(t, topic, "", stack.Read("op", "a")).RequestID())
		assert.Empty(t, results.Complete())
		assert.Zero(t, results.Expected)
	})

	t.Run("a plugin that refuses batches gets single reads", func(t *testing.T) {
		for _, status := range []int{404, 405, 500, 501} {
			s.Stub.Behave(t, "", object{"batchStatus": status})
			assert.ElementsMatch(t, []string{`a device-1 0 {"radio:name":"device-1"}`, `a device-2 0 {"radio:name":"device-2"}`, "b device-1 103", "b device-2 103"},
				summaries(runBatch(t, s, topic, stack.Read("a", "radio:node/name", "device-1", "device-2"), stack.Read("b", "nothing", "device-1", "device-2"))))
		}
	})

	t.Run("those reads are parallel and bounded", func(t *testing.T) {
		var active, arrived, excess atomic.Int64
		full := make(chan struct{})
		plugin := stack.NewPlugin(t, func(w http.ResponseWriter, r *http.Request, _ stack.Call) {
			if r.URL.Path == "/dmi/v1/data" {
				w.WriteHeader(http.StatusNotImplemented)
				return
			}
			defer active.Add(-1)
			if active.Add(1) > 4 {
				excess.Add(1)
			}
			if arrived.Add(1) == 4 {
				close(full)
			}
			<-full
			_, _ = io.WriteString(w, "{}")
		})
		assert.Len(t, runBatch(t, s, topic, stack.Read("op", "a", s.CreateReady(t, plugin.URL, stack.IDs("plain", 100)...)...)), 100)
		assert.Zero(t, excess.Load())
	})
}

func TestTenThousandTargetsOverHealthySilentAndDeadPlugins(t *testing.T) {
	s := start(t, "NCMP_PLUGIN_TIMEOUT=20s")
	topic := s.Kafka.NewTopic(t)
	silent := s.CreateReady(t, "http://"+s.AddStub("NCMP_STUB_SILENT=true").HTTP, stack.IDs("silent", 3333)...)
	dead := s.CreateReady(t, deadPlugin("http"), stack.IDs("dead", 3333)...)
	healthy := s.CreateReady(t, "grpc://"+s.Stub.GRPC, stack.IDs("healthy", 3334)...)

	id := s.Batch(t, topic, "", stack.Read("op", "radio:node/name", slices.Concat(silent, dead, healthy)...)).RequestID()
	results := topic.Batch(t, id).Final(s)

	require.Len(t, stack.Codes(t, results), 10000)
	silentSoFar := 0
	for _, r := range results { // in the order of their one partition
		if strings.HasPrefix(r.Target, "healthy") {
			require.Equal(t, []string{"0", `{"radio:name":"` + r.Target + `"}`}, []string{r.Code, r.Data})
			require.Zero(t, silentSoFar, "a healthy target's result waited for a timeout")
			continue
		}
		require.Equal(t, "102", r.Code)
		if strings.HasPrefix(r.Target, "silent") {
			silentSoFar++
		}
	}
	assert.Equal(t, len(silent), silentSoFar)
}

func TestTheLargestBatch(t *testing.T) {
	s := start(t)
	topic, ids := s.Kafka.NewTopic(t), stack.IDs("ghost", 100_001)
	assertRefused(t, s.Batch(t, topic, "", stack.Read("a", "/", ids[:60_000]...), stack.Read("b", "/", ids[60_000:]...)), 413, "NCMP_MAX_TARGETS")
	ids[0] = "device-1"
	codes := stack.Codes(t, runBatch(t, s, topic, stack.Read("op", "/", ids[:100_000]...)))
	assert.Len(t, codes, 100_000)
	assert.Equal(t, "0", codes["device-1"])
	assert.Equal(t, "100", codes["ghost-100000"])
}

func TestABatchThatRunsOutOfTime(t *testing.T) {
	s := start(t, "NCMP_PLUGIN_MAX_UNANSWERED=8")
	topic := s.Kafka.NewTopic(t)
	ids := s.CreateReady(t, "grpc://"+s.Stub.GRPC, stack.IDs("mute", 10)...)
	for _, id := range ids {
		s.Stub.Behave(t, id, object{"silent": true})
	}

	readAsync(t, s, topic, "device-1", "radio:node", "") // the first waits for connections and a consumer group
	stuck := topic.Batch(t, s.Batch(t, topic, "&timeout=10s", stack.Read("op", "/", ids...)).RequestID())
	assert.Equal(t, "200", readAsync(t, s, topic, "device-1", "radio:node", "").Code)
	assert.Empty(t, stuck.SoFar(), "a request on the same plugin waited for the batch")

	counts := map[string]int{}
	for _, r := range stuck.Final(s) {
		counts[r.Code+" "+r.Message]++
	}
	assert.Equal(t, map[string]int{"102 dmi plugin service is not responding": 4, "120 request expired before it was sent to the dmi plugin": 6}, counts)
}
