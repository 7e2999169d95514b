package kafka_test

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

// A reader is one group on a topic of its own, on Apache Kafka if NCMP_TEST_KAFKA names one.
type reader struct {
	t *testing.T
	client
	admin       *stack.Kafka
	embedded    *kfake.Cluster
	name, group string
	exactlyOnce bool

	mu            sync.Mutex
	values, notes []string
	resets        []string
}

func newReader(t *testing.T, startFrom string) *reader {
	t.Parallel()
	r := &reader{t: t, name: "t" + rand.Text()[:10]}
	r.group = r.name + "-test"
	settings := kafka.Settings{Brokers: []string{os.Getenv("NCMP_TEST_KAFKA")}, Protocol: "PLAINTEXT", SessionTimeout: 10 * time.Second}
	if settings.Brokers[0] == "" {
		r.embedded, settings = startBroker(t, 1)
	}
	settings.GroupPrefix, settings.StartFrom = r.name, cmp.Or(startFrom, "oldest")
	r.client, r.admin = connect(t, settings), stack.ConnectKafka(t, settings.Brokers[0], r.name)
	r.admin.Create(t, kafka.TopicSpec{Name: r.name, Partitions: 1})
	return r
}

// Write takes the log, and keeps the reasons of resets.
func (r *reader) Write(line []byte) (int, error) {
	var entry struct{ Reason string }
	r.mu.Lock()
	defer r.mu.Unlock()
	if json.Unmarshal(line, &entry) == nil && entry.Reason != "" {
		r.resets = append(r.resets, entry.Reason)
	}
	return len(line), nil
}

func (r *reader) start() (stop func()) {
	ctx, cancel := context.WithCancel(zerolog.New(r).WithContext(r.t.Context()))
	var running sync.WaitGroup
	running.Go(func() { r.cluster.Share(ctx, "test", r.name, r.work) })
	stop = func() {
		cancel()
		running.Wait()
	}
	r.t.Cleanup(stop)
	return stop
}

func (r *reader) work(ctx context.Context, claim *kafka.Claim) error {
	writer := r.cluster.NewTransactionalWriter(ctx, claim)
	defer writer.Close()
	note, err := claim.Note()
	if err != nil {
		return err
	}
	r.mu.Lock()
	r.notes = append(r.notes, note)
	r.mu.Unlock()
	for batch := range claim.Batches {
		if next := batch[len(batch)-1].Offset + 1; !r.exactlyOnce {
			claim.Commit(next, "a note")
		} else if err := writer.Commit(next); err != nil {
			return err
		}
		r.mu.Lock()
		for _, record := range batch {
			r.values = append(r.values, string(record.Value))
		}
		r.mu.Unlock()
	}
	return nil
}

func (r *reader) fill(prefix string, count int) (values []string) {
	records := make([]kafka.Record, count)
	for i := range records {
		values = append(values, fmt.Sprint(prefix, i))
		records[i] = kafka.Record{Topic: r.name, Value: []byte(values[i])}
	}
	_, err := r.writer(r.t).Write(records, nil)
	require.NoError(r.t, err)
	return values
}

func (r *reader) recreate() {
	r.admin.Delete(r.t, r.name)
	r.admin.Create(r.t, kafka.TopicSpec{Name: r.name, Partitions: 1})
}

func (r *reader) committed() (offset int64, metadata string) {
	r.admin.Admin(r.t, func(_ sarama.Client, admin sarama.ClusterAdmin) {
		offsets, err := admin.ListConsumerGroupOffsets(r.group, map[string][]int32{r.name: {0}})
		if offset = -1; err == nil && offsets.GetBlock(r.name, 0) != nil {
			offset, metadata = offsets.GetBlock(r.name, 0).Offset, offsets.GetBlock(r.name, 0).Metadata
		}
	})
	return offset, metadata
}

func (r *reader) commit(offset int64, metadata string) {
	r.admin.Admin(r.t, func(client sarama.Client, _ sarama.ClusterAdmin) {
		request := &sarama.OffsetCommitRequest{Version: 2, ConsumerGroup: r.group, ConsumerGroupGeneration: -1, RetentionTime: -1}
		request.AddBlock(r.name, 0, offset, 0, metadata)
		coordinator, err := client.Coordinator(r.group)
		require.NoError(r.t, err)
		response, err := coordinator.CommitOffset(request)
		require.NoError(r.t, err)
		require.Equal(r.t, sarama.ErrNoError, response.Errors[r.name][0])
	})
}

func (r *reader) await(value string) {
	r.t.Helper()
	stack.Await(r.t, "the record "+value, func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return slices.Contains(r.values, value)
	})
}

