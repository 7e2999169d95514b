package broker

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/settings"
)

// Connection is the broker and the topics that the NCMP_* variables name.
type Connection struct {
	Cluster *kafka.Cluster
	Topics  kafka.Topics
}

// Connect reads the settings. Brokers, unless empty, replace NCMP_KAFKA_BROKERS.
func Connect(brokers string) (Connection, error) {
	var s struct {
		Kafka  kafka.Settings
		Topics kafka.Topics
	}
	if err := settings.Load(&s); err != nil {
		return Connection{}, err
	}
	if brokers != "" {
		s.Kafka.Brokers = strings.Split(brokers, ",")
	}
	cluster, err := kafka.NewCluster(s.Kafka, "ncmpctl", zerolog.Nop())
	return Connection{cluster, s.Topics}, err
}

// EnsureTopics creates those of NCMP's and the clients' topics that are missing, and changes no other.
func (c Connection) EnsureTopics(ctx context.Context, clients []string, shape kafka.TopicSpec, report func(topic string, created bool)) error {
	specs := c.Topics.Specs()
	for _, name := range clients {
		if bad, ok := errors.AsType[*kafka.ClientTopicError](c.Topics.CheckClientTopic(name)); ok {
			return errors.New(bad.Error() + ": " + bad.Reason)
		}
		specs = append(specs, kafka.TopicSpec{Name: name})
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	catalog := c.Cluster.NewCatalog()
	defer catalog.Close()
	for _, spec := range specs {
		spec.Partitions, spec.ReplicationFactor = shape.Partitions, shape.ReplicationFactor
		created, err := catalog.Ensure(ctx, spec)
		if err != nil {
			return err
		}
		report(spec.Name, created)
	}
	return nil
}
