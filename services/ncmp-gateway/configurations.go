package main

import (
	"fmt"

	"example.com/ncmp/pkg/service"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/access"
	"example.com/ncmp/services/ncmp-gateway/internal/api/configurations"
	"example.com/ncmp/services/ncmp-gateway/internal/devices"
	"example.com/ncmp/services/ncmp-gateway/internal/operation"
)

// wireConfigurations serves devices to config-manager, if there is one, and returns the routes that it stands behind.
func (s *settings) wireConfigurations(rt *service.Runtime, ops *operation.Service, gate *access.Gate) (configurations.API, error) {
	api := configurations.API{Inventory: ops.Inventory, MaxTargets: s.Requests.Targets}
	if len(s.ConfigManager.Addresses) == 0 {
		return api, nil
	}
	conn, err := rt.DialReplicas(s.ConfigManager.Addresses)
	if err != nil {
		return api, fmt.Errorf("NCMP_CONFIG_MANAGER_ADDR: %w", err)
	}
	rt.Close("config-manager connection", conn)
	ops.AwaitRecords = true
	ncmpv1.RegisterDevicesServer(rt.GRPC, devices.Server{Operations: ops, Gate: gate})
	api.Manager, api.Rollouts = ncmpv1.NewConfigurationsClient(conn), ncmpv1.NewRolloutsClient(conn)
	return api, nil
}
