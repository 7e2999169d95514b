package e2e

import (
	"context"
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	dmiv1 "example.com/ncmp/proto/dmi/v1"
	"example.com/ncmp/test/stack"
)

func writeAsync(t *testing.T, s *stack.Stack, topic *stack.Topic, method, reference, resource string, body any) stack.Single {
	t.Helper()
	return topic.AwaitSingle(t, s.Do(t, method, stack.DataPath(reference, resource)+"&topic="+topic.Name, body).RequestID())
}

// failingOnce is a gRPC plugin whose first write breaks off.
type failingOnce struct {
	dmiv1.UnimplementedDmiServer
	idempotent bool

	mu   sync.Mutex
	keys []string
}

func (p *failingOnce) Describe(context.Context, *dmiv1.DescribeRequest) (*dmiv1.DescribeResponse, error) {
	return &dmiv1.DescribeResponse{IdempotentWrites: p.idempotent}, nil
}

func (p *failingOnce) Write(_ context.Context, write *dmiv1.WriteRequest) (*dmiv1.WriteResponse, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.keys = append(p.keys, write.GetIdempotencyKey()); len(p.keys) == 1 {
		return nil, status.Error(codes.Unavailable, "gone")
	}
	return &dmiv1.WriteResponse{}, nil
}

func (p *failingOnce) serve(t *testing.T) (url string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := grpc.NewServer()
	dmiv1.RegisterDmiServer(server, p)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return "grpc://" + listener.Addr().String()
}

func (p *failingOnce) seen() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.keys)
}

