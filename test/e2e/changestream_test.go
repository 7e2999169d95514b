package e2e

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

// publishNumbered spreads changes of about a size over the ten devices, and so over the partitions.
func publishNumbered(t *testing.T, s *stack.Stack, from, to, size int) {
	var records []kafka.Record
	for n := from; n < to; n++ {
		records = append(records, changeOf(s, strconv.Itoa(n), fmt.Sprint("device-", 1+n%10), time.Now(), "/radio:node/"+strings.Repeat("x", size)))
	}
	s.Kafka.Publish(t, records...)
}

// requireNumbered expects each change from 0 up to a number once, and each device's in order.
func requireNumbered(t *testing.T, events []stack.StreamedEvent, count int) {
	t.Helper()
	next := map[string]int{}
	for _, event := range events {
		require.Equal(t, fmt.Sprint("change ", 10*next[event.CmHandleID]+slices.Index(stack.IDs("device", 10), event.CmHandleID)), event.Type+" "+event.EventID)
		next[event.CmHandleID]++
	}
	require.Len(t, events, count)
}

func TestChangesOverHTTP(t *testing.T) {
	s, _ := startSubscribing(t, "NCMP_MAX_CHANGE_STREAMS=4")
	first, last := s.Gateways[0], s.Gateways[len(s.Gateways)-1]
	subscribe(t, s, "cell", stack.Predicate(targets("device-1"), "/radio:node/cell=1"))
	s.AwaitSubscription(t, "cell", "ACCEPTED")

	t.Run("each matching edit is an event, with its value as JSON", func(t *testing.T) {
		stream := first.Changes(t, "cell")
		s.Do(t, patch, stack.DataPath("device-1", "radio:node/cell=1"), "{\"cell\":\n[{\"id\":1,\"power-dbm\":18446744073709551615}]}").Expect(200)
		written := stream.AtLeast(t, 1)[0]
		assert.Equal(t, `change device-1 patch /radio:node/cell=1 {"cell":[{"id":1,"power-dbm":18446744073709551615}]}`,
			fmt.Sprintf("%s %s %s %s %s", written.Type, written.CmHandleID, written.Operation, written.Path, written.Value))

		several := changeOf(s, "several", "device-1", time.Now(), "/node/cell=1/a", "/node/cell=2", "/node/cell=1/b\n\ndata: x")
		several.Headers = append(several.Headers, kafka.Header{Key: "ce_user", Value: "ana"})
		s.Kafka.Publish(t, changeOf(s, "other", "device-2", time.Now(), "/"), several)
		edits := stream.AtLeast(t, 3)[1:]
		assert.Equal(t, []string{"/node/cell=1/a ana", "/node/cell=1/b\n\ndata: x ana"}, []string{edits[0].Path + " " + edits[0].User, edits[1].Path + " " + edits[1].User})
		assert.Equal(t, edits[1].Path, last.Changes(t, "cell", "Last-Event-ID", edits[0].ID).AtLeast(t, 2)[1].Path, "a record that was cut comes again")

		s.Do(t, del, stack.SubscriptionPath("cell"), nil)
		assert.Equal(t, "end", stream.AtLeast(t, 4)[3].Type)
		<-stream.Ended
		s.Do(t, get, stack.SubscriptionPath("cell")+"/changes", nil).Expect(404)
	})

	subscribe(t, s, "all", stack.Predicate(stack.IDs("device", 10), "/radio:node"))
	s.AwaitSubscription(t, "all", "ACCEPTED")

	t.Run("it resumes with no gap, on any gateway and after a kill", func(t *testing.T) {
		before := first.Changes(t, "all")
		publishNumbered(t, s, 0, 500, 10)
		before.AtLeast(t, 100)
		first.Kill()
		<-before.Ended
		publishNumbered(t, s, 500, 3000, 2000)
		first.Start().AwaitReady().Changes(t, "all").Close()
		after, got := last.Changes(t, "all", "Last-Event-ID", before.LastID()), before.AtLeast(t, 0)
		publishNumbered(t, s, 3000, 3500, 10)
		requireNumbered(t, append(got, after.AtLeast(t, 3500-len(got))...), 3500)
	})

	t.Run("it flows without a coordinator", func(t *testing.T) {
		stream := first.Changes(t, "all")
		s.Coordinators.Kill()
		publishNumbered(t, s, 0, 10, 10)
		requireNumbered(t, stream.AtLeast(t, 10), 10)
		s.Coordinators.Start()
		s.Gateways.AwaitOK(stack.SubscriptionPath("all"))
	})

	t.Run("an id that the topic does not have is a gap, and rubbish is refused", func(t *testing.T) {
		assertRefused(t, s.Do(t, get, stack.SubscriptionPath("all")+"/changes?lastEventId=7", nil), 400, "not the id of an event")
		gap := first.Changes(t, "all", "Last-Event-ID", "00000000.0").AtLeast(t, 2)
		assert.Equal(t, "gap the topic of changes was created again, change", gap[0].Type+" "+gap[0].Reason+", "+gap[1].Type)
	})

	t.Run("streams are limited, and do not hold up a shutdown", func(t *testing.T) {
		stack.Await(t, "earlier streams to end", func() bool { return s.Gateways.Metric(`ncmp_budget_used{pool="change streams"}`) == 0 })
		var stream *stack.ChangeStream
		for range 4 {
			stream = first.Changes(t, "all")
		}
		assertRefused(t, first.Do(t, get, stack.SubscriptionPath("all")+"/changes", nil), 429, "NCMP_MAX_CHANGE_STREAMS")
		first.Stop()
		<-stream.Ended
	})
}

