package kafka_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/ncmp/pkg/kafka"
)

func TestRecordsThatAHandlerFailedComeAgain(t *testing.T) {
	t.Parallel()
	_, settings := startBroker(t, 1)
	c := connect(t, settings)
	c.send(t, "v")
	attempts := make(chan string, 1000)
	leave := c.consume(t, func(_ context.Context, records []kafka.Record) error {
		attempts <- string(records[0].Value)
		return errors.New("an outage")
	})
	assert.Equal(t, []string{"v", "v"}, []string{next(t, attempts), next(t, attempts)})
	leave()
	c.send(t, "later")
	assert.Equal(t, "v", c.join(t).nextValue(t))
}

func TestAbortedRecordsAreNotRead(t *testing.T) {
	t.Parallel()
	_, settings := startBroker(t, 1)
	writer, err := kgo.NewClient(kgo.SeedBrokers(settings.Brokers...), kgo.TransactionalID("writer"), kgo.DefaultProduceTopic(topic))
	require.NoError(t, err)
	defer writer.Close()
	transact := func(value string, end kgo.TransactionEndTry) {
		require.NoError(t, writer.BeginTransaction())
		require.NoError(t, writer.ProduceSync(t.Context(), kgo.StringRecord(value)).FirstErr())
		require.NoError(t, writer.EndTransaction(t.Context(), end))
	}
	transact("aborted", kgo.TryAbort)
	transact("committed", kgo.TryCommit)

	c := connect(t, settings)
	assert.Equal(t, "committed", c.join(t).nextValue(t))
	tail, err := c.cluster.Tail(t.Context(), topic, kafka.Oldest)
	require.NoError(t, err)
	assert.Equal(t, "committed", string(next(t, tail).Value))
}
