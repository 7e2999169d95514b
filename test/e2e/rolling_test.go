package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/test/stack"
)

// balance stands in for a Kubernetes Service: each new connection goes to the
// next replica that is not leaving, and stays with it.
func balance(t *testing.T, replicas stack.Replicas, port func(*stack.Process) string, leaving *atomic.Pointer[stack.Process]) string {
	listener := stack.Listen(t, stack.FreeAddress())
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for turn := 0; ; turn++ {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			if replicas[turn%len(replicas)] == leaving.Load() {
				turn++
			}
			server, err := net.Dial("tcp", port(replicas[turn%len(replicas)]))
			if err != nil {
				_ = client.Close()
				continue
			}
			for from, to := range map[net.Conn]net.Conn{client: server, server: client} {
				go func() {
					defer to.Close()
					_, _ = io.Copy(to, from)
				}()
			}
		}
	}()
	return listener.Addr().String()
}

// A caller sends one kind of request again and again, on a connection that it keeps, and repeats none.
type caller struct {
	method, path, body string // {n} is the number of the call
	status             int

	calls atomic.Int64
	ids   []string
}

func (c *caller) run(ctx context.Context, t *testing.T, gateway string) {
	client := &http.Client{Transport: &http.Transport{}, Timeout: stack.Patience}
	defer client.CloseIdleConnections()
	for ; ctx.Err() == nil; c.calls.Add(1) {
		numbered := strings.NewReplacer("{n}", fmt.Sprint(c.calls.Load()))
		request, _ := http.NewRequest(c.method, "http://"+gateway+numbered.Replace(c.path), strings.NewReader(numbered.Replace(c.body)))
		request.Header.Set("Content-Type", "application/json")
		response, err := client.Do(request)
		if !assert.NoError(t, err) {
			return
		}
		body, err := io.ReadAll(response.Body)
		_ = response.Body.Close()
		if !assert.NoError(t, err) || !assert.Equal(t, c.status, response.StatusCode, "%s %s: %s", c.method, c.path, body) {
			return
		}
		var accepted struct{ RequestID string }
		if json.Unmarshal(body, &accepted) == nil && accepted.RequestID != "" {
			c.ids = append(c.ids, accepted.RequestID)
		}
		backoff.Sleep(ctx, 40*time.Millisecond) // the rate of the load
	}
}

func TestARollingRestartOfEveryServiceFailsNoRequest(t *testing.T) {
	restartInTurn(t, thisCommit)
}

func TestARollingUpgradeFromTheLastReleaseFailsNoRequest(t *testing.T) {
	restartInTurn(t, stack.LastRelease(t))
}

// restartInTurn replaces each replica of a release by one of this commit, under load.
// Halfway, every service has one replica of each.
func restartInTurn(t *testing.T, release string) {
	if !stack.Real() {
		t.Skip("SQLite allows one replica")
	}
	t.Parallel()
	s := stack.New(t, stack.Options{Env: []string{"NCMP_DRAIN_DELAY=500ms"}})
	for _, gateway := range s.Gateways {
		gateway.Env = append(gateway.Env, "NCMP_DRAIN_DELAY=5s") // each caller must send once within it
	}
	var leaving atomic.Pointer[stack.Process]
	httpPort, grpcPort := func(p *stack.Process) string { return p.HTTP }, func(p *stack.Process) string { return p.GRPC }
	gateway, stubs := balance(t, s.Gateways, httpPort, &leaving), s.NewReplicas("dmi-plugin-stub")
	plugin := "grpc://" + balance(t, stubs, grpcPort, &leaving)
	urls := plugin + ",http://" + balance(t, stubs, httpPort, &leaving)
	for _, stub := range stubs {
		stub.Env = append(stub.Env, "NCMP_STUB_URLS="+urls, "NCMP_STUB_GATEWAY_URL=http://"+gateway)
	}
	all := stack.Replicas{
		s.Gateways[0], s.Coordinators[0], s.Forwarders[0], stubs[0],
		stubs[1], s.Forwarders[1], s.Coordinators[1], s.Gateways[1],
	}
	for _, replica := range all {
		replica.Release = release
	}
	all.Start()
	devices := stack.IDs("device", 10)
	s.AwaitState(t, "READY", devices...)

	topic := s.Kafka.NewTopic(t)
	text := func(value any) string {
		encoded, err := json.Marshal(value)
		require.NoError(t, err)
		return string(encoded)
	}
	batch := func(operation object) *caller {
		return &caller{method: post, path: "/ncmp/v1/data?topic=" + topic.Name, body: text(object{"operations": []object{operation}}), status: 200}
	}
	singles := &caller{method: get, path: stack.DataPath("device-2", "radio:node") + "&topic=" + topic.Name, status: 200}
	// A create that ran twice would fail.
	reads, writes := batch(stack.Read("1", "radio:node", devices...)), batch(stack.Write("create", "/", `{"async-{n}":1}`, "device-3"))
	subscriptions := &caller{method: post, path: stack.SubscriptionsPath, status: 201, body: text(object{
		"subscriptionId": "rolling-{n}", "predicates": []object{stack.Predicate([]string{"device-7"}, "/path-{n}")},
	})}
	registrations := &caller{method: post, path: "/ncmpInventory/v1/ch", status: 200, body: text(object{
		"dmiPlugin": plugin, "createdCmHandles": []object{{"cmHandle": "new-{n}", "moduleSetTag": "stub"}},
	})}
	callers := []*caller{
		singles, reads, writes, subscriptions, registrations,
		{method: get, path: stack.DataPath("device-1", "radio:node"), status: 200},
		{method: post, path: stack.DataPath("device-5", "/"), body: `{"sync-{n}":1}`, status: 201},
	}
	loading, stop := context.WithCancel(t.Context())
	var load sync.WaitGroup
	defer load.Wait()
	defer stop()
	for _, c := range callers {
		load.Go(func() { c.run(loading, t, gateway) })
	}

	for _, replica := range all {
		leaving.Store(replica)
		replica.Stop()
		replica.Release = thisCommit
		replica.Start().AwaitReady()
		leaving.Store(nil)
		for _, c := range callers {
			before := c.calls.Load()
			stack.Await(t, "more load", func() bool { return c.calls.Load() > before || t.Failed() })
		}
	}
	stop()
	load.Wait()
	require.False(t, t.Failed())

	for _, id := range singles.ids {
		require.Equal(t, "200", topic.AwaitSingle(t, id).Code)
	}
	for _, id := range slices.Concat(reads.ids, writes.ids) {
		for target, code := range stack.Codes(t, topic.Batch(t, id).Complete()) {
			require.Equal(t, "0", code, "%s in %s", target, id)
		}
	}
	for n := range subscriptions.calls.Load() {
		s.AwaitSubscription(t, fmt.Sprint("rolling-", n), "ACCEPTED")
	}
	for n := range registrations.calls.Load() {
		s.AwaitState(t, "READY", fmt.Sprint("new-", n))
	}
	for _, c := range callers {
		t.Logf("%d times %s %s", c.calls.Load(), c.method, c.path)
	}
}
