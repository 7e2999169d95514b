package main

import (
	"google.golang.org/grpc"

	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/sqldb"
	"example.com/ncmp/services/ncmp-gateway/internal/api/caller"
	"example.com/ncmp/services/ncmp-gateway/internal/api/data"
	"example.com/ncmp/services/ncmp-gateway/internal/api/datajobs"
	deadlettersapi "example.com/ncmp/services/ncmp-gateway/internal/api/deadletters"
	"example.com/ncmp/services/ncmp-gateway/internal/api/httpx"
	"example.com/ncmp/services/ncmp-gateway/internal/api/imports"
	inventoryapi "example.com/ncmp/services/ncmp-gateway/internal/api/inventory"
	"example.com/ncmp/services/ncmp-gateway/internal/api/objects"
	previewsapi "example.com/ncmp/services/ncmp-gateway/internal/api/previews"
	"example.com/ncmp/services/ncmp-gateway/internal/api/requests"
	"example.com/ncmp/services/ncmp-gateway/internal/console"
	"example.com/ncmp/services/ncmp-gateway/internal/deadletters"
	"example.com/ncmp/services/ncmp-gateway/internal/operation"
	"example.com/ncmp/services/ncmp-gateway/internal/previews"
)

// wireAPI mounts the REST API, which proto/openapi describes, and the console.
func (s *settings) wireAPI(rt *service.Runtime, r *httpx.Router, db *sqldb.DB, ops *operation.Service, runner *previews.Runner, coordinators grpc.ClientConnInterface, link kafkaLink) error {
	copies, err := s.wireConfigurations(rt, ops, r.Gate())
	if err != nil {
		return err
	}
	if s.Plugins.TokenKey != "" {
		rt.HTTP.Use(httpx.PassToken)
	}
	if ops.Policy != nil {
		rt.HTTP.Use(httpx.PassLogin)
	}
	rt.HTTP.Use(httpx.LimitBodies(s.Requests.BodyBytes, s.Requests.BufferedBytes, ops.Memory))
	poller := httpx.Poller{Draining: rt.Draining()}
	data.API{Operations: ops, Settings: s.Passthrough, ReadCache: copies.ReadCache}.Mount(r)
	objects.API{Operations: ops, Limits: s.ProvMnS}.Mount(r)
	datajobs.API{Operations: ops}.Mount(r)
	copies.Mount(r)
	inventoryapi.API{Inventory: ops.Inventory, PluginCalls: s.Plugins, MaxHandles: s.Requests.Targets}.Mount(r)
	requests.API{Forwarder: ops.Forwarder, Inventory: ops.Inventory, Memory: ops.Memory, Poller: poller}.Mount(r)
	subscriptions := s.wireSubscriptions(rt, ops, coordinators, link.cluster)
	subscriptions.Mount(r)
	imports.API{Inventory: ops.Inventory, Coordinator: subscriptions.Coordinator, PluginCalls: s.Plugins}.Mount(r)
	previewsapi.API{Runner: runner, Poller: poller}.Mount(r)
	deadlettersapi.API{Topic: deadletters.NewTopic(link.cluster, link.producer, s.Topics, db)}.Mount(r)
	s.Info.Mount(r)
	caller.API{ConfigManager: copies.Manager != nil}.Mount(r)
	console.Mount(rt.HTTP, r.Gate())
	r.Public("/ui") // the console gets all its data from the other routes, with its user's login
	r.Public("/actuator")
	r.LogRoutes(rt.Log)
	return nil
}