func TestAReaderOfChangesThatStopsIsCutOffAndDelaysNoOther(t *testing.T) {
	s, _ := startSubscribing(t, "NCMP_HTTP_CLIENT_TIMEOUT=10s", "NCMP_MEMORY_BUDGET=32MB")
	t.Cleanup(func() { s.Kafka.Delete(t, s.Topics.ChangesIn, s.Topics.ChangesOut) })
	gateway := s.Gateways[0]
	subscribe(t, s, "all", stack.Predicate(stack.IDs("device", 10), "/radio:node"))
	stalled, keen := gateway.OpenChanges(t.Context(), t, "all"), gateway.Changes(t, "all")
	defer stalled.Body.Close()
	const count = 600
	for from := 0; from < count; from += 100 {
		publishNumbered(t, s, from, from+100, 50_000)
		keen.AtLeast(t, from+100)
	}
	requireNumbered(t, keen.AtLeast(t, count), count)
	assert.Positive(t, s.Gateways.Metric("ncmp_change_stream_overflows_total"))
	stack.Await(t, "the stalled reader to be cut off", func() bool { return s.Gateways.Metric(`ncmp_budget_used{pool="change streams"}`) == 1 })
	read, err := io.Copy(io.Discard, stalled.Body)
	assert.Error(t, err)
	assert.Less(t, read, int64(count*50_000))
	keen.Close()
	stack.Await(t, "all memory to be free", func() bool { return s.Gateways.Metric(`ncmp_budget_used{pool="memory"}`) == 0 })
}

func TestWatchLeavesNoSubscriptionBehind(t *testing.T) {
	s, _ := startSubscribing(t)
	gateway := s.Gateways[0]
	listed := func() int {
		return len(stack.Pages[object](t, s, stack.SubscriptionsPath+"?limit=100", "subscriptions"))
	}
	s.Stub.Behave(t, "device-3", object{"unreachable": true})
	kept := stack.StartWatch(t, gateway, "--all", "--path", "/radio:node/cell", "--idle-timeout", "10s")
	assert.Contains(t, kept.Log(), "device-3 is pending: the device is set to be unreachable\nwatching 9 of 10 devices")
	killed, counted := stack.StartWatch(t, gateway, "device-1", "--idle-timeout", "10s"), stack.StartWatch(t, gateway, "device-2", "--count", "1", "-o", "csv")
	killed.Kill()

	s.Do(t, del, stack.DataPath("device-2", "radio:node/cell=1"), nil).Expect(204)
	stack.Await(t, "the command to have its count", func() bool { return !counted.Running() })
	assert.Regexp(t, `time,cmHandleId,type,operation,path,value,user,reason\n.+,device-2,change,delete,/radio:node/cell=1,,,\n`, counted.Log())
	stack.Await(t, "only the one that is read to be left", func() bool { return listed() == 1 })
	assert.Equal(t, []string{"/radio:node/cell"}, s.Stub.Watches(t, "device-1"))

	s.Do(t, del, stack.DataPath("device-1", "radio:node/cell=1"), nil).Expect(204)
	assert.Equal(t, "device-1", kept.Printed(t, 2)[1].CmHandleID, "it has outlasted its idle timeout")
	kept.Stop()
	stack.Await(t, "none to be left", func() bool { return listed() == 0 })

	_, notes := ncmpctl(t, nil, 3, "", "watch", "ghost", "--gateway", gateway.URL())
	assert.Contains(t, notes, "ghost is rejected: cm handle not found")
	ncmpctl(t, nil, 2, "", "watch", "--gateway", gateway.URL())
}
