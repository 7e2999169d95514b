package kafka_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

func neverAnOutage() *kafka.Patience {
	return kafka.NewPatience(func(context.Context) error { return nil })
}

func TestADeadPartitionIsGivenUpThoughItsNeighboursWork(t *testing.T) {
	t.Parallel()
	broker, settings := startBroker(t, 2)
	broker.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Partitions: []int32{1}, Err: kerr.NotEnoughReplicas, Count: -1})
	c, patience := connect(t, settings), neverAnOutage()
	ctx, cancel := context.WithTimeout(t.Context(), stack.Patience)
	var neighbour sync.WaitGroup
	defer neighbour.Wait()
	defer cancel()
	// Of two partitions, Java's partitioner gives "a" the first and "d" the second.
	neighbour.Go(func() {
		for backoff.Sleep(ctx, 500*time.Millisecond) {
			refusals, _ := c.Deliver(ctx, []kafka.Record{{Topic: topic, Key: []byte("a")}}, patience)
			assert.NoError(t, errors.Join(refusals...))
		}
	})

	refusals, err := c.Deliver(ctx, []kafka.Record{{Topic: topic, Key: []byte("d")}}, patience)
	require.NoError(t, err)
	assert.Error(t, refusals[0])
	assert.Positive(t, broker.PartitionInfo(topic, 0).HighWatermark)
}

func TestADeliveryDoesNotQueueBehindMissingTopics(t *testing.T) {
	t.Parallel()
	const typos = 200
	broker, settings := startBroker(t, 1)
	c := connect(t, settings)
	require.NoError(t, broker.CreateTopic("first", 1, nil))
	require.NoError(t, c.Send(t.Context(), kafka.Record{Topic: "first"})[0])

	var requests atomic.Int32
	held, release := make(chan struct{}), make(chan struct{})
	broker.ControlKey(kmsg.Metadata.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		if requests.Add(1) == 1 {
			close(held)
			broker.SleepControl(func() { <-release })
		}
		return nil, nil, false
	})
	var asking, started sync.WaitGroup
	defer asking.Wait()
	started.Add(typos)
	for i := range typos {
		asking.Go(func() {
			started.Done()
			_, err := c.catalog.Describe(t.Context(), fmt.Sprint("typo-", i))
			assert.ErrorIs(t, err, kafka.ErrUnknownTopic)
		})
	}
	started.Wait()
	next(t, held)
	close(release)

	c.send(t, "v")
	assert.Less(t, requests.Load(), int32(typos/10), "round trips to the broker before the record was stored")
}

func TestALimitThatACLsHideIsLearnt(t *testing.T) {
	t.Parallel()
	const limit = 100_000
	broker, settings := startBroker(t, 1)
	require.NoError(t, broker.CreateTopic("narrow", 1, map[string]string{"max.message.bytes": fmt.Sprint(limit)}))
	broker.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeConfigs}, Err: kerr.TopicAuthorizationFailed, Count: -1})
	c := connect(t, settings)
	sized := func(size int) kafka.Record { return kafka.Record{Topic: "narrow", Value: make([]byte, size)} }

	require.ErrorIs(t, c.Send(t.Context(), sized(700_000))[0], kafka.ErrTooLarge, "one attempt settles it")

	// These share batches that are too large, and only one of them is to blame.
	records := slices.Repeat([]kafka.Record{sized(10_000)}, 60)
	records[30] = sized(limit + 1)
	refusals, err := c.Deliver(t.Context(), records, neverAnOutage())
	require.NoError(t, err)
	assert.ErrorIs(t, refusals[30], kafka.ErrTooLarge)
	assert.NoError(t, errors.Join(slices.Delete(refusals, 30, 31)...))
	assert.EqualValues(t, 59, broker.PartitionInfo("narrow", 0).HighWatermark)

	described := broker.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Metadata}, Observe: true, Count: -1, When: func(r kmsg.Request) bool {
		return len(r.(*kmsg.MetadataRequest).Topics) == 1
	}})
	stack.Await(t, "the topic to be described again", func() bool {
		before := described.Hits()
		info, err := c.catalog.Describe(t.Context(), "narrow")
		require.NoError(t, err)
		require.LessOrEqual(t, info.MaxRecordBytes, limit, "later results are sent as links")
		require.GreaterOrEqual(t, info.MaxRecordBytes, limit/2)
		return described.Hits() > before
	})
	assert.NoError(t, c.Send(t.Context(), sized(limit-200))[0], "the broker decides, not the estimate")
}

func TestAMemberStaysWhileATransactionHoldsItsOffsetBack(t *testing.T) {
	t.Parallel()
	broker, settings := startBroker(t, 1)
	broker.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetFetch}, Topic: topic, Err: kerr.UnstableOffsetCommit, Count: 6})
	leaves := broker.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.LeaveGroup}, Observe: true, Count: -1})
	c := connect(t, settings)
	c.send(t, "v")
	assert.Equal(t, "v", c.join(t).nextValue(t))
	assert.Zero(t, leaves.Hits())
	assert.LessOrEqual(t, broker.GroupInfo("ncmp-test").Epoch, int32(2), "rebalances")
}
