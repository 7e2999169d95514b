package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

const graphRules = `
vertex-properties:
  {aai-node-type: string, aai-created-ts: long, aai-last-mod-ts: long, source-of-truth: string, last-mod-source-of-truth: string}
vertices:
  pserver:
    hostname: {required: true}
    in-maint: {type: boolean, required: true, default: false}
    ptnii-equip-name:
    equip-type:
    equip-vendor:
    equip-model:
    fqdn:
    ipv4-oam-address:
    resource-version:
    purpose:
edges:
  - {source: vserver, type: tosca.relationships.HostedOn, target: pserver, properties: {prevent-delete: string}}
`

// graphStream is a running graph stream, with both its ends.
type graphStream struct {
	*stack.Stack
	out, letters *stack.Topic
	feed         func(...kafka.Record)
	seen         int
}

func startGraph(t *testing.T, env ...string) *graphStream {
	rules := filepath.Join(t.TempDir(), "rules.yaml")
	require.NoError(t, os.WriteFile(rules, []byte(graphRules), 0o600))
	s := startStreams(t, append(env, "NCMP_GRAPH_STREAM=true", "NCMP_GRAPH_RULES_FILE="+rules)...)
	s.Kafka.AwaitMembers(t, "graph", 1)
	return &graphStream{Stack: s, out: s.Kafka.Follow(t, s.Topics.GraphOut), letters: s.Kafka.Follow(t, s.Topics.DeadLetters), feed: s.Kafka.Feed(t)}
}

func (g *graphStream) raw(value string) kafka.Record {
	return kafka.Record{Topic: g.Topics.GraphIn, Key: []byte("champEventKey"), Value: []byte(value)}
}

func (g *graphStream) vertex(id string, at time.Time) kafka.Record {
	return g.raw(fmt.Sprintf(`{"body":{"operation":"REPLACE","timestamp":%d,"transaction-id":%q,"database-transaction-id":"db-%.1s",
		"vertex":{"key":1,"type":"pserver","properties":{"hostname":"h"}}}}`, at.UnixMilli(), id, id))
}

// next returns the transaction ids of the next n notifications, with " late" behind those marked so.
func (g *graphStream) next(t *testing.T, n int) (ids []string) {
	t.Helper()
	g.seen += n
	for _, record := range g.out.First(t, g.seen)[g.seen-n:] {
		var event struct{ Body object }
		require.NoError(t, json.Unmarshal(record.Value, &event))
		id := event.Body["transaction-id"].(string)
		if record.Header("ncmp-late") == "true" {
			id += " late"
		}
		ids = append(ids, id)
	}
	return ids
}

// awaitRead returns once the stream has taken in all that was fed: it has refused a record behind it.
func (g *graphStream) awaitRead(t *testing.T) {
	marker := "marker " + time.Now().String()
	g.feed(g.raw(marker))
	g.letters.Await(t, func(r kafka.Record) bool { return string(r.Value) == marker })
}

func TestSpikesSamplePair(t *testing.T) {
	dir := os.Getenv("NCMP_TEST_UPSTREAM")
	if dir == "" {
		t.Skip("NCMP_TEST_UPSTREAM is not set")
	}
	sample := func(name string) string {
		text, err := os.ReadFile(filepath.Join(dir, "samples-spike", name))
		require.NoError(t, err)
		return string(text)
	}
	g := startGraph(t, "NCMP_GRAPH_HOLD=0s", "NCMP_GRAPH_EXACTLY_ONCE=true")
	before := time.Now().Truncate(time.Second)
	g.feed(g.raw(sample("champ-update-notification-raw.json")), g.raw(sample("champ-update-notification-raw-with-relationship.json")))
	got := g.out.First(t, 2)

	headerTime := regexp.MustCompile(`\d{8}T\d{6}Z`)
	published := headerTime.FindString(string(got[0].Value))
	assert.JSONEq(t, headerTime.ReplaceAllString(sample("spike-event.json"), published), string(got[0].Value))
	at, err := time.Parse("20060102T150405Z", published)
	require.NoError(t, err)
	assert.WithinRange(t, at, before, time.Now())
	assert.Contains(t, string(got[1].Value), `"target":{"key":"981c0494-c742-4d75-851c-8194bbbd8a96","type":"pserver"}`)
}

