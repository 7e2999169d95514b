package main

import (
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/service"
)

type streamSettings struct{}

func (s *settings) wireStreams(*service.Runtime, *kafka.Cluster, *kafka.Catalog, *kafka.DeadLetters) error {
	return nil
}
