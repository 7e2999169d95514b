package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

// startStreams runs one forwarder and nothing else, so that no rebalance cuts a window short.
func startStreams(t *testing.T, env ...string) *stack.Stack {
	t.Parallel()
	s := stack.New(t, stack.Options{Env: env})
	s.Forwarders = s.Forwarders[:1]
	s.Forwarders.Start()
	return s
}

// changeOf is a plugin's event with one edit for each target.
func changeOf(s *stack.Stack, id, handle string, at time.Time, targets ...string) kafka.Record {
	edits := make([]string, len(targets))
	for i, target := range targets {
		edits[i] = fmt.Sprintf(`{"edit-id":"e%d","operation":"update","target":%q,"value":"{}"}`, i, target)
	}
	return kafka.Record{
		Topic: s.Topics.ChangesIn, Key: []byte(handle),
		Headers: events.CloudEvent{ID: id, Source: "ONAP-DMI-PLUGIN", Type: "org.onap.cps.ncmp.events.avc1_0_0.AvcEvent", Time: at}.Headers(),
		Value:   []byte(`{"data":{"push-change-update":{"datastore-changes":{"ietf-yang-patch:yang-patch":{"edit":[` + strings.Join(edits, ",") + `]}}}}}`),
	}
}

func structuredChange(s *stack.Stack, id, handle string, at time.Time) kafka.Record {
	return kafka.Record{
		Topic: s.Topics.ChangesIn, Key: []byte(handle), Headers: []kafka.Header{{Key: "content-type", Value: "application/cloudevents+json"}},
		Value: fmt.Appendf(nil, `{"id":%q, "specversion":"1.0","source":"DMI","type":"t","time":%q,"data":{}}`, id, at.Format(time.RFC3339Nano)),
	}
}

// changeIDs has " late" behind the id of a record that is marked so.
func changeIDs(records []kafka.Record) (ids []string) {
	for _, r := range records {
		id := r.Header("ce_id")
		if id == "" {
			id = strings.Split(string(r.Value), `"`)[3]
		}
		if r.Header("ncmp-late") == "true" {
			id += " late"
		}
		ids = append(ids, id)
	}
	return ids
}

func TestChangesAreForwardedUnchanged(t *testing.T) {
	s := startStreams(t)
	out, letters, feed := s.Kafka.Follow(t, s.Topics.ChangesOut), s.Kafka.Follow(t, s.Topics.DeadLetters), s.Kafka.Feed(t)

	now := time.Now()
	sent := []kafka.Record{changeOf(s, "newer", "d", now, "/a"), structuredChange(s, "older", "d", now.Add(-time.Hour)), changeOf(s, "empty", "d", time.Time{})}
	sent[0].Headers = append(sent[0].Headers, kafka.Header{Key: "ce_vendor", Value: "\xff"})
	sent[2].Value = nil
	feed(sent[0], kafka.Record{Topic: s.Topics.ChangesIn, Key: []byte("d"), Value: []byte("rubbish")}, sent[1], sent[2])
	for i, got := range out.First(t, 3) {
		assert.Equal(t, []any{sent[i].Key, sent[i].Headers, sent[i].Value}, []any{got.Key, got.Headers, got.Value})
	}
	letter := letters.First(t, 1)[0]
	assert.Equal(t, "rubbish", string(letter.Value))
	assert.Equal(t, "unreadable", letter.Header("ncmp-reason"))
	assert.Contains(t, letter.Header("ncmp-details"), "ce_specversion")

	t.Run("records without a key keep their partition", func(t *testing.T) {
		for partition := range int32(3) {
			record := changeOf(s, fmt.Sprint(partition), "", now)
			record.Key, record.Partition = nil, partition
			feed(record, record)
		}
		for _, got := range out.First(t, 9)[3:] {
			assert.Nil(t, got.Key)
			assert.Equal(t, got.Header("ce_id"), fmt.Sprint(got.Partition))
		}
	})

	t.Run("without a coordinator the forwarder is ready and says so once", func(t *testing.T) {
		stack.Await(t, "routing to pause", func() bool { return s.Forwarders.Metric("ncmp_routing_paused") == 1 })
		s.Forwarders[0].AwaitReady()
		assert.Equal(t, 1, strings.Count(s.Forwarders[0].Log(), "waits for the coordinator"))
	})

	t.Run("changes wait for their topic, and one that is too large for it blocks no other", func(t *testing.T) {
		s.Kafka.Delete(t, s.Topics.ChangesOut)
		awaitUnready(t, s.Forwarders[0], s.Topics.ChangesOut)
		var records []kafka.Record
		for i := range 100 {
			records = append(records, changeOf(s, fmt.Sprint(i), "d", now, "/a"))
		}
		feed(slices.Insert(slices.Clone(records), 50, changeOf(s, "large", "d", now, strings.Repeat("/a", 5000)))...)
		stack.Await(t, "a failed write", func() bool { return strings.Contains(s.Forwarders[0].Log(), "writing to "+s.Topics.ChangesOut) })

		s.Kafka.Create(t, kafka.TopicSpec{Name: s.Topics.ChangesOut, Partitions: 1, MaxRecordBytes: 4000})
		s.Kafka.AwaitCommitted(t, "changes", s.Topics.ChangesIn)
		assert.Equal(t, changeIDs(records), changeIDs(s.Kafka.Follow(t, s.Topics.ChangesOut).All(t)))
		letter := letters.First(t, 2)[1]
		assert.Equal(t, []string{"large", "undeliverable", s.Topics.ChangesOut},
			[]string{letter.Header("ce_id"), letter.Header("ncmp-reason"), letter.Header("ncmp-destination")})
	})
}

