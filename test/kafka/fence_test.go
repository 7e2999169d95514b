package kafka_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/pkg/kafka"
)

func TestAWriterThatWakesAfterItsTurnIsRefused(t *testing.T) {
	broker, settings := startBroker(t, 1)
	c := connect(t, settings)
	frozen, successor := c.writer(t), c.writer(t)
	first, err := frozen.NewFence()
	require.NoError(t, err)
	write := func(w *kafka.Writer, turn int, key string) error {
		_, err := w.WriteInTurn(kafka.Fence{ProducerID: first.ProducerID, Turn: first.Turn + turn}, []kafka.Record{{Topic: topic, Key: []byte(key)}})
		return err
	}

	require.NoError(t, write(successor, 1, "create"))
	require.NoError(t, write(successor, 2, "delete"))
	require.ErrorIs(t, write(frozen, 0, "stale create"), kafka.ErrFenced)
	require.NoError(t, write(frozen, 3, "next"))

	assert.Equal(t, []string{"create", "delete", "next"}, storedKeys(t, broker))
}
