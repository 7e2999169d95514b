package e2e

import (
	"bufio"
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

	"example.com/ncmp/test/stack"
)

const megabyte = 1_000_000

// A loaded stack has a plugin for the load, and a neighbour who reads and writes other devices of that plugin.
type loaded struct {
	*stack.Stack
	plugin *stack.LoadPlugin
	// topic is the load's. Nothing follows it, since its results can be large.
	topic     *stack.Topic
	neighbour func()
}

func startLoaded(t *testing.T, env ...string) *loaded {
	l := &loaded{Stack: stack.StartForLoad(t, stack.Options{Env: env, Coordinators: true}), plugin: stack.NewLoadPlugin(t)}
	l.topic = l.Kafka.NewUnreadTopic(t)
	own, devices := l.Kafka.NewTopic(t), l.CreateReady(t, l.plugin.URL, stack.IDs("neighbour", 3)...)
	l.neighbour = stack.Neighbour(t, func() {
		id := l.Batch(t, own, "", stack.Read("read", "small", devices...), stack.Write("update", "small", "{}", devices[0])).RequestID()
		for _, result := range own.Batch(t, id).Complete() {
			require.Equal(t, "0", result.Code, result.Data)
		}
		l.Do(t, get, stack.DataPath(devices[1], "small"), nil).Expect(200)
	})
	return l
}

func (l *loaded) devices(t *testing.T, count int) []string {
	return l.CreateReady(t, l.plugin.URL, stack.IDs("loaded", count)...)
}

// watchMemory allows each service to grow by scaledMB in a scaled-down test.
func (l *loaded) watchMemory(t *testing.T, scaledMB float64) (check func()) {
	return slices.Concat(l.Gateways, l.Forwarders, l.Coordinators).WatchMemory(t, scaledMB)
}

// neighbourUntilIdle repeats the neighbour's work until no request runs, since each phase of one loads the services in another way.
func (l *loaded) neighbourUntilIdle(t *testing.T) {
	t.Helper()
	for l.neighbour(); !l.Idle(t); {
		l.neighbour()
	}
}

// neighbourDuring repeats the neighbour's work until the clients are done.
func (l *loaded) neighbourDuring(clients *sync.WaitGroup) {
	var done atomic.Bool
	go func() {
		clients.Wait()
		done.Store(true)
	}()
	for l.neighbour(); !done.Load(); {
		l.neighbour()
	}
}

// awaitCodes counts a request's targets by code.
func (l *loaded) awaitCodes(t *testing.T, id string) map[string]int {
	t.Helper()
	l.AwaitEnd(t, id)
	codes := map[string]int{}
	for _, target := range stack.Pages[stack.Target](t, l.Stack, stack.RequestPath(id)+"/targets?limit=10000", "targets") {
		codes[target.StatusCode]++
	}
	return codes
}

func TestLoadOfLargeAsyncReads(t *testing.T) {
	l := startLoaded(t)
	defer l.watchMemory(t, 120)()
	var ids []string
	for _, device := range l.devices(t, 40) {
		ids = append(ids, l.Do(t, get, stack.DataPath(device, stack.Answer{Bytes: stack.Scale(50, 4) * megabyte}.String())+"&topic="+l.topic.Name, nil).RequestID())
	}
	l.neighbourUntilIdle(t)
	for _, id := range ids {
		assert.Equal(t, map[string]int{"112": 1}, l.awaitCodes(t, id))
	}
}

func TestLoadOfWritesWithLargeAnswers(t *testing.T) {
	l := startLoaded(t)
	defer l.watchMemory(t, 60)()
	id := l.Batch(t, l.topic, "", stack.Write("update", stack.Answer{Bytes: stack.Scale(50, 8) * megabyte}.String(), "{}", l.devices(t, 48)...)).RequestID()
	l.neighbourUntilIdle(t)
	assert.Equal(t, map[string]int{"0": 48}, l.awaitCodes(t, id))
}

