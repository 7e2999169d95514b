package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"example.com/ncmp/internal/changes"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/service"
	sizes "example.com/ncmp/pkg/settings"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/response-forwarder/internal/streams/delivery"
	"example.com/ncmp/services/response-forwarder/internal/streams/graph"
	"example.com/ncmp/services/response-forwarder/internal/streams/order"
	"example.com/ncmp/services/response-forwarder/internal/streams/stream"
)

type streamSettings struct {
	ChangesHold        time.Duration `envconfig:"NCMP_CHANGES_HOLD" default:"0s" zero:"allowed"`
	ChangesExactlyOnce bool          `envconfig:"NCMP_CHANGES_EXACTLY_ONCE" default:"false"`
	ChangesMode        delivery.Mode `envconfig:"NCMP_CHANGES_MODE" default:"as-sent" oneof:"as-sent binary"`
	Coordinators       []string      `envconfig:"NCMP_COORDINATOR_ADDR" default:"localhost:9182"`

	Graph              bool          `envconfig:"NCMP_GRAPH_STREAM" default:"false"`
	GraphHold          time.Duration `envconfig:"NCMP_GRAPH_HOLD" default:"10s" zero:"allowed"`
	GraphExactlyOnce   bool          `envconfig:"NCMP_GRAPH_EXACTLY_ONCE" default:"false"`
	GraphRulesFile     string        `envconfig:"NCMP_GRAPH_RULES_FILE"`
	GraphSchemaVersion string        `envconfig:"NCMP_GRAPH_SCHEMA_VERSION" default:"v13"`

	BufferRecords int         `envconfig:"NCMP_STREAM_BUFFER_RECORDS" default:"100000"`
	BufferBytes   sizes.Bytes `envconfig:"NCMP_STREAM_BUFFER_BYTES" default:"16MiB"`
	SkewMinutes   int         `envconfig:"NCMP_ALLOWED_SKEW_MINUTES" default:"1"`
}

// Validate refuses transactions with a window: what leaves it is not a run of offsets, so none could be committed with it.
func (s streamSettings) Validate() error {
	switch {
	case s.ChangesExactlyOnce && s.ChangesHold > 0:
		return errors.New("NCMP_CHANGES_EXACTLY_ONCE needs NCMP_CHANGES_HOLD=0s")
	case s.GraphExactlyOnce && s.GraphHold > 0:
		return errors.New("NCMP_GRAPH_EXACTLY_ONCE needs NCMP_GRAPH_HOLD=0s")
	}
	return nil
}

func (s streamSettings) window(hold time.Duration) order.Window {
	return order.Window{Hold: hold, Skew: time.Duration(s.SkewMinutes) * time.Minute, MaxRecords: s.BufferRecords, MaxBytes: int(s.BufferBytes)}
}

func (s *settings) wireStreams(rt *service.Runtime, cluster *kafka.Cluster, catalog *kafka.Catalog, deadLetters *kafka.DeadLetters) error {
	forwarding := stream.Stream[changes.Change]{
		Name: "changes", Topic: s.Topics.ChangesIn, Stages: s.Streams.ChangesMode.Apply(delivery.Forward(s.Topics.ChangesOut)),
		Window: s.Streams.window(s.Streams.ChangesHold), ExactlyOnce: s.Streams.ChangesExactlyOnce,
	}
	routed, err := s.routingStream(rt, catalog)
	if err != nil {
		return err
	}
	streams := []func(context.Context, stream.Engine){forwarding.Run, routed.Run}
	topics := []string{s.Topics.ChangesIn, s.Topics.ChangesOut}
	if s.Streams.Graph {
		spike, err := s.spike()
		if err != nil {
			return fmt.Errorf("NCMP_GRAPH_RULES_FILE: %w", err)
		}
		streams = append(streams, stream.Stream[graph.Notification]{
			Name: "graph", Topic: s.Topics.GraphIn, Stages: spike.Stages(),
			Window: s.Streams.window(s.Streams.GraphHold), ExactlyOnce: s.Streams.GraphExactlyOnce,
		}.Run)
		topics = append(topics, s.Topics.GraphIn, s.Topics.GraphOut)
	}
	rt.Check("streams", catalog.Require(topics...))

	engine := stream.Engine{Cluster: cluster, DeadLetters: deadLetters, Metrics: stream.NewMetrics(rt.Metrics)}
	// As one part they stop side by side.
	s.Standby.Go(rt, "streams", func(ctx context.Context) {
		var running sync.WaitGroup
		for _, run := range streams {
			running.Go(func() { run(ctx, engine) })
		}
		running.Wait()
	})
	return nil
}

func (s *settings) routingStream(rt *service.Runtime, catalog *kafka.Catalog) (stream.Stream[changes.Change], error) {
	coordinator, err := rt.DialReplicas(s.Streams.Coordinators)
	if err != nil {
		return stream.Stream[changes.Change]{}, fmt.Errorf("NCMP_COORDINATOR_ADDR: %w", err)
	}
	rt.Close("coordinator", coordinator)
	table := &delivery.Router{}
	return stream.Stream[changes.Change]{
		Name: "routing", Topic: s.Topics.ChangesIn, Stages: s.Streams.ChangesMode.Apply(table.Stages()),
		Window: s.Streams.window(s.Streams.ChangesHold), ExactlyOnce: s.Streams.ChangesExactlyOnce,
		Gate:     delivery.NewFollower(&table.Table, ncmpv1.NewRoutesClient(coordinator), rt.Metrics).Confirm,
		Patience: kafka.NewPatience(catalog.RequireWritable(s.Topics.ChangesIn, s.Topics.DeadLetters)),
	}, nil
}

func (s *settings) spike() (spike graph.Spike, err error) {
	spike = graph.Spike{Topic: s.Topics.GraphOut, SchemaVersion: s.Streams.GraphSchemaVersion}
	if s.Streams.GraphRulesFile == "" {
		return spike, nil
	}
	text, err := os.ReadFile(s.Streams.GraphRulesFile)
	if err == nil {
		spike.Rules, err = graph.ParseRules(text)
	}
	return spike, err
}
