package e2e

import (
	"crypto/rand"
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

// collector takes OTLP over HTTP, and keeps each span as "service: name".
type collector struct {
	mu    sync.Mutex
	spans map[string]collectedSpan
}

type collectedSpan struct{ trace, parent, name string }

func (c *collector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var data otlp.TracesData
	body, err := io.ReadAll(r.Body)
	if err != nil || proto.Unmarshal(body, &data) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, origin := range data.GetResourceSpans() {
		service := ""
		for _, attribute := range origin.GetResource().GetAttributes() {
			if attribute.GetKey() == "service.name" {
				service = attribute.GetValue().GetStringValue()
			}
		}
		for _, scope := range origin.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				c.spans[hex.EncodeToString(span.GetSpanId())] = collectedSpan{
					hex.EncodeToString(span.GetTraceId()), hex.EncodeToString(span.GetParentSpanId()), service + ": " + span.GetName(),
				}
			}
		}
	}
}

// await waits for a line of spans in a record's trace, each the child of the one before.
func (c *collector) await(t *testing.T, record kafka.Record, want ...string) {
	t.Helper()
	stack.Await(t, strings.Join(want, " > "), func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, span := range c.spans {
			var line []string
			for ; span.trace == traceID(record.Header("traceparent")); span = c.spans[span.parent] {
				line = slices.Insert(line, 0, span.name)
			}
			if slices.Equal(line, want) {
				return true
			}
		}
		return false
	})
}

func traceID(traceparent string) string {
	return strings.Split(traceparent+"-none", "-")[1]
}

func newTraceparent() string {
	id := make([]byte, 16)
	_, _ = rand.Read(id)
	return "00-" + hex.EncodeToString(id) + "-00f067aa0ba902b7-01"
}

func TestOneTraceLeadsFromTheCallToTheClientsRecord(t *testing.T) {
	spans := &collector{spans: map[string]collectedSpan{}}
	server := httptest.NewServer(spans)
	t.Cleanup(server.Close)
	s := start(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+server.URL, "OTEL_BSP_SCHEDULE_DELAY=50", "OTEL_TRACES_SAMPLER=parentbased_always_on")
	topic := s.Kafka.NewTopic(t)
	const single, deliver = "ncmp-gateway: GET /ncmp/v1/ch/:ref/data/ds/:datastore", "response-forwarder: deliver results"
	submitted := func(entry string, rest ...string) []string {
		return append([]string{entry, "ncmp-gateway: ncmp.v1.Requests/Submit", "response-forwarder: ncmp.v1.Requests/Submit"}, rest...)
	}

	t.Run("the caller's trace, through a gRPC plugin", func(t *testing.T) {
		caller := newTraceparent()
		record := readAsync(t, s, topic, "device-1", "radio:node", "", "traceparent", caller, "tracestate", "app=1").Record
		assert.Equal(t, traceID(caller), traceID(record.Header("traceparent")))
		assert.Equal(t, "app=1", record.Header("tracestate"))
		spans.await(t, record, submitted(single, "response-forwarder: dmi.v1.Dmi/StartRead", "dmi-plugin-stub: dmi.v1.Dmi/StartRead", deliver)...)
	})
	t.Run("a new trace for a malformed one, through a REST plugin", func(t *testing.T) {
		record := readAsync(t, s, topic, "device-2", "radio:node", "", "traceparent", "00-no").Record
		spans.await(t, record, submitted(single, "response-forwarder: POST", "dmi-plugin-stub: POST /dmi/v1/ch/:id/data/ds/:datastore", deliver)...)
	})
	t.Run("a write by message", func(t *testing.T) {
		caller := newTraceparent()
		s.Kafka.Publish(t, kafka.Record{
			Topic: s.Topics.Requests,
			Value: []byte(`{"operations":[{"operation":"create","operationId":"1","datastore":"` + stack.Running + `","resourceIdentifier":"/","data":{"a":1},"targetIds":["device-3"]}]}`),
			Headers: []kafka.Header{
				{Key: "ce_id", Value: "traced"}, {Key: "ce_source", Value: "test"}, {Key: "ce_destination", Value: topic.Name}, {Key: "traceparent", Value: caller},
			},
		})
		record := topic.Await(t, func(r kafka.Record) bool { return r.Header("ce_correlationid") == "traced" })
		require.Equal(t, traceID(caller), traceID(record.Header("traceparent")))
		entry := "ncmp-gateway: process " + s.Topics.Requests
		spans.await(t, record, submitted(entry, "response-forwarder: dmi.v1.Dmi/Write", "dmi-plugin-stub: dmi.v1.Dmi/Write")...)
		spans.await(t, record, submitted(entry, deliver)...)
	})
	t.Run("the ledger keeps it, even for a forwarder that does not trace", func(t *testing.T) {
		s.Stub.Behave(t, "device-5", object{"silent": true})
		caller := newTraceparent()
		id := s.Do(t, get, stack.DataPath("device-5", "radio:node")+"&timeout=3s&topic="+topic.Name, nil, "traceparent", caller).RequestID()
		s.Forwarders.Stop()
		for _, forwarder := range s.Forwarders {
			forwarder.Env = append(forwarder.Env, "OTEL_SDK_DISABLED=true")
		}
		s.Forwarders.Start()
		assert.Equal(t, traceID(caller), traceID(topic.AwaitSingle(t, id).Record.Header("traceparent")))
		assert.Empty(t, readAsync(t, s, topic, "device-1", "radio:node", "", "traceparent", caller).Record.Header("traceparent"))
	})

	spans.mu.Lock()
	defer spans.mu.Unlock()
	for _, span := range spans.spans {
		assert.NotRegexp(t, "actuator|Health|ListRoutes", span.name, "probes and polls make no spans")
	}
}
