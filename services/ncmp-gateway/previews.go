package main

import (
	"fmt"

	"google.golang.org/grpc"

	"example.com/ncmp/pkg/preview"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/sqldb"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/previews"
	"example.com/ncmp/services/ncmp-gateway/internal/rest"
)

func (s *settings) wirePreviews(rt *service.Runtime, db *sqldb.DB, handles rest.Finder, forwarderConn grpc.ClientConnInterface) error {
	coordinatorConn, err := rt.DialReplicas(s.Subscriptions.Coordinators)
	if err != nil {
		return fmt.Errorf("NCMP_COORDINATOR_ADDR: %w", err)
	}
	rt.Close("previews' coordinator connection", coordinatorConn)
	forwarder := preview.Remote("response-forwarder", ncmpv1.NewPreviewsClient(forwarderConn))
	runner := previews.NewRunner(previews.Store{DB: db}, s.Previews, s.Leases, map[string]preview.Program{
		preview.DataOperation: rest.BatchPreview{MaxTargets: s.Requests.Targets, Topics: s.Topics, PluginCalls: s.Plugins, Inventory: handles, Forwarder: forwarder}.Run,
		preview.Subscription:  preview.Remote("subscription-coordinator", ncmpv1.NewPreviewsClient(coordinatorConn)),
		preview.Changes:       forwarder,
		preview.Graph:         forwarder,
	})
	rt.Go("previews", runner.Run)
	rest.Previews{Runner: runner, Draining: rt.Draining()}.Mount(rt.HTTP)
	return nil
}
