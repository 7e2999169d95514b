package e2e

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

func heartbeatOf(s *stack.Stack, id, level string) kafka.Record {
	return kafka.Record{
		Topic: s.Topics.Heartbeats, Key: []byte(id), Value: []byte(`{"data":{"trustLevel":"` + level + `"}}`),
		Headers: []kafka.Header{{Key: "ce_specversion", Value: "1.0"}, {Key: "ce_id", Value: id}},
	}
}

func serveOnLoopback(t *testing.T, server *grpc.Server) (url string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return "grpc://" + listener.Addr().String()
}

func TestTrust(t *testing.T) {
	s := start(t, "NCMP_HEALTH_INTERVAL=300ms", "NCMP_HEALTH_TIMEOUT=1m")
	topic := s.Kafka.Follow(t, s.Topics.Trust)
	// awaitChanges expects exactly these events of a handle, each written as old>new.
	awaitChanges := func(t *testing.T, id string, expected ...string) {
		t.Helper()
		var changes []string
		stack.Await(t, "the trust events of "+id, func() bool {
			seen := map[string]bool{}
			changes = nil
			for _, record := range topic.Records() {
				var event struct {
					Data struct {
						AttributeValueChange [1]struct{ OldAttributeValue, NewAttributeValue string }
					}
				}
				require.NoError(t, json.Unmarshal(record.Value, &event))
				if change := event.Data.AttributeValueChange[0]; string(record.Key) == id && !seen[record.Header("ce_id")] {
					seen[record.Header("ce_id")], changes = true, append(changes, change.OldAttributeValue+">"+change.NewAttributeValue)
				}
			}
			return len(changes) >= len(expected)
		})
		require.Equal(t, expected, changes)
		_, level, _ := strings.Cut(expected[len(expected)-1], ">")
		assert.Contains(t, timeless(t, s, "/ncmp/v2/ch/"+id), `"trustLevel":"`+level+`"`)
	}
	const lost, regained = "COMPLETE>NONE", "NONE>COMPLETE"
	var status atomic.Value
	status.Store("UP")
	plugin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != get || r.URL.Path != "/actuator/health" {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = io.WriteString(w, `{"status":"`+status.Load().(string)+`"}`)
	}))
	t.Cleanup(plugin.Close)
	s.Register(t, object{"dmiDataPlugin": plugin.URL, "dmiModelPlugin": "http://" + s.Stub.HTTP, "createdCmHandles": []object{
		{"cmHandle": "well", "moduleSetTag": "stub"}, {"cmHandle": "ill", "moduleSetTag": "stub", "trustLevel": "NONE"},
	}}).Expect(200)

	t.Run("heartbeats set a device's level, and only a change is an event", func(t *testing.T) {
		awaitChanges(t, "ill", ">NONE")
		s.Kafka.Publish(t, heartbeatOf(s, "well", "COMPLETE"), heartbeatOf(s, "well", "NONE"), heartbeatOf(s, "well", "NONE"))
		awaitChanges(t, "well", lost)
		s.Kafka.Publish(t, kafka.Record{
			Topic: s.Topics.Heartbeats, Headers: []kafka.Header{{Key: "content-type", Value: "application/cloudevents+json"}},
			Value: []byte(`{"specversion":"1.0","id":"well","source":"DMI","type":"t","data":{"data":{"trustLevel":"COMPLETE"}}}`),
		})
		awaitChanges(t, "well", lost, regained)

		record := topic.Await(t, func(r kafka.Record) bool { return string(r.Key) == "well" })
		assert.JSONEq(t, `{"data":{"attributeValueChange":[{"attributeName":"trustLevel","oldAttributeValue":"COMPLETE","newAttributeValue":"NONE"}]}}`, string(record.Value))
		for name, value := range map[string]string{
			"ce_specversion": "1.0", "ce_source": "NCMP", "ce_correlationid": "well", "ce_type": "org.onap.cps.ncmp.events.avc.ncmp_to_client.AvcEvent",
			"ce_dataschema": "urn:cps:org.onap.cps.ncmp.events:inventory-event:1.0.0",
		} {
			assert.Equal(t, value, record.Header(name))
		}
		t.Run("ONAP's schema", func(t *testing.T) {
			schema := stack.UpstreamSchema(t, "master/ncmp/avc/avc-event-schema-1.0.0.json")
			delete(stack.At(schema, "definitions", "Data"), "required") // it names a field that does not exist
			stack.RequireValid(t, schema, record.Value)
		})
	})

	t.Run("a bad heartbeat is dead-lettered, and holds no other up", func(t *testing.T) {
		s.CreateReady(t, stack.NewPlugin(t, serveModules).URL, "steady")
		s.Kafka.Publish(t, heartbeatOf(s, "ghost", "NONE"), heartbeatOf(s, "steady", "none"), heartbeatOf(s, "", "NONE"), heartbeatOf(s, "steady", "NONE"))
		awaitChanges(t, "steady", lost)
		letters := s.Kafka.Follow(t, s.Topics.DeadLetters)
		for details, reason := range map[string]kafka.Reason{`"ghost"`: kafka.Unmatched, "the value must be": kafka.Unreadable, "ce_id": kafka.Unreadable} {
			letter := letters.Await(t, func(r kafka.Record) bool { return strings.Contains(r.Header(kafka.HeaderDetails), details) })
			assert.Equal(t, string(reason), letter.Header(kafka.HeaderReason))
		}
	})

	t.Run("gRPC plugins are polled, and a slow or silent one harms nobody", func(t *testing.T) {
		var slowAnswers atomic.Int64
		slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			time.Sleep(1200 * time.Millisecond) // ONAP gives up after a second
			_, _ = io.WriteString(w, `{"status":"UP"}`)
			slowAnswers.Add(1)
		}))
		t.Cleanup(slow.Close)
		silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
		t.Cleanup(func() {
			_ = silent.Listener.Close()
			silent.CloseClientConnections()
		})
		server, reported := grpc.NewServer(), health.NewServer()
		grpc_health_v1.RegisterHealthServer(server, reported)
		for id, url := range map[string]string{"slow": slow.URL, "silent": silent.URL, "grpc": serveOnLoopback(t, server), "plain": serveOnLoopback(t, grpc.NewServer())} {
			s.CreateReady(t, url, id)
		}
		reported.Shutdown()
		awaitChanges(t, "grpc", lost)
		reported.Resume()
		awaitChanges(t, "grpc", lost, regained)
		server.Stop()
		awaitChanges(t, "grpc", lost, regained, lost)
		stack.Await(t, "slow answers", func() bool { return slowAnswers.Load() >= 2 })
		assert.Subset(t, s.Find(t, stack.Condition("cmHandleWithTrustLevel", "trustLevel", "COMPLETE")), []string{"slow", "plain"})
	})

	t.Run("a plugin that is down stays so through a registration and a restart", func(t *testing.T) {
		status.Store("DOWN")
		awaitChanges(t, "well", lost, regained, lost)
		s.CreateReady(t, plugin.URL, "late", "moving")
		awaitChanges(t, "late", ">NONE")
		s.Do(t, post, "/ncmpInventory/v1/plugins/move", object{"from": plugin.URL, "to": stack.NewPlugin(t, serveModules).URL, "cmHandles": []string{"moving"}}).Expect(200)
		awaitChanges(t, "moving", ">NONE", regained)

		s.Gateways.Stop()
		s.Gateways.Start()
		none := s.Find(t, stack.Condition("cmHandleWithTrustLevel", "trustLevel", "NONE"))
		assert.Subset(t, none, []string{"steady", "well", "ill", "late"})
		assert.False(t, slices.Contains(none, "moving"))

		s.Kafka.Publish(t, heartbeatOf(s, "ill", "COMPLETE"), heartbeatOf(s, "late", "NONE"))
		s.Kafka.AwaitCommitted(t, "heartbeats", s.Topics.Heartbeats)
		status.Store("UP")
		awaitChanges(t, "well", lost, regained, lost, regained)
		awaitChanges(t, "ill", ">NONE", regained)
		awaitChanges(t, "late", ">NONE")
	})
}