func TestLoadOfLargeSynchronousReads(t *testing.T) {
	l := startLoaded(t)
	defer l.watchMemory(t, 140)() // the answers come to 192 MB
	size := stack.Scale(50, 8) * megabyte
	var readers sync.WaitGroup
	defer readers.Wait()
	for _, device := range l.devices(t, 24) {
		readers.Go(func() {
			response, err := http.Get(l.Gateways[0].URL() + stack.DataPath(device, stack.Answer{Bytes: size}.String()))
			if assert.NoError(t, err) {
				defer response.Body.Close()
				read, _ := io.Copy(io.Discard, response.Body)
				assert.EqualValues(t, size, read)
			}
		})
	}
	stack.Await(t, "the reads to arrive", func() bool { return l.plugin.Arrived.Load() >= 24 })
	l.neighbourDuring(&readers)
}

// stall sends GETs, and reads no more of each answer than its status until the test ends.
func (l *loaded) stall(t *testing.T, path string, clients int) (statuses map[int]int) {
	arrived := make(chan int)
	for range clients {
		connection, err := net.Dial("tcp", l.Gateways[0].HTTP)
		require.NoError(t, err)
		t.Cleanup(func() { _ = connection.Close() })
		require.NoError(t, connection.(*net.TCPConn).SetReadBuffer(4096))
		go func() {
			var status int
			_, _ = fmt.Fprintf(connection, "GET %s HTTP/1.1\r\nHost: ncmp\r\n\r\n", path)
			_, _ = fmt.Fscanf(bufio.NewReader(connection), "HTTP/1.1 %d", &status)
			arrived <- status
		}()
	}
	statuses = map[int]int{}
	for range clients {
		statuses[<-arrived]++
	}
	return statuses
}

func TestLoadOfClientsThatStopReading(t *testing.T) {
	l := startLoaded(t)
	devices, large := l.devices(t, 10), stack.Answer{Bytes: 5 * megabyte}.String()
	kept := l.Batch(t, l.topic, "&keep=true", stack.Read("pages", stack.Answer{Bytes: 900_000}.String(), devices...), stack.Read("link", large, devices[0])).RequestID()
	var link string
	for _, result := range l.Kept(t, kept, "") {
		if _, url, isLink := strings.Cut(string(result.Result), `"url":"http://`); isLink {
			link = url[strings.Index(url, "/"):strings.Index(url, `"`)]
		}
	}
	defer l.watchMemory(t, 110)()
	clients := stack.Scale(300, 40)
	for _, path := range []string{stack.DataPath(devices[0], large), stack.RequestPath(kept) + "/results", link} {
		statuses := l.stall(t, path, clients)
		t.Logf("%.40s: %v", path, statuses)
		assert.Positive(t, statuses[200])
		assert.Equal(t, clients, statuses[200]+statuses[429])
		l.neighbour()
	}
}

func TestLoadOfManyMediumAnswers(t *testing.T) {
	readFromThreePlugins(t, stack.Scale(300, 50), stack.Answer{Bytes: 900_000, Delay: time.Second})
}

// These are too small to wait for memory, and are fetched faster than they are settled.
func TestLoadOfAFleetsConfigurations(t *testing.T) {
	readFromThreePlugins(t, stack.Scale(10_000, 500), stack.Answer{Bytes: 20_000})
}

func readFromThreePlugins(t *testing.T, devicesEach int, answer stack.Answer) {
	l := startLoaded(t)
	var devices []string
	for i, plugin := range []*stack.LoadPlugin{l.plugin, stack.NewLoadPlugin(t), stack.NewLoadPlugin(t)} {
		devices = append(devices, l.CreateReady(t, plugin.URL, stack.IDs(fmt.Sprint("at", i), devicesEach)...)...)
	}
	t.Cleanup(func() { l.Kafka.Delete(t, l.Topics.Results) })
	defer l.watchMemory(t, 250)()
	id := l.Batch(t, l.topic, "", stack.Read("read", answer.String(), devices...)).RequestID()
	stack.Await(t, "the reads to be under way", func() bool { return l.plugin.Arrived.Load() > 30 })
	l.neighbourUntilIdle(t)
	assert.Equal(t, map[string]int{"0": len(devices)}, l.awaitCodes(t, id))
}

