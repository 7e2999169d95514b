package main

import (
	"google.golang.org/grpc"

	"example.com/ncmp/pkg/preview"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/sqldb"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/operation"
	"example.com/ncmp/services/ncmp-gateway/internal/previews"
)

func (s *settings) wirePreviews(rt *service.Runtime, db *sqldb.DB, ops *operation.Service, forwarders, coordinators grpc.ClientConnInterface) *previews.Runner {
	inForwarder := preview.Remote("response-forwarder", ncmpv1.NewPreviewsClient(forwarders))
	runner := previews.NewRunner(previews.Store{DB: db}, s.Previews, s.Leases, map[string]preview.Program{
		preview.DataOperation: previews.DataOperation{Operations: ops, Forwarder: inForwarder}.Run,
		preview.Subscription:  preview.Remote("subscription-coordinator", ncmpv1.NewPreviewsClient(coordinators)),
		preview.Changes:       inForwarder,
		preview.Graph:         inForwarder,
	})
	rt.Go("previews", runner.Run)
	return runner
}
