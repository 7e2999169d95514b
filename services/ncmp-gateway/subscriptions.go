package main

import (
	"google.golang.org/grpc"

	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/service"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/api/subscriptions"
	"example.com/ncmp/services/ncmp-gateway/internal/changestream"
	"example.com/ncmp/services/ncmp-gateway/internal/coordinator"
	"example.com/ncmp/services/ncmp-gateway/internal/operation"
	"example.com/ncmp/services/ncmp-gateway/internal/pathcheck"
	"example.com/ncmp/services/ncmp-gateway/internal/resolver"
)

// wireSubscriptions serves the inventory to the coordinator, and returns the routes that the coordinator stands behind.
func (s *settings) wireSubscriptions(rt *service.Runtime, ops *operation.Service, coordinators grpc.ClientConnInterface, cluster *kafka.Cluster) subscriptions.API {
	conn, paths := coordinator.Conn{ClientConnInterface: coordinators}, pathcheck.New(ops.Inventory, ops.Memory)
	ncmpv1.RegisterInventoryServer(rt.GRPC, &resolver.Server{Inventory: ops.Inventory, Paths: paths})
	hub := changestream.NewHub(changestream.Config{
		Settings: s.Streams, Cluster: cluster, Topic: s.Topics.ChangesOut, Routes: ncmpv1.NewRoutesClient(conn), Memory: ops.Memory, Metrics: rt.Metrics,
	})
	rt.Go("change streams", hub.Run)
	rt.Go("change stream keep-alives", hub.RunKeepAlive)
	return subscriptions.API{Coordinator: ncmpv1.NewSubscriptionsClient(conn), Inventory: ops.Inventory, Paths: paths, Changes: hub, Draining: rt.Draining()}
}
