package bench

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/ncmp/test/bench/load"
	"example.com/ncmp/test/stack"
)

// BenchmarkWatchers holds the rate of cm-events with 200 readers of changes over HTTP against that without any.
// Each reads a device of its own, of the 50,000 that change.
func BenchmarkWatchers(b *testing.B) {
	requireRealServers(b)
	const watchers = 200
	s := product(b, handles)
	s.subscribe(b, "", 0, watchers)
	alone := s.saturated(b, s.changes(b).Burst(burst), bursts)
	watched := &contender{side: s, drive: func(length time.Duration) (load.Sample, error) {
		ctx, hangUp := context.WithCancel(b.Context())
		var readers sync.WaitGroup
		var events atomic.Int64
		for n := 1; n <= watchers; n++ {
			body := s.Gateways[0].OpenChanges(ctx, b, strconv.Itoa(n)).Body //nolint:bodyclose // it is closed at the end
			readers.Go(func() {
				for lines := bufio.NewScanner(body); lines.Scan(); {
					if bytes.HasPrefix(lines.Bytes(), []byte("event: change")) {
						events.Add(1)
					}
				}
			})
		}
		sample, err := alone.drive(length)
		// The changes go to the devices in turn, from the first.
		wanted := int64((sample.Items + handles - 1) / handles * watchers)
		stack.Await(b, "the watchers to have their changes", func() bool { return events.Load() >= wanted })
		hangUp()
		readers.Wait()
		require.Equal(b, wanted, events.Load())
		return sample, err
	}}
	alone.name = "unwatched"
	compare(b, throughput, watched, alone)
}

// BenchmarkQuery subscribes to all handles by query, and waits until every one is accepted.
func BenchmarkQuery(b *testing.B) {
	requireRealServers(b)
	var seconds []float64
	for _, size := range []int{5000, 50_000} {
		s := product(b, size)
		var times []float64
		for round := range 4 {
			start, cpu := time.Now(), s.services.CPU()
			s.Do(b, "POST", stack.SubscriptionsPath, stack.Object{
				"subscriptionId": "all", "targetQuery": stack.Object{}, "predicates": []stack.Object{{"scopeFilter": stack.Object{"xpathFilter": []string{"/radio:node"}}}},
			}).Expect(201)
			s.awaitListed(b, fmt.Sprintf(`"accepted":%d,`, size))
			if round > 0 { // the first warms up
				times = append(times, time.Since(start).Seconds())
				b.Logf("%d handles: %.2f s, CPU %s, the coordinator's peak %.0f MB", size, time.Since(start).Seconds(), s.services.CPU()-cpu, s.Coordinators.PeakMB())
			}
			s.Do(b, "DELETE", stack.SubscriptionPath("all"), nil).Expect(202)
			s.awaitListed(b, `"subscriptions":[]`)
		}
		slices.Sort(times)
		seconds = append(seconds, median(times))
		append(s.services, s.Stub).Stop()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(seconds[1]/seconds[0], "x-time")
}

// awaitListed polls the list, which costs the same whatever the subscriptions' size.
func (s side) awaitListed(b *testing.B, text string) {
	stack.Await(b, text+" to be listed", func() bool {
		return strings.Contains(s.Do(b, "GET", stack.SubscriptionsPath, nil).Body, text)
	})
}