func TestChangesLeaveInTimeOrder(t *testing.T) {
	s := startStreams(t, "NCMP_CHANGES_HOLD=1s")
	out, feed, now := s.Kafka.Follow(t, s.Topics.ChangesOut), s.Kafka.Feed(t), time.Now()
	ago := func(minutes time.Duration) time.Time { return now.Add(-minutes * time.Minute) }

	feed(changeOf(s, "no time", "d", time.Time{}), changeOf(s, "3", "d", ago(10)), structuredChange(s, "2", "d", ago(20)), changeOf(s, "1", "d", ago(30)))
	require.Equal(t, []string{"1", "2", "3", "no time"}, changeIDs(out.First(t, 4)))

	feed(changeOf(s, "old", "d", ago(5)), changeOf(s, "fast clock", "d", now.AddDate(1, 0, 0)))
	require.Equal(t, []string{"old late", "fast clock"}, changeIDs(out.First(t, 6)[4:]))
	feed(changeOf(s, "on time", "d", time.Now()))
	require.Equal(t, []string{"on time"}, changeIDs(out.First(t, 7)[6:]))
	assert.EqualValues(t, 1, s.Forwarders.Metric(`ncmp_stream_late_total{stream="changes"}`))
	assert.EqualValues(t, 1, s.Forwarders.Metric(`ncmp_stream_ahead_total{stream="changes"}`))

	s.Forwarders.Stop()
	s.Forwarders.Start()
	feed(changeOf(s, "old after a restart", "d", ago(5)))
	assert.Equal(t, []string{"old after a restart late"}, changeIDs(out.First(t, 8)[7:]))
}

func TestStreamSettingsAreCheckedAtStart(t *testing.T) {
	for cause, env := range map[string][]string{
		"needs NCMP_CHANGES_HOLD=0s":  {"NCMP_CHANGES_EXACTLY_ONCE=true", "NCMP_CHANGES_HOLD=1s"},
		"needs NCMP_GRAPH_HOLD=0s":    {"NCMP_GRAPH_EXACTLY_ONCE=true"},
		"NCMP_GRAPH_RULES_FILE: open": {"NCMP_GRAPH_STREAM=true", "NCMP_GRAPH_RULES_FILE=missing.yaml"},
		"NCMP_COORDINATOR_ADDR":       {"NCMP_COORDINATOR_ADDR=http://coordinator"},
	} {
		env = append(env, "NCMP_DATA_DIR="+t.TempDir(), "NCMP_HTTP_ADDR=none", "NCMP_GRPC_ADDR=none")
		output, err := stack.Command("response-forwarder", env).CombinedOutput()
		require.Error(t, err)
		assert.Contains(t, string(output), cause)
	}
}

func TestTimeSkewAndEcho(t *testing.T) {
	t.Parallel()
	gateway := stack.New(t, stack.Options{Env: []string{"NCMP_ALLOWED_SKEW_MINUTES=7"}}).Gateways[0].Start().AwaitReady()

	var clock struct{ CurrentTime, AllowableSkewInMinutes int64 }
	before := time.Now().Truncate(time.Millisecond)
	gateway.Do(t, get, "/api/v1/time-skew", nil).Expect(200).Into(&clock)
	assert.WithinRange(t, time.UnixMilli(clock.CurrentTime), before, time.Now())
	assert.EqualValues(t, 7, clock.AllowableSkewInMinutes)

	assert.Equal(t, "Alive", gateway.Do(t, get, "/services/spike/v1/echo-service/echo", nil, "X-TransactionId", "t-9").Expect(200).Body)
	assert.Contains(t, gateway.Log(), `"transaction_id":"t-9"`)
}
