package progress

import (
	"context"
	"fmt"

	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/response-forwarder/internal/request"
)

// ListTargets implements ncmpv1.RequestsServer. Its cursor is the position and mention that come next.
func (s Server) ListTargets(ctx context.Context, list *ncmpv1.ListTargetsRequest) (*ncmpv1.ListTargetsResponse, error) {
	const cursor = "%d_%d"
	var position, mention int
	if list.GetAfter() != "" {
		if _, err := fmt.Sscanf(list.GetAfter(), cursor, &position, &mention); err != nil || min(position, mention) < 0 {
			return nil, badCursor()
		}
	}
	r, _, err := s.request(ctx, list.GetRequestId())
	if err != nil {
		return nil, err
	}
	page, limit := &ncmpv1.ListTargetsResponse{}, pageSize(list.GetLimit())
	for position < len(r.Targets) && r.Expected > 0 {
		chunk := r.ChunkOf(position)
		outcomes, err := s.Ledger.Outcomes(ctx, r, chunk)
		if err != nil {
			return nil, failed(ctx, err)
		}
		for _, outcome := range outcomes[position-r.ChunkStarts[chunk]:] {
			wanted := list.GetState() == "" || outcome.CountsAs(list.GetState())
			for ; wanted && mention < r.Targets[position].Mentions(); mention++ {
				if len(page.Targets) == limit {
					page.Next = fmt.Sprintf(cursor, position, mention)
					return page, nil
				}
				target := targetAt(r, position, mention)
				target.State, target.Code, target.Undeliverable = outcome.State(), string(outcome.ResultCode()), outcome.Delivery == request.Undeliverable
				page.Targets = append(page.Targets, target)
			}
			position, mention = position+1, 0
		}
	}
	return page, nil
}

func targetAt(r *request.Request, position, mention int) *ncmpv1.TargetStatus {
	target := r.Targets[position]
	return &ncmpv1.TargetStatus{OperationId: r.OperationAt(position).ID, Reference: target.Reference(mention), HandleId: target.HandleID()}
}
