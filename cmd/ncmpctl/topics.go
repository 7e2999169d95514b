package main

import (
	"context"
	"fmt"

	"example.com/ncmp/cmd/ncmpctl/internal/broker"
	"example.com/ncmp/pkg/kafka"
)

type ensureCommand struct {
	Clients           []string `arg:"" optional:"" name:"client-topic" help:"Clients' topics to create as well."`
	Partitions        uint16   `default:"6" help:"Partitions of each new topic. They bound how many replicas share its work."`
	ReplicationFactor uint8    `help:"Replicas of each new topic. The default is the broker's."`
}

func (c ensureCommand) Run(ctx context.Context) error {
	connection, err := broker.Connect("")
	if err != nil {
		return err
	}
	shape := kafka.TopicSpec{Partitions: int32(c.Partitions), ReplicationFactor: int16(c.ReplicationFactor)}
	return connection.EnsureTopics(ctx, c.Clients, shape, func(topic string, created bool) {
		if created {
			fmt.Println("created", topic)
		} else {
			fmt.Println("exists ", topic)
		}
	})
}
