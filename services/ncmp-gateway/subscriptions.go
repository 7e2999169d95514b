package main

import (
	"fmt"

	"example.com/ncmp/pkg/service"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/coordinator"
	"example.com/ncmp/services/ncmp-gateway/internal/resolver"
	"example.com/ncmp/services/ncmp-gateway/internal/rest"
)

type subscriptionSettings struct {
	Coordinators []string `envconfig:"NCMP_COORDINATOR_ADDR" default:"localhost:9182"`
}

func (s *settings) wireSubscriptions(rt *service.Runtime, api *rest.API) error {
	conn, err := rt.DialReplicas(s.Subscriptions.Coordinators)
	if err != nil {
		return fmt.Errorf("NCMP_COORDINATOR_ADDR: %w", err)
	}
	rt.Close("coordinator connection", conn)
	rest.Subscriptions{Coordinator: ncmpv1.NewSubscriptionsClient(coordinator.Conn{ClientConnInterface: conn})}.Mount(rt.HTTP)
	ncmpv1.RegisterInventoryServer(rt.GRPC, &resolver.Server{Inventory: api.Inventory})
	return nil
}
