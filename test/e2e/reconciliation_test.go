package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/ncmp/test/stack"
)

func TestWatchesAreReconciledAndTheirLossShows(t *testing.T) {
	s, client := startSubscribing(t)
	far := s.AddStub()
	s.CreateReady(t, "http://"+far.HTTP, "far")
	topic := s.Kafka.NewTopic(t)
	subscribe(t, s, "s", stack.Predicate(targets("device-1", "device-2", "far"), "/radio:node"), "topic", topic.Name)
	client.Job(t, "dataJobCreated", "job", selectorOf("device-4", "/node"))
	s.AwaitSubscription(t, "s", "ACCEPTED")
	s.AwaitSubscription(t, "job", "ACCEPTED")
	told := func(device string, count int) (said []string) {
		topic.Nth(t, device, count)
		for _, record := range stack.Keyed(topic.Records(), device) {
			said = append(said, strings.TrimSpace(strings.TrimPrefix(record.Header("ce_type"), "org.onap.ncmp.watch.")+" "+record.Header("ce_reason")))
		}
		return said
	}

	t.Run("a device is down", func(t *testing.T) {
		s.Stub.Behave(t, "device-2", object{"unreachable": true})
		shown := s.AwaitShown(t, "s", "a lost watch", func(s stack.Subscription) bool { return s.Counts.Lost == 1 })
		assert.Equal(t, "the device is set to be unreachable", shown.Target("device-2").WatchLost.Reason)
		stack.Await(t, "the list to count it", func() bool { return strings.Contains(s.Do(t, get, stack.SubscriptionsPath, nil).Body, `"lost":1`) })
		s.Stub.Behave(t, "device-2", object{})
		s.AwaitShown(t, "s", "no lost watch", func(s stack.Subscription) bool { return s.Counts.Lost == 0 })
		assert.Equal(t, []string{"lost the device is set to be unreachable", "restored"}, told("device-2", 2))
	})

	t.Run("a plugin loses its database", func(t *testing.T) {
		far.Stop()
		shown := s.AwaitShown(t, "s", "a lost watch", func(s stack.Subscription) bool { return s.Target("far").WatchLost != nil })
		assert.Equal(t, "the plugin does not answer", shown.Target("far").WatchLost.Reason)
		far.Env = append(far.Env, "NCMP_DATA_DIR="+t.TempDir())
		far.Start().AwaitReady()
		assert.Equal(t, []string{"lost the plugin had lost the watch", "restored"}, told("far", 2)[:2])
		assert.Equal(t, []string{"/radio:node"}, far.Watches(t, "far"))
		s.AwaitSubscription(t, "s", "ACCEPTED")
		assert.Empty(t, stack.Keyed(topic.Records(), "device-1"))
		far.Stop()
	})

	t.Run("NCMP loses its subscriptions", func(t *testing.T) {
		assert.Len(t, append(s.Stub.Watches(t, "device-1"), s.Stub.Watches(t, "device-4")...), 2, "what is wanted was left alone")
		s.Coordinators.Stop()
		fresh := s.Coordinators[0]
		fresh.Env = append(fresh.Env, "NCMP_DATABASE_URL=", "NCMP_DATA_DIR="+t.TempDir())
		fresh.Start().AwaitReady()
		stack.AwaitValue(t, "the plugin to drop them", func() (string, bool) {
			watches := s.Stub.Do(t, get, "/stub/v1/subscriptions", nil).Body
			return watches, strings.TrimSpace(watches) == "[]"
		})
		assert.InDelta(t, 3, stack.Replicas{fresh}.Metric(`ncmp_subscription_reconciled_watches_total{kind="surplus"}`), 0)
	})
}
