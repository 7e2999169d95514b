package bench

import "testing"

const handles = 50_000

// Changes are published in bursts of this size, and so many are under way.
const burst, bursts = 2000, 24

func BenchmarkRatios(b *testing.B) {
	requireRealServers(b)
	sides := []side{product(b, handles), baseline(b, handles), lastRelease(b, handles)}
	run := func(name string, figures []figure, sides []side, prepare func(*testing.B, side) *contender) {
		b.Run(name, func(b *testing.B) {
			var all []*contender
			for _, s := range sides {
				all = append(all, prepare(b, s))
			}
			compare(b, figures, all...)
		})
	}
	run("batch-of-200", throughput, sides, func(b *testing.B, s side) *contender { return s.saturated(b, s.restReader(b).Batch(200), 8) })
	run("batch-of-10000", throughput, sides, func(b *testing.B, s side) *contender { return s.saturated(b, s.reader(b).Batch(10_000), 2) })
	run("single-32", throughput, sides, func(b *testing.B, s side) *contender { return s.saturated(b, s.reader(b).Single, 32) })
	run("single-256", throughput, sides, func(b *testing.B, s side) *contender { return s.saturated(b, s.reader(b).Single, 256) })
	run("single-at-200", latency, sides, func(b *testing.B, s side) *contender { return s.paced(b, s.reader(b).Single, 200) })
	run("sync", throughput, sides, func(b *testing.B, s side) *contender { return s.saturated(b, s.restReader(b).Sync, 64) })
	run("sync-at-1000", latency, sides, func(b *testing.B, s side) *contender { return s.paced(b, s.restReader(b).Sync, 1000) })
	// The last release has no ProvMnS.
	run("provmns", throughput, sides[:2], func(b *testing.B, s side) *contender { return s.saturated(b, s.restReader(b).Object, 64) })
	run("changes", throughput, sides, func(b *testing.B, s side) *contender { return s.saturated(b, s.changes(b).Burst(burst), bursts) })
}

// BenchmarkRoutedChanges has each change written twice: to cm-events, and to a subscription's topic.
func BenchmarkRoutedChanges(b *testing.B) {
	requireRealServers(b)
	const subscriptions, window = 1000, "NCMP_CHANGES_HOLD=1s"
	// Each change waits a second in the window, so more must be under way than pass in a second.
	routed := func(s side, topic string) *contender {
		s.fleet.Handles = subscriptions
		return s.saturated(b, s.changes(b, topic).Burst(burst), 2*bursts)
	}
	subscribed := func(s side) *contender {
		topic := s.newTopic(b)
		s.subscribe(b, topic, 0, subscriptions)
		return routed(s, topic)
	}
	ours, bare := product(b, handles, window), baseline(b, handles)
	topic := bare.newTopic(b)
	forwarder := bare.services[1]
	forwarder.Stop()
	forwarder.Env = append(forwarder.Env, "BASELINE_SECOND_TOPIC="+topic)
	forwarder.Start().AwaitReady()
	compare(b, throughput, subscribed(ours), routed(bare, topic), subscribed(lastRelease(b, handles, window)))
}