func TestAsyncWrites(t *testing.T) {
	s := start(t)
	topic := s.Kafka.NewTopic(t)
	read := func(device string) stack.Response { return s.Do(t, get, stack.DataPath(device, "port"), nil) }

	overBothProtocols(t, func(t *testing.T, device string) {
		assert.Equal(t, "201", writeAsync(t, s, topic, post, device, "/", `{"port":{"speed":18446744073709551615}}`).Code)
		assert.Equal(t, `{"port":{"speed":18446744073709551615}}`, read(device).Body)
		again := writeAsync(t, s, topic, post, device, "/", `{"port":{"speed":1}}`)
		assert.Equal(t, "409", again.Code)
		assert.Contains(t, string(again.Data), `"statusCode":"123"`)
		assert.Equal(t, "200", writeAsync(t, s, topic, put, device, "port", `{"port":{"speed":2}}`).Code)
		assert.Equal(t, "200", writeAsync(t, s, topic, patch, device, "port", `{"port":{"mtu":3}}`).Code)
		assert.Equal(t, `{"port":{"speed":2,"mtu":3}}`, read(device).Body)
		assert.Equal(t, "204", writeAsync(t, s, topic, del, device, "port", nil).Code)
		read(device).Expect(502)
	})

	t.Run("a batch's writes reach each device in order", func(t *testing.T) {
		devices := []string{"device-3", "/SubNetwork=Lab/ManagedElement=device-4", "device-3"}
		asText := stack.Write("patch", "port", `"{\"port\": {\"mtu\": 3}}"`, devices...)
		results := runBatch(t, s, topic, stack.Write("create", "/", `{"port":{"speed":1,"old":1}}`, append(devices, "ghost")...),
			stack.Write("update", "port", `{"port":{"speed":2,"gone":1}}`, devices...), asText, stack.Write("delete", "port/gone", "", devices...),
			stack.Read("read", "radio:node/name", "device-5"))
		codes := map[string]int{}
		for _, result := range results {
			codes[result.Code]++
		}
		assert.Equal(t, map[string]int{"0": 13, "100": 1}, codes)
		for _, device := range devices {
			assert.Equal(t, `{"port":{"speed":2,"mtu":3}}`, read(device).Body)
		}
	})

	t.Run("a result says what is known of the write, and nothing is sent twice", func(t *testing.T) {
		plugin := stack.NewPlugin(t, func(w http.ResponseWriter, r *http.Request, _ stack.Call) {
			var code int
			if _, err := fmt.Sscanf(r.URL.Path, "/dmi/v1/ch/says-%d", &code); err != nil {
				panic(http.ErrAbortHandler)
			}
			w.WriteHeader(code)
		})
		targets := s.CreateReady(t, plugin.URL, "says-200", "says-400", "says-408", "says-500", "says-503", "says-307", "hangs-up")
		targets = slices.Concat(targets, s.CreateReady(t, deadPlugin("http"), "dead-rest"), s.CreateReady(t, deadPlugin("grpc"), "dead-grpc"))
		id := s.Batch(t, topic, "", stack.Write("update", "a", `{"a":1}`, targets...)).RequestID()
		assert.Equal(t, map[string]string{
			"says-200": "0", "says-400": "123", "says-408": "122", "says-500": "122", "says-503": "122", "says-307": "122",
			"hangs-up": "122", "dead-rest": "102", "dead-grpc": "102",
		}, stack.Codes(t, topic.Batch(t, id).Final(s)))
		assert.Len(t, plugin.Calls(), 7)
		assert.Equal(t, stack.Counts{Total: 9, Succeeded: 1, Failed: 8, Unknown: 5}, s.AwaitEnd(t, id).Counts)
	})

	t.Run("a write that broke off is repeated only for a plugin that honours its key", func(t *testing.T) {
		careful, plain := &failingOnce{idempotent: true}, &failingOnce{}
		targets := slices.Concat(s.CreateReady(t, careful.serve(t), "careful"), s.CreateReady(t, plain.serve(t), "plain"))
		assert.Equal(t, map[string]string{"careful": "0", "plain": "122"}, stack.Codes(t, runBatch(t, s, topic, stack.Write("update", "a", `{"a":1}`, targets...))))
		assert.Len(t, plain.seen(), 1)
		writeAsync(t, s, topic, put, "careful", "a", `{"a":2}`)
		keys := careful.seen()
		require.Len(t, keys, 3)
		assert.Equal(t, keys[0], keys[1])
		assert.NotEqual(t, keys[0], keys[2])
	})

	t.Run("a plugin cannot answer a write on Kafka", func(t *testing.T) {
		release := make(gate)
		plugin := stack.NewPlugin(t, func(w http.ResponseWriter, r *http.Request, _ stack.Call) {
			release.wait(r)
			w.WriteHeader(400)
		})
		write := stack.Write("update", "a", `{"a":1}`, s.CreateReady(t, plugin.URL, "forged")...)
		write["operationId"] = "op"
		id := s.Batch(t, topic, "", write).RequestID()
		s.Kafka.Publish(t, pluginAnswer(s, id, success("forged", "{}")))
		s.Kafka.AwaitCommitted(t, "results", s.Topics.Results)
		close(release)
		assert.Equal(t, map[string]string{"forged": "123"}, stack.Codes(t, topic.Batch(t, id).Final(s)))
	})

	t.Run("a body must match its digest", func(t *testing.T) {
		const body = `{"signed":1}`
		sha, md := sha256.Sum256([]byte(body)), md5.Sum([]byte(body))
		for header, value := range map[string]string{
			"Content-Digest": "crc32c=:AAAA:, sha-256=:" + base64.StdEncoding.EncodeToString(sha[:]) + ":", "Content-MD5": base64.StdEncoding.EncodeToString(md[:]),
		} {
			for _, query := range []string{"", "&topic=" + topic.Name} {
				assertRefused(t, s.Do(t, put, stack.DataPath("device-6", "signed")+query, `{"signed":2}`, header, value), 400, "does not match its "+header)
				s.Do(t, put, stack.DataPath("device-6", "signed")+query, body, header, value).Expect(200)
			}
		}
		assertRefused(t, s.Do(t, put, stack.DataPath("device-6", "signed"), body, "Content-Digest", "crc32c=:AAAA:"), 400, "cannot be checked")
	})

	t.Run("targets can be found by a search", func(t *testing.T) {
		s.Register(t, object{"updatedCmHandles": []object{
			{"cmHandle": "device-7", "publicCmHandleProperties": object{"site": "Cork"}}, {"cmHandle": "device-8", "publicCmHandleProperties": object{"site": "Cork"}},
		}}).Expect(200)
		o := stack.Write("create", "/", `{"port":{"speed":7}}`)
		delete(o, "targetIds")
		o["targetQuery"] = json.RawMessage(`{"cmHandleQueryParameters":[{"conditionName":"hasAllProperties","conditionParameters":[{"site":"Cork"}]}]}`)
		assert.Equal(t, map[string]string{"device-7": "0", "device-8": "0"}, stack.Codes(t, runBatch(t, s, topic, o)))
		o["targetQuery"] = json.RawMessage(`{"cmHandleQueryParams":[]}`)
		assertRefused(t, s.Batch(t, topic, "", o), 400, "cmHandleQueryParams")
	})
}

