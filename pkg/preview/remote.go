package preview

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/rs/zerolog"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/trace"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
)

// Server serves ncmp.v1.Previews.
type Server struct {
	ncmpv1.UnimplementedPreviewsServer
	Programs map[string]Program
	// Draining ends the runs, which another replica can then start over.
	Draining <-chan struct{}
}

// RunPreview implements ncmpv1.PreviewsServer.
func (s Server) RunPreview(ctx context.Context, call *ncmpv1.RunPreviewRequest) (*ncmpv1.RunPreviewResponse, error) {
	program := s.Programs[call.GetProgram()]
	if program == nil {
		return nil, status.Errorf(codes.Unimplemented, "no stage of %q is here", call.GetProgram())
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func(done <-chan struct{}) {
		select {
		case <-s.Draining:
			cancel()
		case <-done:
		}
	}(ctx.Done())

	ctx, recorder := trace.Start(ctx, int(call.GetMaxRecords()))
	run, err := Deploy(recorder, call.GetProgram(), call.GetInput(), call.GetConfig(), call.GetRuntimeArgs())
	if err == nil {
		run.Submit = call.GetSubmit()
		err = program(ctx, run)
	}
	response := &ncmpv1.RunPreviewResponse{}
	_, isOutage := errors.AsType[Outage](err)
	switch _, response.ClientsFault = errors.AsType[Fault](err); {
	case ctx.Err() != nil:
		return nil, status.Error(codes.Unavailable, "the run was cut short")
	case response.ClientsFault || isOutage:
		response.Failure = err.Error()
	case err != nil:
		zerolog.Ctx(ctx).Error().Err(err).Msg("a preview failed")
		return nil, status.Error(codes.Internal, "internal error")
	}
	response.Trace, err = json.Marshal(recorder.Trace())
	return response, err
}

// Remote returns the Program that has another service run its stages.
func Remote(name string, owner ncmpv1.PreviewsClient) Program {
	return func(ctx context.Context, run *Run) error {
		call := &ncmpv1.RunPreviewRequest{
			Program: run.Program.ID, Input: run.Input, Config: run.config, RuntimeArgs: run.Args, MaxRecords: uint32(run.MaxRecords()), Submit: run.Submit,
		}
		if proto.Size(call) > service.MaxMessageBytes {
			return Faultf("With their private properties, the request's targets take over %d MiB. Split it.", service.MaxMessageBytes>>20)
		}
		run.Infof("%s runs its stages", name)
		response, err := ask(ctx, owner, call)
		if err != nil {
			zerolog.Ctx(ctx).Warn().Err(err).Str("owner", name).Msg("a preview's call ended early")
			if status.Code(err) != codes.Unavailable {
				return err
			}
			return Outage(name + " is unavailable. Start the preview again later.")
		}
		var theirs trace.Trace
		if err := json.Unmarshal(response.GetTrace(), &theirs); err != nil {
			return err
		}
		switch run.Merge(theirs); {
		case response.GetClientsFault():
			return Fault(response.GetFailure())
		case response.GetFailure() != "":
			return Outage(response.GetFailure())
		}
		return nil
	}
}

// ask rides out a restart.
func ask(ctx context.Context, owner ncmpv1.PreviewsClient, call *ncmpv1.RunPreviewRequest) (*ncmpv1.RunPreviewResponse, error) {
	const attempts = 8
	for attempt := 1; ; attempt++ {
		response, err := owner.RunPreview(ctx, call)
		if status.Code(err) != codes.Unavailable || attempt == attempts || !backoff.Sleep(ctx, 300*time.Millisecond) {
			return response, err
		}
	}
}
