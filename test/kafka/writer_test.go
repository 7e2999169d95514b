package kafka_test

import (
	"bytes"
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

// numberedRecords are large enough to take several batches.
func numberedRecords(count int) []kafka.Record {
	records, padding := make([]kafka.Record, count), make([]byte, 100_000)
	for i := range records {
		records[i] = kafka.Record{Topic: topic, Key: []byte(strconv.Itoa(i)), Value: padding}
	}
	return records
}

func keysIn(records []kafka.Record) (keys []string) {
	for _, r := range records {
		keys = append(keys, string(r.Key))
	}
	return keys
}

func (c client) writer(t *testing.T) *kafka.Writer {
	w := c.cluster.NewWriter(t.Context())
	t.Cleanup(func() { _ = w.Close() })
	return w
}

func storedKeys(t *testing.T, broker *kfake.Cluster) []string {
	return keysIn(stack.ConnectKafka(t, broker.ListenAddrs()[0], "").Follow(t, topic).All(t))
}

// onProduce lets fault answer for the broker. It gets the number of the request, from 1.
func onProduce(broker *kfake.Cluster, fault func(n int, request *kmsg.ProduceRequest) (kmsg.Response, error)) {
	n := 0
	broker.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
		broker.KeepControl()
		n++
		response, err := fault(n, request.(*kmsg.ProduceRequest))
		return response, err, response != nil || err != nil
	})
}

func refuseAll(request *kmsg.ProduceRequest, cause *kerr.Error) kmsg.Response {
	response := request.ResponseKind().(*kmsg.ProduceResponse)
	for _, asked := range request.Topics {
		answer := kmsg.ProduceResponseTopic{Topic: asked.Topic}
		for _, partition := range asked.Partitions {
			answer.Partitions = append(answer.Partitions, kmsg.ProduceResponseTopicPartition{Partition: partition.Partition, ErrorCode: cause.Code})
		}
		response.Topics = append(response.Topics, answer)
	}
	return response
}

func TestAWriterRetriesAndNothingOvertakes(t *testing.T) {
	t.Parallel()
	broker, settings := startBroker(t, 1)
	onProduce(broker, func(n int, request *kmsg.ProduceRequest) (kmsg.Response, error) {
		switch n {
		case 2:
			return nil, errors.New("cut the connection")
		case 4:
			return request.ResponseKind(), nil // an answer that acknowledges nothing
		case 6, 7:
			return refuseAll(request, kerr.NotEnoughReplicas), nil
		case 9:
			return refuseAll(request, kerr.NotLeaderForPartition), nil
		case 11:
			return refuseAll(request, kerr.UnknownProducerID), nil
		}
		return nil, nil
	})
	records := numberedRecords(70)
	refusals, err := connect(t, settings).writer(t).Write(records, nil)
	require.NoError(t, err)
	assert.Empty(t, refusals)
	assert.Equal(t, keysIn(records), storedKeys(t, broker))
}

// A deafListener's connections break in place of the next answer, once told to.
type deafListener struct {
	net.Listener
	lose *atomic.Bool
}

type deafConn struct {
	net.Conn
	lose *atomic.Bool
}

func (l deafListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return deafConn{conn, l.lose}, err
}

func (c deafConn) Write(answer []byte) (int, error) {
	if c.lose.Swap(false) {
		return 0, errors.Join(net.ErrClosed, c.Close())
	}
	return c.Conn.Write(answer)
}

func TestALostAcknowledgementMakesNoDuplicate(t *testing.T) {
	t.Parallel()
	var lose atomic.Bool
	broker, settings := startBroker(t, 1, kfake.ListenFn(func(network, address string) (net.Listener, error) {
		listener, err := net.Listen(network, address)
		return deafListener{listener, &lose}, err
	}))
	onProduce(broker, func(n int, _ *kmsg.ProduceRequest) (kmsg.Response, error) {
		lose.Store(n%2 == 1)
		return nil, nil
	})
	records := numberedRecords(30)
	_, err := connect(t, settings).writer(t).Write(records, nil)
	require.NoError(t, err)
	assert.Equal(t, keysIn(records), storedKeys(t, broker))
}

