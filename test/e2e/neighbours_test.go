package e2e

import (
	"net/http"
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

func TestLoadOfSilentDevices(t *testing.T) {
	l := startLoaded(t)
	defer l.watchMemory(t, 60)()
	devices := l.devices(t, stack.Scale(2000, 600))
	id := l.Batch(t, l.topic, "", stack.Read("read", stack.Answer{Silent: true}.String(), devices...)).RequestID()
	l.plugin.AwaitActive(t, 3)
	for range 10 { // each lets the batch have more calls
		l.neighbour()
	}
	assert.Zero(t, l.Status(t, id).Counts.Failed, "the neighbour has not waited for a timeout")
	l.plugin.Release()
	l.neighbourUntilIdle(t)
	assert.Equal(t, map[string]int{"0": len(devices)}, l.awaitCodes(t, id))
}

func TestLoadOfALargeWriteToSlowDevices(t *testing.T) {
	l := startLoaded(t)
	defer l.watchMemory(t, 80)()
	body, devices := `"`+strings.Repeat("x", 1<<20)+`"`, l.devices(t, stack.Scale(200, 40))
	id := l.Batch(t, l.topic, "", stack.Write("update", stack.Answer{Silent: true}.String(), `{"text":`+body+`}`, devices...)).RequestID()
	l.plugin.AwaitActive(t, 2)
	for range 10 {
		l.neighbour()
	}
	l.plugin.Release()
	l.neighbourUntilIdle(t)
	assert.Equal(t, map[string]int{"0": len(devices)}, l.awaitCodes(t, id))
}

func TestLoadOfAnswersThatTrickle(t *testing.T) {
	l := startLoaded(t)
	defer l.watchMemory(t, 90)()
	devices := l.devices(t, 9)
	neighbour := stack.Neighbour(t, func() {
		read := stack.Read("read", stack.Answer{Bytes: 1_500_000}.String(), devices[8])
		require.Equal(t, map[string]int{"112": 1}, l.awaitCodes(t, l.Batch(t, l.topic, "", read).RequestID()))
	})
	id := l.Batch(t, l.topic, "", stack.Read("read", stack.Answer{Bytes: stack.Scale(50, 5) * megabyte, Stall: true}.String(), devices[:8]...)).RequestID()
	l.plugin.AwaitActive(t, 8)
	neighbour()
	l.plugin.Release()
	assert.Equal(t, map[string]int{"112": 8}, l.awaitCodes(t, id))
}

// The answers take turns for memory, for longer than the plugin's timeout, which must not run meanwhile.
func TestLoadOfSlowLargeAnswers(t *testing.T) {
	l := startLoaded(t, "NCMP_PLUGIN_TIMEOUT=10s", "NCMP_MAX_STORED_BYTES_PER_REQUEST=2GiB")
	defer l.watchMemory(t, 110)()
	answer, devices := stack.Answer{Bytes: stack.Scale(24, 4) * megabyte, Trickle: 3 * time.Second}, l.devices(t, stack.Scale(60, 24))
	id := l.Batch(t, l.topic, "", stack.Read("read", answer.String(), devices...)).RequestID()
	l.plugin.AwaitActive(t, 3)
	l.neighbourUntilIdle(t)
	assert.Equal(t, map[string]int{"112": len(devices)}, l.awaitCodes(t, id))
}

func TestLoadOfKeptResults(t *testing.T) {
	l := startLoaded(t, "NCMP_MAX_STORED_BYTES=4MiB")
	devices := l.devices(t, 50)
	read := func(key string, devices ...string) string {
		body := object{"operations": []object{stack.Read("read", stack.Answer{Bytes: 100_000}.String(), devices...)}}
		return l.Do(t, post, "/ncmp/v1/data?keep=true", body, "Idempotency-Key", key).RequestID()
	}
	hoard := read("hoard", devices...)
	assert.Positive(t, l.awaitCodes(t, hoard)["112"])
	assert.Equal(t, map[string]int{"112": 1}, l.awaitCodes(t, read("while full", devices[0])))
	l.neighbour()

	l.Do(t, del, stack.RequestPath(hoard), nil).Expect(204)
	l.Do(t, get, stack.RequestPath(hoard), nil).Expect(404)
	assert.Equal(t, map[string]int{"0": 1}, l.awaitCodes(t, read("afterwards", devices[0])))
	calls := l.plugin.Arrived.Load()
	assert.Equal(t, hoard, read("hoard", devices...), "its key lives on")
	assert.Equal(t, calls, l.plugin.Arrived.Load())
}

func TestLoadOfSmallRequestsLetsALargeOneIn(t *testing.T) {
	l := startLoaded(t, "NCMP_MAX_OPEN_TARGETS=100")
	devices, slow := l.devices(t, 60), stack.Answer{Delay: 300 * time.Millisecond}.String()
	var done atomic.Bool
	var refusals atomic.Int64
	var senders sync.WaitGroup
	senders.Go(func() {
		for !done.Load() && backoff.Sleep(t.Context(), 5*time.Millisecond) {
			if l.Batch(t, l.topic, "", stack.Read("small", slow, devices[:10]...)).Status == 429 {
				refusals.Add(1)
			}
		}
	})
	defer senders.Wait()
	defer done.Store(true)
	stack.Await(t, "the limit to be reached", func() bool { return refusals.Load() > 5 })
	tries := 0
	stack.Await(t, "the large request to be accepted", func() bool {
		backoff.Sleep(t.Context(), 200*time.Millisecond)
		tries++
		return l.Batch(t, l.topic, "", stack.Read("large", "small", devices...)).Status == 200
	})
	t.Logf("it took %d tries", tries)
}

// ONAP's plugin serves five calls at a time, and applies the others however long they have waited.
func TestLoadOfWritesToAPluginWithAQueue(t *testing.T) {
	s := stack.StartForLoad(t, stack.Options{Env: stack.Scale(nil, []string{"NCMP_PLUGIN_TIMEOUT=10s"})})
	slots := make(chan struct{}, 5)
	plugin := stack.NewPlugin(t, func(http.ResponseWriter, *http.Request, stack.Call) {
		slots <- struct{}{}
		backoff.Sleep(t.Context(), stack.Scale(3*time.Second, 500*time.Millisecond))
		<-slots
	})
	devices := s.CreateReady(t, plugin.URL, stack.IDs("queued", stack.Scale(400, 130))...)
	id := s.Batch(t, s.Kafka.NewTopic(t), "", stack.Write("update", "a", "{}", devices...)).RequestID()
	for part := range 4 {
		plugin.AwaitCalls(t, (part+1)*len(devices)/4)
	}
	assert.Equal(t, stack.Counts{Total: len(devices), Succeeded: len(devices)}, s.AwaitEnd(t, id).Counts)
}