// expect waits for the last of some values and for an offset, and compares all that has happened since the last call.
func (r *reader) expect(values []string, offset int64, resets ...string) {
	r.t.Helper()
	if len(values) > 0 {
		r.await(values[len(values)-1])
	}
	stack.AwaitValue(r.t, fmt.Sprint("the offset ", offset), func() (int64, bool) {
		committed, _ := r.committed()
		return committed, committed == offset
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	assert.Equal(r.t, values, r.values)
	assert.Equal(r.t, resets, r.resets)
	r.values, r.resets = nil, nil
}

func inBothModes(t *testing.T, test func(*reader)) {
	t.Parallel()
	for name, exactlyOnce := range map[string]bool{"at least once": false, "exactly once": true} {
		t.Run(name, func(t *testing.T) {
			r := newReader(t, "")
			r.exactlyOnce = exactlyOnce
			test(r)
		})
	}
}

func TestATopicThatIsRecreatedUnderAConsumerIsReadFromItsStart(t *testing.T) {
	inBothModes(t, func(r *reader) {
		r.start()
		r.expect(r.fill("old", 3), 3)
		for round, count := range []int{10, 10, 2} { // past the old offset, exactly to it, and short of it
			resume := func() {}
			if r.embedded != nil { // so that the consumer never sees the new topic empty
				resume = r.embedded.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.NotLeaderForPartition, Count: -1}).Remove
			}
			r.recreate()
			values := r.fill(fmt.Sprint("round ", round, ": "), count)
			resume()
			r.expect(values, int64(count), "topic_recreated")
		}
	})
}

func TestAnOffsetOfADeletedTopicIsNotUsed(t *testing.T) {
	inBothModes(t, func(r *reader) {
		stop := r.start()
		r.expect(r.fill("old", 3), 3)
		stop()
		offset, metadata := r.committed()
		r.recreate()
		r.commit(offset, metadata) // as does a member that has yet to notice
		values := r.fill("new", 10)
		r.start()
		r.expect(values, 10, "topic_recreated")
		assert.Empty(r.t, r.notes[len(r.notes)-1], "the note was about the old topic")
	})
}

func TestAnOffsetPastTheEndIsReplaced(t *testing.T) {
	inBothModes(t, func(r *reader) {
		values := r.fill("v", 3)
		r.commit(100, "")
		stop := r.start()
		r.expect(values, 3, "offset_past_end")
		stop()
		r.start()
		r.expect(r.fill("later", 1), 4)
	})
}

func TestRecordsThatWereDeletedUnreadAreReported(t *testing.T) {
	r := newReader(t, "")
	values := r.fill("v", 5)
	r.commit(1, "")
	r.admin.Admin(t, func(_ sarama.Client, admin sarama.ClusterAdmin) {
		require.NoError(t, admin.DeleteRecords(r.name, map[int32]int64{0: 3}))
	})
	r.start()
	r.expect(values[3:], 5, "records_deleted")
}

func TestStartingFromNewestIsOnlyForANewGroup(t *testing.T) {
	r := newReader(t, "newest")
	r.fill("history", 2)
	stop := r.start()
	r.expect(nil, 2)
	r.expect(r.fill("first", 1), 3)
	stop()

	r.recreate()
	values := r.fill("new", 5)
	stop = r.start()
	r.expect(values, 5, "topic_recreated")
	stop()

	r.admin.Admin(t, func(_ sarama.Client, admin sarama.ClusterAdmin) {
		require.NoError(t, admin.DeleteConsumerGroup(r.group))
	})
	values = append(values, r.fill("unread", 1)...)
	r.start()
	r.expect(values, 6, "offsets_lost")
}

func TestOffsetsThatOthersCommittedAreTrusted(t *testing.T) {
	t.Parallel()
	for name, metadata := range map[string]string{"an older release": "17", "MirrorMaker": "17;topic-id=another-cluster/id"} {
		t.Run(name, func(t *testing.T) {
			r := newReader(t, "")
			values := r.fill("v", 3)
			r.commit(2, metadata)
			stop := r.start()
			r.expect(values[2:], 3)
			stop()
			r.start()
			r.expect(r.fill("later", 1), 4)
			assert.Equal(t, []string{"17", "a note"}, slices.Compact(r.notes))
		})
	}
}

// A slowHistory takes longer to store an entry than a consumer takes to get its first record.
type slowHistory struct{ saved atomic.Bool }

func (*slowHistory) Load(context.Context, string, string) (map[int32]string, error) {
	return map[int32]string{}, nil
}

func (h *slowHistory) Save(ctx context.Context, _, _ string, _ int32, _ string) error {
	h.saved.Store(backoff.Sleep(ctx, time.Second))
	return ctx.Err()
}

// A process that died in between would take the group for a new one once its topic was deleted.
func TestAPartitionIsInTheHistoryBeforeItIsFirstRead(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		startFrom string
		prepare   func(*reader)
	}{
		"from the oldest record":     {"oldest", func(*reader) {}},
		"from the newest record":     {"newest", func(*reader) {}},
		"from another tool's offset": {"oldest", func(r *reader) { r.commit(0, "") }},
		"from MirrorMaker's offset":  {"oldest", func(r *reader) { r.commit(0, ";topic-id=another-cluster/id") }},
	} {
		t.Run(name, func(t *testing.T) {
			r, history := newReader(t, c.startFrom), &slowHistory{}
			r.cluster.UseHistory(history)
			c.prepare(r)
			r.start()
			r.expect(nil, 0)
			r.await(r.fill("v", 1)[0])
			assert.True(t, history.saved.Load())
		})
	}
}
