package kafka_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/ncmp/pkg/kafka"
)

func TestKeysArePartitionedAsInJava(t *testing.T) {
	t.Parallel()
	const partitions = 7
	_, settings := startBroker(t, partitions)
	c, random := connect(t, settings), rand.NewChaCha8([32]byte{})
	records := make([]kafka.Record, 200)
	for i := range records {
		records[i] = kafka.Record{Topic: topic, Key: make([]byte, 1+i%40)}
		_, _ = random.Read(records[i].Key)
	}
	require.NoError(t, errors.Join(c.Send(t.Context(), records...)...))

	// franz-go's default partitioner is an independent copy of Java's.
	java, m := kgo.StickyKeyPartitioner(nil).ForTopic(topic), c.join(t)
	for range records {
		record := next(t, m.records)
		require.EqualValues(t, java.Partition(&kgo.Record{Key: record.Key}, partitions), record.Partition, "key %x", record.Key)
	}

	pinned := kafka.Record{Topic: topic, Key: []byte("k"), Pinned: true}
	for pinned.Partition = range partitions {
		require.NoError(t, c.Send(t.Context(), pinned)[0])
		assert.Equal(t, pinned.Partition, next(t, m.records).Partition)
	}
	pinned.Partition = partitions
	assert.ErrorIs(t, c.Send(t.Context(), pinned)[0], kafka.ErrRefused)
}

func TestAMissingTopicFailsAloneAndWorksOnceCreated(t *testing.T) {
	t.Parallel()
	broker, settings := startBroker(t, 1, kfake.AllowAutoTopicCreation())
	c := connect(t, settings)
	// More than sarama queues for one topic before it blocks all others.
	missing := slices.Repeat([]kafka.Record{{Topic: "missing", Value: []byte("v")}}, 1000)
	errs := c.Send(t.Context(), append(missing, kafka.Record{Topic: topic, Value: []byte("v")})...)
	for _, err := range errs[:len(missing)] {
		require.ErrorIs(t, err, kafka.ErrUnknownTopic)
	}
	require.NoError(t, errs[len(missing)])

	require.NoError(t, broker.CreateTopic("missing", 1, nil))
	require.NoError(t, errors.Join(c.Send(t.Context(), missing...)...))

	// The catalog still remembers the topic, so these records reach sarama.
	require.NoError(t, broker.DeleteTopic("missing"))
	var lookups atomic.Int32
	broker.ControlKey(kmsg.Metadata.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		lookups.Add(1)
		return nil, nil, false
	})
	errs = c.Send(t.Context(), append(missing, kafka.Record{Topic: topic, Value: []byte("v")})...)
	assert.NotContains(t, errs[:len(missing)], nil)
	assert.NoError(t, errs[len(missing)])
	assert.Less(t, lookups.Load(), int32(30), "other topics wait while sarama asks for the missing one")
	assert.EqualValues(t, 2, broker.PartitionInfo(topic, 0).HighWatermark)
}

func TestOnlyARecordThatIsTooLargeItselfIsRefused(t *testing.T) {
	t.Parallel()
	const limit, senders, each = 10_000, 4, 100
	broker, settings := startBroker(t, 1)
	c := connect(t, settings)
	_, err := c.catalog.Ensure(t.Context(), kafka.TopicSpec{Name: "narrow", Partitions: 1, MaxRecordBytes: limit})
	require.NoError(t, err)
	sized := func(size int) kafka.Record {
		record := kafka.Record{Topic: "narrow", Key: []byte(strconv.Itoa(size)), Headers: []kafka.Header{{Key: "h", Value: "v"}}}
		record.Value = make([]byte, size-record.Size())
		return record
	}
	records := slices.Repeat([]kafka.Record{sized(1000)}, each)
	records[10], records[20] = sized(limit), sized(limit+1)

	var sending sync.WaitGroup
	for range senders {
		sending.Go(func() {
			errs := c.Send(t.Context(), records...)
			assert.ErrorIs(t, errs[20], kafka.ErrTooLarge)
			assert.NoError(t, errors.Join(slices.Delete(errs, 20, 21)...))
		})
	}
	sending.Wait()
	assert.EqualValues(t, senders*(each-1), broker.PartitionInfo("narrow", 0).HighWatermark)
}
