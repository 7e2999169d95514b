package writes

import (
	"context"
	"errors"
	"time"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/internal/policy"
	"example.com/ncmp/pkg/dmi"
	"example.com/ncmp/pkg/events"
	"example.com/ncmp/services/response-forwarder/internal/requests/ledger"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

// NoExecutor is the veto of a forwarder that lacks the gateway's settings.
var NoExecutor = &policy.Veto{ID: "N/A", Decision: "deny", Details: "The gateway has a policy executor, but response-forwarder has no NCMP_POLICY_URL."}

func (d *Dispatcher) policyCalls() *budget.Pool {
	if d.Policy == nil {
		return nil
	}
	return d.Policy.Calls
}

// checkPolicy returns the result of a write that is not to be sent.
func (d *Dispatcher) checkPolicy(ctx context.Context, write ledger.Write, open *openWrite) (_ request.Result, allowed bool) {
	if d.Policy != nil {
		defer d.Queued(open.plugin)
		defer open.permit.policyCall.Release()
	}
	r := write.Request
	switch {
	case r.Policy == nil:
		return request.Result{}, true
	case d.Policy == nil:
		return request.NotAllowed(NoExecutor), false
	}
	client := policy.Client{Name: r.Owner, Authorization: d.Policy.Open(r.Policy.SealedAuthorization, r.ID)}
	err := d.Policy.Ask(ctx, client, r.PolicyChange(write.Position, write.Body))
	switch veto, isVeto := errors.AsType[*policy.Veto](err); {
	case isVeto:
		return request.NotAllowed(veto), false
	case err != nil:
		return request.WriteFailure(dmi.NotSent(), false), false
	case time.Now().After(r.Deadline):
		return request.Verdict(events.Expired), false
	}
	return request.Result{}, true
}
