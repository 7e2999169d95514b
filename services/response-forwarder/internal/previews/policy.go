package previews

import (
	"context"

	"example.com/ncmp/internal/policy"
	"example.com/ncmp/pkg/preview"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
	"example.com/ncmp/services/response-forwarder/internal/requests/writes"
)

// vetoed is the source of a result that the policy executor has decided.
const vetoed = "policy"

// checkPolicy asks the real executor about each write, if the preview may use real devices. It returns the vetoes by position.
func (o Operations) checkPolicy(ctx context.Context, run *preview.Run, plan request.Plan) (map[int]*policy.Veto, error) {
	r := plan.Request
	switch {
	case r.Policy == nil:
		return nil, nil
	case o.Policy == nil:
		return nil, preview.Outage(writes.NoExecutor.Details)
	case !run.Reads(preview.Devices):
		run.Warnf("the policy executor may refuse these writes; it is asked only if useRealDatasets has %s", preview.Devices)
		return nil, nil
	}
	var positions []int
	for position := range r.Targets.Len() {
		if r.Targets.Refusal(position) == "" && r.OperationAt(position).IsWrite() {
			positions = append(positions, position)
		}
	}
	client := policy.Client{Name: r.Owner, Authorization: o.Policy.Open(r.Policy.SealedAuthorization, r.ID)}
	byIndex, err := o.Policy.AskAll(ctx, r.Claimant(), client, len(positions), func(i int) policy.Change {
		return r.PolicyChange(positions[i], plan.Bodies[r.Targets.Operation(positions[i])])
	})
	vetoes := make(map[int]*policy.Veto, len(byIndex))
	for i, veto := range byIndex {
		vetoes[positions[i]] = veto
	}
	return vetoes, err
}
