// Package previews runs the forwarder's stages of previews: the production
// stages, between a simulated clock, mocks and loggers. It is handed nothing
// that can write.
package previews

import (
	"context"
	"errors"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/internal/policy"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/preview"
	"example.com/ncmp/pkg/trace"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

// Operations previews data operations.
type Operations struct {
	Plan func(ctx context.Context, submit *ncmpv1.SubmitRequest, assumeTopic bool) (request.Plan, error)
	// Read is a plain read: an async one would have the plugin publish.
	Read func(ctx context.Context, plugin string, read *dmiv1.ReadRequest) (dmi.Answer, error)
	// AsCaller has reads carry the client's token, where NCMP passes those on.
	AsCaller func(ctx context.Context, sealedToken []byte, requestID string) context.Context
	// PlainCalls tells whether a plugin gets no batches.
	PlainCalls func(plugin string) bool
	Calls      dmi.Settings
	Memory     *budget.Memory
	// Policy is nil without an executor.
	Policy *policy.Executor
	// Storage is what one request may keep.
	Storage int64
}

// Run is a preview.Program: plan, dispatch and forward.
func (o Operations) Run(ctx context.Context, run *preview.Run) error {
	script, err := newScript(run.Config)
	if err != nil {
		return err
	}
	plan, err := o.plan(ctx, run)
	if err != nil || !run.Reaches(preview.Dispatch) {
		return err
	}
	if run.Reads(preview.Devices) {
		ctx = o.AsCaller(ctx, plan.Request.SealedToken, plan.Request.ID)
	}
	d := &dispatch{Operations: o, plan: plan, script: script, devices: run.Reads(preview.Devices), log: trace.Of(ctx, preview.Dispatch)}
	d.client = newClient(plan, o.Storage, trace.Of(ctx, preview.Forward))
	if d.vetoes, err = o.checkPolicy(ctx, run, plan); err != nil {
		return err
	}
	if err := d.run(ctx); err != nil {
		return err
	}
	if d.assumed > 0 {
		run.Infof("targets without a mock, which are assumed to succeed: %d", d.assumed)
	}
	return nil
}

func (o Operations) plan(ctx context.Context, run *preview.Run) (plan request.Plan, err error) {
	log, submit := trace.Of(ctx, preview.Plan), run.Submit
	for _, operation := range submit.GetOperations() {
		log.Info(trace.In, func() any {
			return map[string]any{"operationId": operation.GetId(), "targets": len(operation.GetTargets())}
		})
	}
	if run.Mocks(preview.Plan) {
		if err := retarget(submit, run.Config); err != nil {
			return plan, err
		}
	}
	_, namesTopic := run.Args["topic"]
	log.Time(func() { plan, err = o.Plan(ctx, submit, !namesTopic) })
	if err != nil {
		return plan, preview.OfRefusal(log, err)
	}
	for number := range plan.Chunks {
		log.Info(trace.Out, func() any { return chunkRecord(plan, number) })
	}
	return plan, nil
}

// A share is a mock of the stage plan.
type share struct {
	Operation string   `json:"operationId"`
	Plugin    string   `json:"plugin"`
	Handles   []string `json:"cmHandles"`
}

// Check implements preview.Checked.
func (s share) Check() error {
	if s.Operation == "" || s.Plugin == "" || len(s.Handles) == 0 {
		return errors.New("it needs operationId, plugin and cmHandles")
	}
	return nil
}

// retarget gives the operations the mocked targets in place of their own.
func retarget(submit *ncmpv1.SubmitRequest, config preview.Config) error {
	const maxTargets = 100_000
	shares, err := preview.Mocks[share](config, preview.Plan)
	if err != nil {
		return err
	}
	operations := map[string]*ncmpv1.Operation{}
	for _, operation := range submit.GetOperations() {
		if operation.Targets = nil; operations[operation.GetId()] == nil {
			operations[operation.GetId()] = operation
		}
	}
	submit.Handles = nil
	for i, s := range shares {
		operation := operations[s.Operation]
		if operation == nil {
			return preview.Faultf("outputs.plan.data[%d]: the request has no operation %.100q.", i, s.Operation)
		}
		if len(submit.Handles)+len(s.Handles) > maxTargets {
			return preview.Faultf("outputs.plan.data takes at most %d handles.", maxTargets)
		}
		for _, id := range s.Handles {
			operation.Targets = append(operation.Targets, &ncmpv1.Target{Reference: id, Resolution: ncmpv1.Resolution_RESOLUTION_READY, Handle: uint32(len(submit.Handles))})
			submit.Handles = append(submit.Handles, &ncmpv1.RoutedHandle{Handle: &dmiv1.Handle{Id: id}, PluginUrl: s.Plugin})
		}
	}
	return nil
}
