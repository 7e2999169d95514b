// Package serve puts the devices behind both DMI APIs. The REST routes call the gRPC methods.
package serve

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/rs/zerolog"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"example.com/ncmp/pkg/tracing"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	"example.com/ncmp/services/dmi-plugin-stub/internal/device"
	"example.com/ncmp/services/dmi-plugin-stub/internal/tree"
	"example.com/ncmp/services/dmi-plugin-stub/internal/watch"
)

// Plugin serves dmi.v1.Dmi.
type Plugin struct {
	dmiv1.UnimplementedDmiServer
	fleet   *device.Fleet
	replies *Replies
	watcher *watch.Watcher
}

// NewPlugin returns a Plugin that answers async requests through replies, and reports writes to watcher.
func NewPlugin(fleet *device.Fleet, replies *Replies, watcher *watch.Watcher) *Plugin {
	return &Plugin{fleet: fleet, replies: replies, watcher: watcher}
}

// reach returns a device once it has acted out its behaviour.
func (p *Plugin) reach(ctx context.Context, handle *dmiv1.Handle, calls device.Calls) (device.Device, error) {
	devices, err := p.fleet.Devices(ctx, handle.GetId())
	if err != nil {
		return device.Device{}, err
	}
	return devices[0], devices[0].Behaviour.On(calls).Act(ctx)
}

// Describe implements dmiv1.DmiServer.
func (p *Plugin) Describe(context.Context, *dmiv1.DescribeRequest) (*dmiv1.DescribeResponse, error) {
	return &dmiv1.DescribeResponse{IdempotentWrites: true, ReadsInPieces: true, SubscriptionForms: p.watcher.Forms()}, nil
}

// Read implements dmiv1.DmiServer.
func (p *Plugin) Read(ctx context.Context, read *dmiv1.ReadRequest) (*dmiv1.ReadResponse, error) {
	query, err := device.NewQuery(read.GetResource(), read.GetAccept())
	if err != nil {
		return nil, failed(ctx, err)
	}
	d, err := p.reach(ctx, read.GetHandle(), device.DataCalls)
	if err != nil {
		return nil, failed(ctx, err)
	}
	answer, err := d.Read(query)
	if err != nil {
		return nil, failed(ctx, err)
	}
	return &dmiv1.ReadResponse{Answer: &dmiv1.Answer{ContentType: answer.ContentType, Body: answer.Body}}, nil
}

// ReadInPieces implements dmiv1.DmiServer.
func (p *Plugin) ReadInPieces(request *dmiv1.ReadInPiecesRequest, stream dmiv1.Dmi_ReadInPiecesServer) error {
	const pieceBytes = 1 << 20
	whole, err := p.Read(stream.Context(), request.GetRead())
	if err != nil {
		return err
	}
	for body := range slices.Chunk(whole.GetAnswer().GetBody(), pieceBytes) {
		piece := &dmiv1.Answer{ContentType: whole.GetAnswer().GetContentType(), Body: body}
		if err := stream.Send(&dmiv1.ReadInPiecesResponse{Piece: piece}); err != nil {
			return err
		}
	}
	return nil
}

// Write implements dmiv1.DmiServer.
func (p *Plugin) Write(ctx context.Context, write *dmiv1.WriteRequest) (*dmiv1.WriteResponse, error) {
	_, err := p.reach(ctx, write.GetHandle(), device.DataCalls)
	if err == nil {
		err = p.fleet.Write(ctx, write)
	}
	if err != nil {
		return nil, failed(ctx, err)
	}
	p.watcher.Report(ctx, write)
	return &dmiv1.WriteResponse{}, nil
}

// StartRead implements dmiv1.DmiServer.
func (p *Plugin) StartRead(ctx context.Context, start *dmiv1.StartReadRequest) (*dmiv1.StartReadResponse, error) {
	devices, err := p.fleet.Devices(ctx, start.GetRead().GetHandle().GetId())
	if err != nil {
		return nil, failed(ctx, err)
	}
	if devices[0].Behaviour.NoAsync {
		response, err := p.Read(ctx, start.GetRead())
		return &dmiv1.StartReadResponse{Answer: response.GetAnswer()}, err
	}
	if err := p.replies.single(tracing.Of(ctx), start, devices[0]); err != nil {
		return nil, failed(ctx, err)
	}
	return &dmiv1.StartReadResponse{}, nil
}

// StartBatch implements dmiv1.DmiServer.
func (p *Plugin) StartBatch(ctx context.Context, batch *dmiv1.StartBatchRequest) (*dmiv1.StartBatchResponse, error) {
	var ids []string
	for _, read := range batch.GetReads() {
		for _, handle := range read.GetHandles() {
			ids = append(ids, handle.GetId())
		}
	}
	devices, err := p.fleet.Devices(ctx, ids...)
	if i := slices.IndexFunc(devices, func(d device.Device) bool { return d.Behaviour.BatchStatus != 0 }); i >= 0 {
		err = &tree.Error{Status: devices[i].Behaviour.BatchStatus, Message: "the plugin is set to refuse batches"}
	}
	if err == nil {
		err = p.replies.batch(tracing.Of(ctx), batch, devices)
	}
	if err != nil {
		return nil, failed(ctx, err)
	}
	return &dmiv1.StartBatchResponse{}, nil
}

// A failure is an error that both APIs can send.
type failure struct {
	Status  int    `json:"status"`
	Message string `json:"message"`
}

func failed(ctx context.Context, err error) *failure {
	if refusal, ok := errors.AsType[*tree.Error](err); ok {
		return &failure{refusal.Status, err.Error()}
	}
	zerolog.Ctx(ctx).Error().Err(err).Msg("cannot serve a call")
	return &failure{http.StatusInternalServerError, "the plugin failed; its log has the cause"}
}

func (f *failure) Error() string {
	return f.Message
}

// GRPCStatus is how the gRPC server sends the failure.
func (f *failure) GRPCStatus() *status.Status {
	plain := status.New(codes.Unknown, f.Message)
	if detailed, err := plain.WithDetails(&dmiv1.Failure{HttpStatus: int32(f.Status), Body: []byte(f.Message)}); err == nil {
		return detailed
	}
	return plain
}