func TestMaxFailures(t *testing.T) {
	s := start(t, "NCMP_PLUGIN_MAX_UNANSWERED=40")
	run := func(t *testing.T, maxFailures int, operations ...object) stack.Status {
		return s.AwaitEnd(t, s.Do(t, post, "/ncmp/v1/data?keep=true", object{"maxFailures": maxFailures, "operations": operations}).RequestID())
	}
	refusing := stack.NewPlugin(t, func(w http.ResponseWriter, r *http.Request, _ stack.Call) {
		if !strings.Contains(r.URL.Path, "/good-") {
			w.WriteHeader(404)
		}
	})
	bad, good := s.CreateReady(t, refusing.URL, stack.IDs("bad", 500)...), s.CreateReady(t, refusing.URL, stack.IDs("good", 500)...)

	t.Run("a write that is wrong for all reaches that many devices", func(t *testing.T) {
		status := run(t, 3, stack.Write("update", "a", "{}", bad...))
		assert.Equal(t, []string{"cancelled", "maxFailures"}, []string{status.State, status.CancelledBy})
		assert.Equal(t, stack.Counts{Total: 500, Failed: 500, Cancelled: 497}, status.Counts)
		assert.Len(t, refusing.Calls(), 3)
	})
	t.Run("unknown targets count before anything is sent", func(t *testing.T) {
		assert.Equal(t, stack.Counts{Total: 502, Failed: 502, Cancelled: 500}, run(t, 2, stack.Write("update", "a", "{}", append(good, "ghost-1", "ghost-2")...)).Counts)
		assert.Len(t, refusing.Calls(), 3)
	})
	t.Run("fewer failures stop nothing", func(t *testing.T) {
		status := run(t, 3, stack.Write("update", "a", "{}", slices.Concat(bad[:2], good)...))
		assert.Equal(t, "completed", status.State)
		assert.Equal(t, stack.Counts{Total: 502, Succeeded: 500, Failed: 2}, status.Counts)
	})
	t.Run("a failure holds back the device's next write", func(t *testing.T) {
		operations := []object{stack.Write("update", "a", "{}", good[:50]...), stack.Write("create", "a", "{}", bad[0]), stack.Write("delete", "a", "", bad[0])}
		id := run(t, 1, operations...).RequestID
		assert.Contains(t, stack.Pages[stack.Target](t, s, stack.RequestPath(id)+"/targets?state=cancelled", "targets"),
			stack.Target{OperationID: "delete", Reference: bad[0], CmHandle: bad[0], State: "failed", StatusCode: "121"})
	})
	t.Run("reads stop too", func(t *testing.T) {
		status := run(t, 1, stack.Read("op", "a", bad...))
		assert.Equal(t, "cancelled", status.State)
		assert.Greater(t, status.Counts.Cancelled, 400)
	})
}

func TestWritesThatWait(t *testing.T) {
	s := start(t, "NCMP_PLUGIN_MAX_CALLS=8")
	topic := s.Kafka.NewTopic(t)
	release := make(gate)
	plugin := stack.NewPlugin(t, func(_ http.ResponseWriter, r *http.Request, _ stack.Call) {
		if strings.Contains(r.URL.Path, "/stuck-") {
			release.wait(r)
		}
	})
	stuck := s.CreateReady(t, plugin.URL, stack.IDs("stuck", 40)...)
	s.CreateReady(t, plugin.URL, "quick")
	big := s.Batch(t, topic, "", stack.Write("update", "a", "{}", stuck...)).RequestID()
	plugin.AwaitCalls(t, 4)

	assert.Equal(t, "200", writeAsync(t, s, topic, put, "quick", "a", "{}").Code, "stuck devices leave room for another request")

	late := s.Do(t, put, stack.DataPath("stuck-1", "late")+"&timeout=100ms&topic="+topic.Name, "{}").RequestID()
	assert.Contains(t, string(topic.AwaitSingle(t, late).Data), `"statusCode":"120"`, "a write behind another expires unsent")
	cancelled := s.Do(t, put, stack.DataPath("stuck-1", "cancelled")+"&topic="+topic.Name, "{}").RequestID()
	last := s.Do(t, put, stack.DataPath("stuck-1", "last")+"&topic="+topic.Name, "{}").RequestID()
	s.Do(t, post, stack.RequestPath(cancelled)+"/cancel", nil).Expect(200)
	assert.Contains(t, string(topic.AwaitSingle(t, cancelled).Data), `"statusCode":"121"`)

	close(release)
	assert.Equal(t, 40, s.AwaitEnd(t, big).Counts.Succeeded)
	assert.Equal(t, "200", topic.AwaitSingle(t, last).Code)
	assert.Len(t, plugin.Calls(), 42)
}
