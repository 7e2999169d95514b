package operation

import (
	"context"
	"errors"
	"time"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/internal/policy"
	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/events"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/ncmp-gateway/internal/access"
	"example.com/ncmp/services/ncmp-gateway/internal/inventory"
)

var errExecutorBusy = problem.Overloaded("Too many writes are waiting for the policy executor", "NCMP_POLICY_MAX_CALLS")

func policyClient(ctx context.Context) policy.Client {
	return policy.Client{Name: access.From(ctx).Name(), Authorization: policy.LoginOf(ctx)}
}

// permit asks about a change that a synchronous write makes, and records the write if it is vetoed.
func (s *Service) permit(ctx context.Context, r Request, h *inventory.Handle, change policy.Change) error {
	if s.Policy == nil {
		return nil
	}
	started, client := time.Now(), policyClient(ctx)
	queueing, cancel := context.WithTimeout(ctx, queueTimeout)
	defer cancel()
	call, err := s.Policy.Calls.Acquire(queueing, budget.Owner{Client: client.Name}, 1)
	if err != nil {
		return errExecutorBusy
	}
	defer call.Release()
	change.HandleID, change.AlternateID = h.ID, h.AlternateID
	err = s.Policy.Ask(ctx, client, change)
	if _, vetoed := errors.AsType[*policy.Veto](err); vetoed {
		s.Records.Add(ctx, writeRecord(ctx, r, h, started, events.NotAllowed))
	}
	return err
}

// policyCheck has the forwarder ask about each write just before it is sent, so that acceptance waits for no executor.
func (s *Service) policyCheck(ctx context.Context, r Request) *ncmpv1.PolicyCheck {
	if s.Policy == nil || !r.Writes() {
		return nil
	}
	return &ncmpv1.PolicyCheck{SealedAuthorization: s.Policy.Seal(policy.LoginOf(ctx), r.ID)}
}

// Vetoes asks about the writes of a batch, and makes none. It returns one veto for each handle that has any.
func (s *Service) Vetoes(ctx context.Context, r Request) (map[string]*policy.Veto, error) {
	handles, err := s.Inventory.Resolve(ctx, r.References())
	if err != nil || s.Policy == nil {
		return nil, err
	}
	var changes []policy.Change
	for _, o := range r.Operations {
		for _, reference := range o.Targets {
			if h := handles[reference]; h != nil && o.IsWrite() {
				changes = append(changes, policy.Change{
					Operation: dmi.OperationName(o.Write()), HandleID: h.ID, AlternateID: h.AlternateID, Resource: o.Identifier, Data: o.Data,
				})
			}
		}
	}
	client := policyClient(ctx)
	byIndex, err := s.Policy.AskAll(ctx, budget.Owner{Client: client.Name, Request: r.ID}, client, len(changes), func(i int) policy.Change { return changes[i] })
	vetoes := map[string]*policy.Veto{}
	for i, veto := range byIndex {
		vetoes[changes[i].HandleID] = veto
	}
	return vetoes, err
}
