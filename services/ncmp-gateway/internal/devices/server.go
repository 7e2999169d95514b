// Package devices lets config-manager find, read and write devices.
package devices

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/dmi"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/access"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
	"example.com/ncmp/services/ncmp-gateway/internal/operation"
	"example.com/ncmp/services/ncmp-gateway/internal/search"
)

const (
	// client is the name under which the reads get their fair share. One read can serve many clients.
	client = "config-manager"

	devicesPerMessage = 500
	modulesPerMessage = 16
	pieceBytes        = 256 << 10
)

// Server serves ncmp.v1.Devices.
type Server struct {
	ncmpv1.UnimplementedDevicesServer
	Operations *operation.Service
	// Gate is nil without authentication.
	Gate *access.Gate
}

// FindDevices implements ncmpv1.DevicesServer.
func (s Server) FindDevices(call *ncmpv1.FindDevicesRequest, stream ncmpv1.Devices_FindDevicesServer) error {
	if query := call.GetChoice().GetQuery(); call.GetForWrite() && len(query) > 0 {
		if err := search.CheckForWrite(query); err != nil {
			return err
		}
	}
	found, unknown, err := s.find(stream.Context(), call.GetChoice())
	if err != nil {
		return err
	}
	found = slices.DeleteFunc(found, func(h *inventory.Handle) bool { return call.GetDataSync() && !h.DataSync })
	page := &ncmpv1.FindDevicesResponse{Unknown: unknown, Total: int32(len(found) + len(unknown)), HasPolicy: s.Operations.Policy != nil}
	trust := s.Operations.Inventory.Trust()
	for _, h := range found {
		device := &ncmpv1.Device{
			Id: h.ID, AlternateId: h.AlternateID, Registration: h.Serial, PluginUrl: h.Plugins.ForData(), ModuleSet: h.ModuleSet, Untrusted: trust.Of(h) == inventory.TrustNone,
		}
		if call.GetWithProperties() {
			device.Properties = string(h.Public)
		}
		if h.DataSync && !h.Synchronized() {
			device.UnsynchronizedSince = timestamppb.New(h.StateChanged)
		}
		if page.Devices = append(page.Devices, device); len(page.Devices) == devicesPerMessage {
			if err := stream.Send(page); err != nil {
				return err
			}
			page = &ncmpv1.FindDevicesResponse{Total: page.Total, HasPolicy: page.HasPolicy}
		}
	}
	return stream.Send(page)
}

func (s Server) find(ctx context.Context, choice *ncmpv1.DeviceChoice) (found []*inventory.Handle, unknown []string, err error) {
	store := s.Operations.Inventory
	if len(choice.GetReferences()) == 0 {
		var query inventory.Query
		if len(choice.GetQuery()) > 0 {
			if query, err = search.ParseTargets(choice.GetQuery()); err != nil {
				return nil, nil, err
			}
		}
		found, err = store.Search(ctx, query, inventory.Page{})
		return found, nil, err
	}
	if err := store.CatchUp(ctx); err != nil {
		return nil, nil, err
	}
	index, err := store.Resolve(ctx, choice.GetReferences())
	listed := map[*inventory.Handle]bool{}
	for _, reference := range choice.GetReferences() {
		if h := index[reference]; h == nil {
			unknown = append(unknown, reference)
		} else if !listed[h] {
			listed[h], found = true, append(found, h)
		}
	}
	slices.Sort(unknown)
	return found, slices.Compact(unknown), err
}

// ListModules implements ncmpv1.DevicesServer.
func (s Server) ListModules(call *ncmpv1.ListModulesRequest, stream ncmpv1.Devices_ListModulesServer) error {
	modules, err := s.Operations.Inventory.ModulesOf(stream.Context(), &inventory.Handle{ModuleSet: call.GetModuleSet()})
	for some := range slices.Chunk(modules, modulesPerMessage) {
		texts, err := s.Operations.Inventory.Sources(stream.Context(), some)
		if err != nil {
			return err
		}
		page := &ncmpv1.ListModulesResponse{}
		for _, module := range some {
			if text, stored := texts[module.Key()]; stored {
				page.Texts = append(page.Texts, []byte(text))
			}
		}
		if err := stream.Send(page); err != nil {
			return err
		}
	}
	return err
}

// ReadDevice implements ncmpv1.DevicesServer.
func (s Server) ReadDevice(call *ncmpv1.ReadDeviceRequest, stream ncmpv1.Devices_ReadDeviceServer) error {
	memory, resource := s.Operations.Memory.NewBuffer(budget.Owner{Client: client}), call.GetResource()
	defer memory.Release()
	answer, err := s.Operations.Do(access.With(stream.Context(), access.Reader(client)), operation.Request{
		Form: ncmpv1.Form_FORM_SINGLE, Memory: memory, Batch: operation.Batch{Operations: []operation.Operation{{
			Name: "read", Datastore: resource.GetDatastore(), Identifier: resource.GetIdentifier(), Options: resource.GetOptions(), Targets: []string{call.GetHandleId()},
		}}},
	})
	if failure, ok := errors.AsType[*dmi.Error](err); ok {
		return stream.Send(&ncmpv1.ReadDeviceResponse{Failure: strings.ToValidUTF8(failure.Summary(), ""), Status: int32(failure.Status)})
	} else if problem.IsTemporary(err) && err != nil {
		return err
	} else if err != nil {
		return stream.Send(&ncmpv1.ReadDeviceResponse{Failure: problem.Of(err).Details})
	}
	size := len(answer.Body)
	if size <= pieceBytes {
		return stream.Send(&ncmpv1.ReadDeviceResponse{Size: int64(size), Data: answer.Body})
	}
	// The caller may wait for memory before it takes the rest.
	body := memory.Offload(answer.Body)
	err = stream.Send(&ncmpv1.ReadDeviceResponse{Size: int64(size)})
	for ; size > 0 && err == nil; size -= pieceBytes {
		piece := make([]byte, min(size, pieceBytes))
		if _, err = io.ReadFull(body, piece); err == nil {
			err = stream.Send(&ncmpv1.ReadDeviceResponse{Data: piece})
		}
	}
	return err
}

// ReportDataSync implements ncmpv1.DevicesServer.
func (s Server) ReportDataSync(ctx context.Context, call *ncmpv1.ReportDataSyncRequest) (*ncmpv1.ReportDataSyncResponse, error) {
	reads := make([]inventory.CachedRead, len(call.GetCopies()))
	for i, c := range call.GetCopies() {
		reads[i] = inventory.CachedRead{ID: c.GetHandleId(), Serial: c.GetRegistration(), At: c.GetRead().AsTime()}
	}
	return &ncmpv1.ReportDataSyncResponse{}, s.Operations.Inventory.NoteCached(ctx, reads)
}