func TestLoadOfQueriesForTheWholeFleet(t *testing.T) {
	l := startLoaded(t)
	handles := stack.Scale(100_000, 10_000) - 13
	for ids := range slices.Chunk(stack.IDs("fleet", handles), 10_000) {
		l.CreateReady(t, stack.NewLoadPlugin(t).URL, ids...)
	}
	defer l.watchMemory(t, 130)()
	all := object{"operations": []object{{
		"operation": "read", "operationId": "all", "datastore": stack.Running, "targetQuery": object{}, "resourceIdentifier": "small",
	}}}
	answers := make([]stack.Response, 16)
	var clients sync.WaitGroup
	for i := range answers {
		clients.Go(func() {
			answers[i] = l.Do(t, post, "/ncmp/v1/data?timeout=5s&topic="+l.topic.Name, all)
		})
	}
	l.neighbourDuring(&clients)
	l.neighbourUntilIdle(t)
	refused := 0
	for _, answer := range answers {
		if answer.Status == 429 {
			refused++
		} else {
			counts := l.AwaitEnd(t, answer.RequestID()).Counts
			assert.Equal(t, handles+13, counts.Succeeded+counts.Failed)
		}
	}
	t.Logf("%d of %d got 429", refused, len(answers))
	assert.Less(t, refused, len(answers))
}

func TestLoadOfOperationsOnHandlesWithLargeProperties(t *testing.T) {
	l := startLoaded(t)
	plugin, secret := stack.NewLoadPlugin(t), strings.Repeat("s", 8000)
	plugin.Needs, plugin.HoldsBatches = secret, true
	var handles, operations []object
	ids := stack.IDs("heavy", stack.Scale(1000, 100))
	for _, id := range ids {
		handles = append(handles, object{"cmHandle": id, "moduleSetTag": "stub", "cmHandleProperties": object{"key": secret}})
	}
	l.Register(t, object{"dmiPlugin": plugin.URL, "createdCmHandles": handles}).Expect(200)
	l.AwaitState(t, "READY", ids[len(ids)-1])
	for i := range stack.Scale(100, 40) {
		operations = append(operations, []object{stack.Read(fmt.Sprint(i), "small", ids...), stack.Write("update", "small", "{}", ids...)}[i%10/9])
	}
	defer l.watchMemory(t, 100)()
	id := l.Batch(t, l.topic, "", operations...).RequestID()
	stack.Await(t, "batch calls to wait for memory", func() bool { return l.Forwarders.Metric(`ncmp_budget_waiting{pool="memory"}`) > 0 })
	l.neighbour()
	stored := stack.AwaitValue(t, "the handles to count as stored", func() (float64, bool) {
		bytes := l.Forwarders[:1].Metric("ncmp_stored_bytes")
		return bytes, bytes > float64(len(secret)) // an earlier sample may have the neighbour's write
	})
	assert.InEpsilon(t, len(ids)*len(secret), stored, 0.01)
	plugin.Release()
	l.neighbourUntilIdle(t)
	assert.Equal(t, map[string]int{"0": len(operations) * len(ids)}, l.awaitCodes(t, id))
}

func TestLoadOfAHugeSubscription(t *testing.T) {
	l := startLoaded(t)
	defer l.watchMemory(t, 150)()
	body := `{"subscriptionId":"huge","predicates":[{}` + strings.Repeat(",{}", stack.Scale(10, 3)*megabyte) + "]}"
	assertRefused(t, l.Do(t, post, stack.SubscriptionsPath, body), 413, "NCMP_SUBSCRIPTION_MAX_UNITS")
	l.neighbour()
}
