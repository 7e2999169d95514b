package preview

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"example.com/ncmp/pkg/trace"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
)

// Run is what a program is given.
type Run struct {
	// ID is the preview's, and stands in for a request id.
	ID      string
	Program Description
	Input   json.RawMessage
	Args    map[string]string
	Config
	*trace.Recorder
	// Submit is a data operation, once the gateway has resolved it.
	Submit *ncmpv1.SubmitRequest

	config json.RawMessage
}

// Program runs one service's stages of a preview. ctx holds the Run's Recorder.
type Program func(context.Context, *Run) error

// Deploy checks what a client asks for, and opens the loggers of the stages that it wants to see. It fails with a Fault.
func Deploy(recorder *trace.Recorder, program string, input, config json.RawMessage, args map[string]string) (run *Run, err error) {
	run = &Run{Input: input, Args: args, Recorder: recorder, config: config}
	if run.Program, err = describe(program); err != nil {
		return nil, err
	}
	if run.Config, err = ParseConfig(config, run.Program.stageNames()); err != nil {
		return nil, err
	}
	for name := range args {
		if run.Program.RuntimeArgs[name] == "" {
			known := strings.Join(slices.Sorted(maps.Keys(run.Program.RuntimeArgs)), ", ")
			return nil, Faultf("preview.runtimeArgs has %.100q, and %s takes [%s].", name, program, known)
		}
	}
	if IsAbsent(input) && !slices.ContainsFunc(run.Program.Stages, func(s Stage) bool { return s.replacesInput && run.Mocks(s.Name) }) {
		return nil, Faultf("config.input is missing. For %s it is this: %s", program, run.Program.Input)
	}
	recorder.Open(run.Shown()...)
	return run, nil
}

// Refuse ends a run at a stage that would turn the real request down.
func Refuse(stage *trace.Logger, message, details string) error {
	stage.Info(trace.Error, func() any { return Refusal{message, details} })
	return Faultf("The request would be refused. %s: %s", strings.TrimSuffix(message, "."), details)
}

// OfRefusal is Refuse for an error of service.Refuse, and returns any other as it is.
func OfRefusal(stage *trace.Logger, err error) error {
	s := status.Convert(err)
	for _, detail := range s.Details() {
		if refusal, ok := detail.(*ncmpv1.Refusal); ok && s.Code() == codes.Unavailable {
			return Outage(refusal.GetMessage() + ".")
		} else if ok {
			return Refuse(stage, refusal.GetMessage(), refusal.GetDetails())
		}
	}
	return err
}

// WarnIfEmpty says so where a dataset that the run is about to read is not the real one.
func (r *Run) WarnIfEmpty(dataset string) {
	if !r.Reads(dataset) {
		r.Warnf("useRealDatasets does not name %s, so that dataset is empty", dataset)
	}
}
