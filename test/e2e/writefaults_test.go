package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/test/stack"
)

// sized gives the full size of a test on the real servers, and a part of it under the race detector.
func sized(full, embedded int) int {
	if stack.Real() {
		return full
	}
	return embedded
}

func TestNumberedWritesWhileForwardersAreKilled(t *testing.T) {
	s := start(t, quickTakeover, shortLeases)
	topic := s.Kafka.NewTopic(t)
	count := sized(1000, 200)

	// The first kill comes while the device holds a write, and the others wherever the forwarders are.
	held, holding := count/4, make(chan struct{})
	var mu sync.Mutex
	var arrived []int
	var inFlight atomic.Int64
	device := stack.NewPlugin(t, func(w http.ResponseWriter, r *http.Request, _ stack.Call) {
		defer inFlight.Add(-1)
		assert.Equal(t, int64(1), inFlight.Add(1), "writes go one at a time")
		number, _ := strconv.Atoi(r.URL.Query().Get("resourceIdentifier"))
		mu.Lock()
		arrived = append(arrived, number)
		mu.Unlock()
		if number == held {
			close(holding)
			<-r.Context().Done()
		} else if number%7 == 0 {
			w.WriteHeader(http.StatusConflict)
		}
	})
	s.CreateReady(t, device.URL, "numbered")

	ids := make([]string, count)
	send := func(from, to int) {
		for number := from; number < to; number++ {
			ids[number] = s.Do(t, put, stack.DataPath("numbered", strconv.Itoa(number))+"&topic="+topic.Name, "{}").RequestID()
		}
	}
	restart := func() {
		s.Forwarders.Kill()
		s.StartForwarders()
	}
	send(0, count/2)
	<-holding
	restart()
	send(count/2, count)
	for _, reached := range []int{count / 2, count * 3 / 4} {
		device.AwaitCalls(t, reached)
		restart()
	}

	topic.AwaitSingle(t, ids[count-1])
	mu.Lock()
	defer mu.Unlock()
	var known, unknown []int
	for number, id := range ids {
		result := topic.AwaitSingle(t, id)
		var failure struct{ StatusCode string }
		require.NoError(t, json.Unmarshal(result.Data, &failure))
		if failure.StatusCode == "122" {
			unknown = append(unknown, number)
			continue
		}
		known = append(known, number)
		require.Equal(t, map[bool]string{true: "409", false: "200"}[number%7 == 0], result.Code, "write %d", number)
	}
	assert.Contains(t, unknown, held)
	assert.LessOrEqual(t, len(unknown), 3, "a kill leaves at most one write of a device unknown")
	assert.Len(t, slices.Compact(slices.Sorted(slices.Values(arrived))), len(arrived), "no write arrives twice")
	assert.Equal(t, known, slices.DeleteFunc(arrived, func(number int) bool { return slices.Contains(unknown, number) }))

	first := map[string]string{}
	for _, record := range topic.All(t) {
		if earlier, repeated := first[string(record.Key)]; repeated {
			require.Equal(t, earlier, string(record.Value), "a result that comes again is the same")
		}
		first[string(record.Key)] = string(record.Value)
	}
	t.Logf("%d writes, %d unknown", count, len(unknown))
}

func TestARollingRestartLeavesNoWriteUnknown(t *testing.T) {
	s := start(t)
	s.Stub.Behave(t, "", object{"delay": "300ms"})
	var operations []object
	for i := range 8 {
		operations = append(operations, stack.Write("create", "/", fmt.Sprintf(`{"leaf-%d":1}`, i), stack.IDs("device", 10)...))
	}
	id := s.Do(t, post, "/ncmp/v1/data?keep=true", object{"operations": operations}).RequestID()
	stack.Await(t, "writes to be under way", func() bool { return s.Status(t, id).Counts.Succeeded > 0 })
	for _, forwarder := range s.Forwarders {
		forwarder.Stop()
		forwarder.Start().AwaitReady()
	}
	s.Gateways.AwaitOK(stack.RequestPath(id))
	assert.Equal(t, stack.Counts{Total: 80, Succeeded: 80}, s.AwaitEnd(t, id).Counts)
}

func TestALargeWriteIsCancelledHalfway(t *testing.T) {
	s := start(t)
	topic := s.Kafka.NewTopic(t)
	count := sized(50_000, 2000)

	// Past the half, devices take their write only after the cancellation.
	release := make(gate)
	var arrived atomic.Int64
	var written sync.Map
	plugin := stack.NewPlugin(t, func(_ http.ResponseWriter, r *http.Request, _ stack.Call) {
		if arrived.Add(1) > int64(count/2) {
			release.wait(r)
		}
		_, twice := written.LoadOrStore(strings.Split(r.URL.Path, "/")[4], true)
		assert.False(t, twice)
	})
	devices := s.CreateReady(t, plugin.URL, stack.IDs("node", count)...)

	id := s.Batch(t, topic, "", stack.Write("create", "/", `{"mark":1}`, devices...)).RequestID()
	plugin.AwaitCalls(t, count/4)
	plugin.AwaitCalls(t, count/2+1)
	var cancelled stack.Status
	s.Do(t, post, stack.RequestPath(id)+"/cancel", nil).Expect(200).Into(&cancelled)
	assert.Equal(t, []string{"running", "client"}, []string{cancelled.State, cancelled.CancelledBy})
	close(release)

	status := s.AwaitEnd(t, id)
	sent := int(arrived.Load())
	require.Equal(t, "cancelled", status.State)
	require.Equal(t, stack.Counts{Total: count, Succeeded: sent, Failed: count - sent, Cancelled: count - sent}, status.Counts)
	require.Less(t, sent, count/2+300)

	results := stack.Codes(t, topic.Batch(t, id).Final(s))
	targets := stack.Pages[stack.Target](t, s, stack.RequestPath(id)+"/targets?limit=10000", "targets")
	require.Len(t, targets, count)
	for _, target := range targets {
		_, changed := written.Load(target.CmHandle)
		require.Equal(t, map[bool]string{true: "0", false: "121"}[changed], target.StatusCode, target.CmHandle)
		require.Equal(t, target.StatusCode, results[target.CmHandle])
	}
	t.Logf("%d written, %d cancelled", sent, count-sent)
}
