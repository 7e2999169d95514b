package previews

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"strings"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/preview"
	"example.com/ncmp/pkg/trace"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/access"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
	"example.com/ncmp/services/ncmp-gateway/internal/operation"
	"example.com/ncmp/services/ncmp-gateway/internal/params"
)

// assumedTopic stands in where a preview names none.
const assumedTopic = "preview"

// DataOperation runs the gateway's stages of the program data-operation. It checks and resolves, and never submits.
type DataOperation struct {
	Operations *operation.Service
	// Forwarder runs the other stages.
	Forwarder preview.Program
}

// Run is a preview.Program.
func (d DataOperation) Run(ctx context.Context, run *preview.Run) error {
	r, err := d.validate(ctx, run)
	if err != nil || !run.Reaches(preview.Resolve) {
		return err
	}
	r.Memory = d.Operations.Memory.NewBuffer(budget.Owner{Client: access.From(ctx).Name()})
	defer r.Memory.Release()
	if run.Submit, err = d.resolve(ctx, run, r); err != nil || !run.Reaches(preview.Plan) {
		return err
	}
	if !run.Reads(preview.Devices) {
		if run.Submit.SealedToken = nil; run.Submit.GetPolicyCheck() != nil {
			run.Submit.PolicyCheck.SealedAuthorization = nil
		}
	}
	return d.Forwarder(ctx, run)
}

func previewRefusal(log *trace.Logger, err error) error {
	if p, ok := errors.AsType[*problem.Problem](err); ok {
		return preview.Refuse(log, p.Message, p.Details)
	}
	return err
}

func (d DataOperation) validate(ctx context.Context, run *preview.Run) (r operation.Request, err error) {
	log, body := trace.Of(ctx, preview.Validate), run.Input
	log.Info(trace.In, func() any { return preview.Payload(run.Input) })
	if run.Mocks(preview.Validate) {
		if body, err = json.Marshal(map[string]any{"operations": run.Output(preview.Validate)}); err != nil {
			return r, err
		}
	}
	args := &params.Set{Values: maps.Collect(maps.All(run.Args))}
	assumed := !args.Flag("keep") && !args.Has("topic")
	if assumed {
		args.Values["topic"] = assumedTopic
	}
	r = operation.Request{ID: run.ID, Form: ncmpv1.Form_FORM_BATCH, Accept: run.Args["accept"], Preview: true}
	log.Time(func() {
		var badOptions, badBody error
		r.Options, badOptions = operation.ParseOptions(args, r.Form)
		r.Batch, badBody = d.Operations.Limits.ParseBatch(body)
		checked := r
		if assumed {
			checked.Options = operation.Options{} // the client's list of topics need not allow it
		}
		err = cmp.Or(badOptions, badBody, d.Operations.Check(ctx, checked))
	})
	if err != nil {
		return r, previewRefusal(log, err)
	}
	if caller := access.From(ctx); r.Writes() && !caller.Has(access.Write) {
		run.Warnf("%s lacks the role write, so another client would have to send this request", caller.Name())
	}
	for _, o := range r.Operations {
		log.Info(trace.Out, func() any { return operationRecord(o) })
	}
	return r, nil
}

func (d DataOperation) resolve(ctx context.Context, run *preview.Run, r operation.Request) (submit *ncmpv1.SubmitRequest, err error) {
	log, handles := trace.Of(ctx, preview.Resolve), operation.Finder(d.Operations.Inventory)
	if run.Mocks(preview.Resolve) || !run.Reads(preview.Inventory) {
		if handles, err = mockInventoryOf(run); err != nil {
			return nil, err
		}
	}
	for _, o := range r.Operations {
		log.Info(trace.In, func() any { return operationRecord(o) })
	}
	log.Time(func() { submit, err = d.Operations.Resolve(ctx, r, handles) })
	if err != nil {
		return nil, previewRefusal(log, err)
	}
	for _, o := range submit.GetOperations() {
		for _, target := range o.GetTargets() {
			property := trace.Error
			if target.GetResolution() == ncmpv1.Resolution_RESOLUTION_READY {
				property = trace.Out
			}
			log.Info(property, func() any { return resolvedRecord(submit, o, target) })
		}
	}
	return submit, nil
}

func operationRecord(o operation.Operation) any {
	return struct {
		Name       string          `json:"operation"`
		ID         string          `json:"operationId"`
		Datastore  string          `json:"datastore"`
		Identifier string          `json:"resourceIdentifier,omitempty"`
		Options    string          `json:"options,omitempty"`
		DataType   string          `json:"dataType,omitempty"`
		Data       any             `json:"data,omitempty"`
		Targets    []string        `json:"targetIds,omitempty"`
		Query      json.RawMessage `json:"targetQuery,omitempty"`
	}{o.Name, o.ID, o.Datastore, o.Identifier, o.Options, o.DataType, preview.Payload(o.Data), o.Targets, o.QueryText}
}

func resolvedRecord(submit *ncmpv1.SubmitRequest, o *ncmpv1.Operation, target *ncmpv1.Target) any {
	var routed *ncmpv1.RoutedHandle
	if target.GetResolution() == ncmpv1.Resolution_RESOLUTION_READY {
		routed = submit.GetHandles()[target.GetHandle()]
	}
	return struct {
		Operation  string            `json:"operationId"`
		Reference  string            `json:"reference"`
		Resolution string            `json:"resolution"`
		Handle     string            `json:"cmHandle,omitempty"`
		Plugin     string            `json:"plugin,omitempty"`
		Tag        string            `json:"moduleSetTag,omitempty"`
		Private    map[string]string `json:"privateProperties,omitempty"`
	}{
		o.GetId(), target.GetReference(), strings.TrimPrefix(target.GetResolution().String(), "RESOLUTION_"), cmp.Or(routed.GetHandle().GetId(), target.GetHandleId()),
		routed.GetPluginUrl(), routed.GetHandle().GetModuleSetTag(), preview.Masked(routed.GetHandle().GetProperties()),
	}
}

// A mockInventory is an operation.Finder of given handles, each of which matches every search.
type mockInventory []*inventory.Handle

func mockInventoryOf(run *preview.Run) (handles mockInventory, err error) {
	if !run.Mocks(preview.Resolve) {
		run.WarnIfEmpty(preview.Inventory)
	}
	mocks, err := preview.Mocks[preview.Handle](run.Config, preview.Resolve)
	for _, m := range mocks {
		private, _ := json.Marshal(preview.Masked(m.Private)) // strings always encode
		handles = append(handles, &inventory.Handle{
			ID: m.ID, AlternateID: m.AlternateID, ModuleSetTag: m.ModuleSetTag, Plugins: inventory.Plugins{Common: m.Plugin},
			State: cmp.Or(inventory.State(m.State), inventory.Ready), Private: inventory.Properties(private),
		})
	}
	return handles, err
}

func (m mockInventory) Search(_ context.Context, _ inventory.Query, page inventory.Page) ([]*inventory.Handle, error) {
	return m[:min(len(m), page.Limit)], nil
}

func (m mockInventory) Resolve(context.Context, []string) (inventory.Index, error) {
	index := inventory.Index{}
	for _, h := range m {
		index[h.ID], index[cmp.Or(h.AlternateID, h.ID)] = h, h
	}
	return index, nil
}
