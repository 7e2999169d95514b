package operation

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/internal/policy"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
	"example.com/ncmp/services/ncmp-gateway/internal/provmns"
)

// operationOfMethod names a ProvMnS call in records and in the audit log.
var operationOfMethod = map[string]string{
	http.MethodGet: "read", http.MethodPost: "create", http.MethodPut: "update", http.MethodPatch: "patch", http.MethodDelete: "delete",
}

// DoProvMnS is Do for a managed object. It returns the plugin's answer whatever its status, and may refuse with a *provmns.Error.
func (s *Service) DoProvMnS(ctx context.Context, call provmns.Request, memory *budget.Buffer) (answer dmi.RawAnswer, err error) {
	r := Request{ID: service.RequestID(ctx), Memory: memory, Batch: Batch{Operations: []Operation{{
		Name: operationOfMethod[call.Method], Datastore: dmi.Running, Identifier: call.Name, Targets: []string{call.Name}, Data: call.Body,
	}}}}
	defer auditWrites(ctx, r, "")
	if err := s.authorise(ctx, r.Writes()); err != nil {
		return answer, err
	}
	h, err := s.holderOf(ctx, call.Name)
	if err != nil {
		return answer, err
	}
	if r.Operations[0].Targets[0] = h.AlternateID; r.Writes() {
		if s.AwaitRecords {
			defer s.Records.Flush(ctx)
		}
		if err := s.permitObject(ctx, r, h, call); err != nil {
			return answer, err
		}
	}
	err = s.send(ctx, h, r, func(ctx context.Context) (err error) {
		answer, err = s.Plugins.CallRaw(ctx, h.Plugins.ForData(), "provmns", dmi.RawCall{Method: call.Method, Target: call.Target, ContentType: call.ContentType, Body: call.Body})
		if failure := answer.Failure(); err == nil && failure != nil {
			return failure
		}
		return err
	})
	if failure, ok := errors.AsType[*dmi.Error](err); ok && failure.Kind == dmi.Refused {
		return answer, nil
	}
	return answer, err
}

// holderOf asks the database before it refuses, since the client may have seen more on another replica.
func (s *Service) holderOf(ctx context.Context, name string) (*inventory.Handle, error) {
	if h := s.Inventory.Holder(name); checkHolder(h, name) == nil {
		return h, nil
	}
	if err := s.Inventory.CatchUp(ctx); err != nil {
		return nil, err
	}
	h := s.Inventory.Holder(name)
	return h, checkHolder(h, name)
}

// checkHolder has ONAP's order, statuses and words.
func checkHolder(h *inventory.Handle, name string) error {
	switch {
	case h == nil:
		return &provmns.Error{Status: http.StatusNotFound, Title: name + " not found"}
	case h.DataProducer == "" || !dmi.IsREST(h.Plugins.ForData()):
		return &provmns.Error{Status: http.StatusUnprocessableEntity, Title: "Registered DMI does not support the ProvMnS interface."}
	case h.State != inventory.Ready:
		return &provmns.Error{Status: http.StatusNotAcceptable, Title: fmt.Sprintf("%s is not in READY state. Current state: %s", h.AlternateID, h.State)}
	}
	return nil
}

func (s *Service) permitObject(ctx context.Context, r Request, h *inventory.Handle, call provmns.Request) error {
	if s.Policy == nil {
		return nil
	}
	changes, err := call.Changes(h.AlternateID)
	for i := 0; i < len(changes) && err == nil; i++ {
		err = s.permit(ctx, r, h, changes[i])
		if veto, ok := errors.AsType[*policy.Veto](err); ok {
			return &provmns.Error{Status: http.StatusConflict, Title: veto.Message(), BadOp: call.ItemAt(i)}
		}
	}
	return err
}
