package e2e

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/ncmp/pkg/kafka"
)

func TestNoChangeIsSkippedWhenItsTopicIsCreatedAgain(t *testing.T) {
	s := startStreams(t, "NCMP_KAFKA_START_FROM=newest", "NCMP_CHANGES_EXACTLY_ONCE=true")
	forwarder, out := s.Forwarders[0], s.Kafka.Follow(t, s.Topics.ChangesOut)
	var sent []string
	send := func(name string, count int) {
		records := make([]kafka.Record, count)
		for i := range records {
			records[i] = changeOf(s, fmt.Sprint(name, i), "d", time.Time{})
		}
		s.Kafka.Feed(t)(records...)
		sent = append(sent, changeIDs(records)...)
	}
	recreate := func() {
		s.Kafka.Delete(t, s.Topics.ChangesIn)
		s.Kafka.Create(t, kafka.TopicSpec{Name: s.Topics.ChangesIn, Partitions: 1})
	}
	group := s.Kafka.Group("changes")
	resets := fmt.Sprintf(`ncmp_consumer_resets_total{group=%q,reason="topic_recreated",topic=%q}`, group, s.Topics.ChangesIn)
	expectAll := func() {
		t.Helper()
		assert.Equal(t, sent, changeIDs(out.First(t, len(sent))))
		assert.EqualValues(t, 1, s.Forwarders.Metric(resets))
	}
	s.Kafka.AwaitStarted(t, "changes", s.Topics.ChangesIn)
	send("first", 3)
	out.First(t, 3)

	forwarder.Signal(syscall.SIGSTOP)
	time.Sleep(300 * time.Millisecond) // a consumer relies on a topic's id for 200 ms
	recreate()
	send("while frozen", 10)
	forwarder.Signal(syscall.SIGCONT)
	expectAll()

	forwarder.Stop()
	recreate()
	send("while down", 20)
	forwarder.Start()
	expectAll()
	assert.Contains(t, forwarder.Log(), "offset is lost or invalid")
}
