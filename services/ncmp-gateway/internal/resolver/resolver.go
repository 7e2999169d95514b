// Package resolver serves the inventory to NCMP's other services.
package resolver

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"example.com/ncmp/pkg/yang"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
	"example.com/ncmp/services/ncmp-gateway/internal/pathcheck"
	"example.com/ncmp/services/ncmp-gateway/internal/search"
)

const (
	handlesPerMessage = 1000
	// yangTimeout is within the caller's.
	yangTimeout = 3 * time.Second
)

// Server serves ncmp.v1.Inventory.
type Server struct {
	ncmpv1.UnimplementedInventoryServer
	Inventory *inventory.Store
	Paths     *pathcheck.Checker
}

// ResolveHandles implements ncmpv1.InventoryServer.
func (s *Server) ResolveHandles(ctx context.Context, call *ncmpv1.ResolveHandlesRequest) (*ncmpv1.ResolveHandlesResponse, error) {
	// This catches up with other replicas too, which Resolve alone would not.
	version, removals, err := s.Inventory.Versions(ctx)
	var index inventory.Index
	if err == nil {
		index, err = s.Inventory.Resolve(ctx, call.GetReferences())
	}
	if err != nil {
		return nil, status.Error(codes.Unavailable, err.Error())
	}
	response, listed := &ncmpv1.ResolveHandlesResponse{Removals: removals, Version: version}, map[int64]bool{}
	if len(call.GetReferences()) == 0 {
		response.PluginUrls = s.Inventory.DataPlugins()
	}
	for _, h := range index {
		if !listed[h.Serial] {
			listed[h.Serial], response.Handles = true, append(response.Handles, registered(h))
		}
	}
	return response, nil
}

func registered(h *inventory.Handle) *ncmpv1.RegisteredHandle {
	return &ncmpv1.RegisteredHandle{
		Handle: h.ForPlugin(), AlternateId: h.AlternateID, PluginUrl: h.Plugins.ForData(), Registration: h.Serial, ModuleSet: h.ModuleSet,
	}
}

// SearchHandles implements ncmpv1.InventoryServer.
func (s *Server) SearchHandles(call *ncmpv1.SearchHandlesRequest, stream ncmpv1.Inventory_SearchHandlesServer) error {
	query, err := search.ParseTargets(call.GetQuery())
	if err != nil {
		return err
	}
	found, err := s.Inventory.Search(stream.Context(), query, inventory.Page{Limit: int(call.GetLimit())})
	if err != nil {
		return status.Error(codes.Unavailable, err.Error())
	}
	var serials []byte
	for _, h := range found {
		serials = binary.AppendVarint(serials, h.Serial)
	}
	digest := fmt.Sprintf("%x", sha256.Sum256(serials))
	if len(found) == 0 || call.GetDigestOnly() {
		return stream.Send(&ncmpv1.SearchHandlesResponse{Digest: digest})
	}
	for some := range slices.Chunk(found, handlesPerMessage) {
		part := &ncmpv1.SearchHandlesResponse{Digest: digest}
		for _, h := range some {
			part.Handles = append(part.Handles, registered(h))
		}
		if err := stream.Send(part); err != nil {
			return err
		}
	}
	return nil
}

// FindListKeys implements ncmpv1.InventoryServer. It takes a path to start anywhere, since it knows no handle's name.
func (s *Server) FindListKeys(ctx context.Context, call *ncmpv1.FindListKeysRequest) (*ncmpv1.FindListKeysResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, yangTimeout)
	defer cancel()
	listKeys := map[string][]string{}
	for _, set := range call.GetModuleSets() {
		for _, path := range call.GetPaths() {
			if ctx.Err() != nil {
				break
			}
			found := s.Paths.Check(ctx, set, "", path).ListKeys
			if len(found) == 0 {
				found = s.Paths.Check(ctx, set, "", "//"+path).ListKeys
			}
			yang.MergeListKeys(listKeys, found)
		}
	}
	response := &ncmpv1.FindListKeysResponse{}
	for list, keys := range listKeys {
		response.ListKeys = append(response.ListKeys, &ncmpv1.ListKeys{List: list, Keys: keys})
	}
	return response, nil
}
