package e2e

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

// startONAP stands for ONAP's NCMP: it forwards changes in ONAP's group. Once stop has returned, it has committed all that it has forwarded.
func startONAP(t *testing.T, s *stack.Stack, group, topic string) (stop func()) {
	config := sarama.NewConfig()
	config.Version, config.Consumer.Offsets.Initial, config.Consumer.Offsets.AutoCommit.Enable = sarama.V3_6_0_0, sarama.OffsetOldest, false
	consumer, err := sarama.NewConsumerGroup([]string{s.Kafka.Address}, group, config)
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	forwarder := &onapForwarder{feed: s.Kafka.Feed(t), to: s.Topics.ChangesOut}
	running.Go(func() {
		for ctx.Err() == nil {
			_ = consumer.Consume(ctx, []string{topic}, forwarder)
		}
	})
	stack.Await(t, "ONAP to join its group", forwarder.joined.Load)
	stop = sync.OnceFunc(func() {
		cancel()
		running.Wait()
		require.NoError(t, consumer.Close())
	})
	t.Cleanup(stop)
	return stop
}

type onapForwarder struct {
	mu     sync.Mutex
	feed   func(...kafka.Record)
	to     string
	joined atomic.Bool
}

func (f *onapForwarder) Setup(sarama.ConsumerGroupSession) error {
	f.joined.Store(true)
	return nil
}

func (f *onapForwarder) Cleanup(session sarama.ConsumerGroupSession) error {
	session.Commit()
	return nil
}

func (f *onapForwarder) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for message := range claim.Messages() {
		f.mu.Lock()
		f.feed(kafka.Record{Topic: f.to, Key: message.Key, Value: message.Value})
		f.mu.Unlock()
		session.MarkMessage(message, "")
	}
	return nil
}

func TestTheSwitchAndTheWayBackLoseAndRepeatNoChange(t *testing.T) {
	t.Parallel()
	s, run := onStandby(t, "NCMP_KAFKA_START_FROM=newest")
	group := s.Kafka.Group("of-onap")
	offsets := func(code int, direction string, flags ...string) string {
		return run(code, append([]string{"offsets", direction, "--onap-group", group}, flags...)...)
	}
	var sent atomic.Int64
	var stream sync.WaitGroup
	streaming, stopStream := context.WithCancel(t.Context())
	feed := s.Kafka.Feed(t)
	stream.Go(func() {
		for pace := time.Tick(5 * time.Millisecond); streaming.Err() == nil; <-pace {
			number := strconv.FormatInt(sent.Load(), 10)
			feed(kafka.Record{Topic: s.Topics.ChangesIn, Key: []byte("device-" + number), Value: []byte(number), Headers: []kafka.Header{
				{Key: "ce_specversion", Value: "1.0"}, {Key: "ce_id", Value: number}, {Key: "ce_source", Value: "test"}, {Key: "ce_type", Value: "change"},
			}})
			sent.Add(1)
		}
	})
	defer stream.Wait()
	defer stopStream()
	forwarded := s.Kafka.Follow(t, s.Topics.ChangesOut)
	awaitMore := func() { forwarded.First(t, int(sent.Load())+100) }
	awaitBacklog := func() {
		before := sent.Load()
		stack.Await(t, "changes that nobody reads", func() bool { return sent.Load() > before+50 })
	}

	stopONAP := startONAP(t, s, group, s.Topics.ChangesIn)
	awaitMore()
	assert.Contains(t, offsets(2, "from-onap"), "stop ONAP's NCMP")
	stopONAP()
	stopPlugin := startONAP(t, s, group, s.Topics.Lifecycle) // ONAP's plugin shares the group, for other topics
	awaitBacklog()
	stack.Await(t, "the group to be stable", func() bool {
		return stack.Command("ncmpctl", s.Env, "offsets", "from-onap", "--dry-run", "--onap-group", group).Run() == nil
	})
	assert.Regexp(t, s.Kafka.Group("changes")+` +0 +none +\d+`, offsets(0, "from-onap"))
	takeOver(s)
	awaitMore()

	assert.Contains(t, offsets(2, "to-onap"), "stop our services")
	slices.Concat(s.Gateways, s.Coordinators, s.Forwarders).Stop()
	assert.Contains(t, offsets(2, "to-onap"), "any plugin that shares its group")
	stopPlugin()
	assert.Regexp(t, s.Kafka.Group("changes")+` +0 +\d+ +\d+`, offsets(0, "from-onap"), "a repeat must not move our groups back")
	awaitBacklog()
	offsets(0, "to-onap")
	stopONAP = startONAP(t, s, group, s.Topics.ChangesIn)
	awaitMore()

	stopStream()
	stream.Wait()
	forwarded.First(t, int(sent.Load()))
	stopONAP()
	var numbers []int
	for _, record := range forwarded.All(t) {
		number, err := strconv.Atoi(string(record.Value))
		require.NoError(t, err)
		numbers = append(numbers, number)
	}
	slices.Sort(numbers)
	require.Len(t, numbers, int(sent.Load()))
	for i, number := range numbers {
		require.Equal(t, i, number)
	}
}
