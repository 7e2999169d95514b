// Package resolver serves the inventory to NCMP's other services.
package resolver

import (
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
)

// Server serves ncmp.v1.Inventory.
type Server struct {
	ncmpv1.UnimplementedInventoryServer
	Inventory *inventory.Store
}

// ResolveHandles implements ncmpv1.InventoryServer.
func (s *Server) ResolveHandles(ctx context.Context, call *ncmpv1.ResolveHandlesRequest) (*ncmpv1.ResolveHandlesResponse, error) {
	// This catches up with other replicas too, which Resolve alone would not.
	removals, err := s.Inventory.LastRemoval(ctx)
	var index inventory.Index
	if err == nil {
		index, err = s.Inventory.Resolve(ctx, call.GetReferences())
	}
	if err != nil {
		return nil, status.Error(codes.Unavailable, err.Error())
	}
	response, listed := &ncmpv1.ResolveHandlesResponse{Removals: removals}, map[int64]bool{}
	for _, h := range index {
		if !listed[h.Serial] {
			listed[h.Serial] = true
			response.Handles = append(response.Handles, &ncmpv1.RegisteredHandle{
				Handle: h.ForPlugin(), AlternateId: h.AlternateID, PluginUrl: h.Plugins.ForData(), Registration: h.Serial,
			})
		}
	}
	return response, nil
}