func TestAWriterRefusesOnlyTheRecordsAtFault(t *testing.T) {
	t.Parallel()
	broker, settings := startBroker(t, 1)
	onProduce(broker, func(_ int, request *kmsg.ProduceRequest) (kmsg.Response, error) {
		if bytes.Contains(request.Topics[0].Partitions[0].Records, []byte("spoiled")) {
			return refuseAll(request, kerr.InvalidRecord), nil
		}
		return nil, nil
	})
	records := numberedRecords(12)
	records[1].Value, records[4].Value, records[7].Topic = []byte("spoiled"), make([]byte, 2<<20), "missing"
	c := connect(t, settings)
	refusals, err := c.writer(t).Write(records, kafka.NewPatience(c.catalog.Require(topic)))
	require.NoError(t, err)

	causes := map[int]error{1: kafka.ErrRefused, 4: kafka.ErrTooLarge, 7: kafka.ErrUnknownTopic}
	require.Len(t, refusals, len(causes))
	for _, refusal := range refusals {
		assert.ErrorIs(t, refusal.Cause, causes[refusal.Index])
	}
	assert.Equal(t, keysIn(slices.Concat(records[:1], records[2:4], records[5:7], records[8:])), storedKeys(t, broker))
}

func TestAWriterStopsWithItsContextThoughTheBrokerIsSilent(t *testing.T) {
	t.Parallel()
	broker, settings := startBroker(t, 1)
	ctx, cancel := context.WithCancel(t.Context())
	returned := make(chan struct{})
	onProduce(broker, func(int, *kmsg.ProduceRequest) (kmsg.Response, error) {
		cancel()
		<-returned
		return nil, nil
	})
	w := connect(t, settings).cluster.NewWriter(ctx)
	_, err := w.Write(numberedRecords(1), nil)
	close(returned)
	assert.ErrorIs(t, err, context.Canceled)
	assert.ErrorIs(t, err, net.ErrClosed, "the wait was cut, and did not time out")
	assert.NoError(t, w.Close())
}

func TestAFailedTransactionIsReadAgainAndShowsOnce(t *testing.T) {
	t.Parallel()
	broker, settings := startBroker(t, 1, kfake.SeedTopics(1, "input"))
	broker.ControlKey(int16(kmsg.TxnOffsetCommit), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.TxnOffsetCommitResponse)
		response.Topics = []kmsg.TxnOffsetCommitResponseTopic{{
			Topic: "input", Partitions: []kmsg.TxnOffsetCommitResponseTopicPartition{{ErrorCode: kerr.IllegalGeneration.Code}},
		}}
		return response, nil, true
	})
	c := connect(t, settings)
	var copying sync.WaitGroup
	var failures atomic.Int64
	t.Cleanup(copying.Wait)
	copying.Go(func() {
		c.cluster.Share(t.Context(), "copy", "input", func(ctx context.Context, claim *kafka.Claim) error {
			w := c.cluster.NewTransactionalWriter(ctx, claim)
			defer w.Close()
			for batch := range claim.Batches {
				for i := range batch {
					batch[i].Topic = topic
				}
				_, err := w.Write(batch, nil)
				if err == nil {
					err = w.Commit(batch[len(batch)-1].Offset + 1)
				}
				if err != nil {
					failures.Add(1)
					return err
				}
			}
			return nil
		})
	})
	reader := c.join(t)
	for _, value := range []string{"first", "second"} {
		require.NoError(t, c.Publish(t.Context(), kafka.Record{Topic: "input", Value: []byte(value)}))
		assert.Equal(t, value, reader.nextValue(t))
	}
	assert.EqualValues(t, 1, failures.Load())
}