// The subtests of this test and the next are the remedies for Spike's weaknesses.
// Those for failed sends are in test/kafka.
func TestGraphEventsLeaveInTimeOrder(t *testing.T) {
	g := startGraph(t, "NCMP_GRAPH_HOLD=8s", "NCMP_GRAPH_SCHEMA_VERSION=v20")
	now := time.Now()

	t.Run("events of separate fetches are sorted together, by time and then by arrival", func(t *testing.T) {
		g.feed(g.vertex("a3", now), g.vertex("b3", now), g.vertex("c3", now))
		g.awaitRead(t)
		g.feed(g.vertex("d3", now), g.vertex("b2", now.AddDate(0, 0, -25)), g.vertex("a1", now.AddDate(-9, 0, 0)))
		require.Equal(t, []string{"a1", "b2", "a3", "b3", "c3", "d3"}, g.next(t, 6))
	})

	t.Run("database transactions interleave, and can be told apart", func(t *testing.T) {
		for i, record := range g.out.First(t, 4) {
			assert.Equal(t, "SpikeEventKey", string(record.Key))
			assert.Contains(t, string(record.Value), `"database-transaction-id":"db-`+"abab"[i:i+1])
			assert.Contains(t, string(record.Value), `"schema-version":"v20"`)
		}
	})

	t.Run("a late event is marked and counted", func(t *testing.T) {
		g.feed(g.vertex("old", now.Add(-time.Millisecond)))
		require.Equal(t, []string{"old late"}, g.next(t, 1))
		stack.Await(t, "the count", func() bool { return g.Forwarders.Metric(`ncmp_stream_late_total{stream="graph"}`) == 1 })
	})

	t.Run("a trickle of older times starves nobody", func(t *testing.T) {
		at := now.Add(10 * time.Second)
		g.feed(g.vertex("newest", at))
		stack.Await(t, "the newest event", func() bool {
			at = at.Add(-time.Millisecond)
			g.feed(g.vertex("trickle", at))
			return slices.ContainsFunc(g.out.Records(), func(r kafka.Record) bool { return strings.Contains(string(r.Value), "newest") })
		})
	})

	t.Run("refused events are dead letters, and offsets pass them on every partition", func(t *testing.T) {
		good := string(g.vertex("refused", now).Value)
		for partition, c := range [][3]string{
			{strings.Replace(good, "REPLACE", "MERGE", 1), "unreadable", `the operation is "MERGE"`},
			{strings.Replace(good, "pserver", "tenant", 1), "invalid", `no vertex type "tenant"`},
			{strings.Replace(good, "hostname", "name", 1), "invalid", "hostname is required"},
		} {
			g.feed(kafka.Record{Topic: g.Topics.GraphIn, Partition: int32(partition), Value: []byte(c[0])})
			letter := g.letters.Await(t, func(r kafka.Record) bool { return string(r.Value) == c[0] })
			assert.Equal(t, c[1], letter.Header("ncmp-reason"))
			assert.Contains(t, letter.Header("ncmp-details"), c[2])
			assert.Equal(t, fmt.Sprint(partition), letter.Header("ncmp-origin-partition"))
		}
		g.Kafka.AwaitCommitted(t, "graph", g.Topics.GraphIn)
	})
}

func TestHeldGraphEventsAreNeverLost(t *testing.T) {
	g := startGraph(t, "NCMP_GRAPH_HOLD=1h", "NCMP_STREAM_BUFFER_RECORDS=9") // three for each partition
	base := time.Now().Add(-time.Hour)
	numbered := func(numbers ...int) (records []kafka.Record) {
		for _, n := range numbers {
			records = append(records, g.vertex(fmt.Sprint(n), base.Add(time.Duration(n)*time.Second)))
		}
		return records
	}

	t.Run("a full buffer releases early", func(t *testing.T) {
		g.feed(numbered(2, 1, 5, 4, 3)...)
		require.Equal(t, []string{"1", "2"}, g.next(t, 2))
		stack.Await(t, "the count", func() bool { return g.Forwarders.Metric(`ncmp_stream_early_total{stream="graph"}`) == 2 })
	})

	t.Run("a shutdown drains the buffer in order", func(t *testing.T) {
		g.Forwarders.Stop()
		require.Equal(t, []string{"3", "4", "5"}, g.next(t, 3))
	})
	g.Forwarders.Start()

	t.Run("kill -9 loses nothing that was held, and a clean stop had repeated nothing", func(t *testing.T) {
		g.feed(numbered(7, 6)...)
		g.awaitRead(t)
		g.Forwarders.Kill()
		g.Forwarders.Start()
		g.awaitRead(t)
		g.Forwarders.Stop()
		require.Equal(t, []string{"6", "7"}, g.next(t, 2))
		assert.Len(t, g.out.All(t), 7)
	})
}
