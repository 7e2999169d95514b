// Package kafka_test holds pkg/kafka against an embedded broker. It lives in
// this module so that no service comes to require that broker.
package kafka_test

import (
	"context"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/test/stack"
)

const topic = "events"

// startBroker returns a broker that has the topic, and plain settings that reach it.
func startBroker(t *testing.T, partitions int32, options ...kfake.Opt) (*kfake.Cluster, kafka.Settings) {
	broker, err := kfake.NewCluster(append(options, kfake.NumBrokers(1), kfake.SeedTopics(partitions, topic))...)
	require.NoError(t, err)
	t.Cleanup(broker.Close)
	return broker, kafka.Settings{
		Brokers: broker.ListenAddrs(), Protocol: "PLAINTEXT", GroupPrefix: "ncmp", StartFrom: "oldest", SessionTimeout: 10 * time.Second,
	}
}

type client struct {
	*kafka.Producer
	catalog *kafka.Catalog
	cluster *kafka.Cluster
}

func connect(t *testing.T, settings kafka.Settings) client {
	require.NoError(t, settings.Validate())
	cluster, err := kafka.NewCluster(settings, "test", zerolog.Nop())
	require.NoError(t, err)
	catalog := cluster.NewCatalog()
	producer := cluster.NewProducer(catalog)
	t.Cleanup(func() {
		_ = producer.Close()
		_ = catalog.Close()
	})
	return client{producer, catalog, cluster}
}

func (c client) send(t *testing.T, values ...string) {
	t.Helper()
	for _, value := range values {
		require.NoError(t, c.Send(t.Context(), kafka.Record{Topic: topic, Value: []byte(value)})[0])
	}
}

// A member consumes the topic in the group ncmp-test.
type member struct {
	records chan kafka.Record
	leave   func()
}

func (c client) join(t *testing.T) member {
	records := make(chan kafka.Record, 1000)
	return member{records, c.consume(t, func(_ context.Context, batch []kafka.Record) error {
		for _, record := range batch {
			records <- record
		}
		return nil
	})}
}

func (c client) consume(t *testing.T, handle kafka.Handler) (leave func()) {
	ctx, cancel := context.WithCancel(t.Context())
	left := make(chan struct{})
	go func() {
		defer close(left)
		c.cluster.Consume(ctx, "test", topic, handle)
	}()
	leave = func() {
		cancel()
		<-left
	}
	t.Cleanup(leave)
	return leave
}

func next[T any](t *testing.T, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(stack.Patience):
		t.Fatal("gave up waiting for a record")
		panic("unreachable")
	}
}

func (m member) nextValue(t *testing.T) string {
	t.Helper()
	return string(next(t, m.records).Value)
}
