package progress

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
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
	const pageBytes = 4 << 20
	page, limit, bytes := &ncmpv1.ListTargetsResponse{}, pageSize(list.GetLimit()), 0
	err = s.eachOutcome(ctx, r, position, func(position int, outcome request.Outcome) bool {
		wanted := (list.GetState() == "" || outcome.CountsAs(list.GetState())) && (list.GetCode() == "" || list.GetCode() == string(outcome.ResultCode()))
		for ; wanted && mention < r.Targets[position].Mentions(); mention++ {
			if len(page.Targets) == limit || bytes > pageBytes {
				page.Next = fmt.Sprintf(cursor, position, mention)
				return false
			}
			target := targetAt(r, position, mention)
			target.State, target.Code, target.Undeliverable = outcome.State(), string(outcome.ResultCode()), outcome.Delivery == request.Undeliverable
			target.Kind, target.Resource = r.OperationAt(position).Kind(), r.OperationAt(position).Identifier
			page.Targets, bytes = append(page.Targets, target), bytes+len(target.Resource)+len(target.OperationId)+len(target.Reference)
		}
		mention = 0
		return true
	})
	return page, err
}

// ListFailures implements ncmpv1.RequestsServer.
func (s Server) ListFailures(ctx context.Context, list *ncmpv1.ListFailuresRequest) (*ncmpv1.ListFailuresResponse, error) {
	const examples = 5
	r, _, err := s.request(ctx, list.GetRequestId())
	if err != nil {
		return nil, err
	}
	var groups []*ncmpv1.FailureGroup
	byCode := map[uint16]*ncmpv1.FailureGroup{}
	err = s.eachOutcome(ctx, r, 0, func(position int, outcome request.Outcome) bool {
		if !outcome.CountsAs("failed") {
			return true
		}
		group := byCode[outcome.Code]
		if group == nil {
			group = &ncmpv1.FailureGroup{Code: string(outcome.ResultCode())}
			byCode[outcome.Code], groups = group, append(groups, group)
		}
		if group.Count += int32(r.Targets[position].Mentions()); len(group.References) < examples {
			group.References = append(group.References, r.Targets[position].Reference(0))
		}
		return true
	})
	slices.SortStableFunc(groups, func(a, b *ncmpv1.FailureGroup) int { return cmp.Compare(b.GetCount(), a.GetCount()) })
	return &ncmpv1.ListFailuresResponse{Groups: groups}, err
}

// eachOutcome visits a request's targets from a position on, until visit returns false.
func (s Server) eachOutcome(ctx context.Context, r *request.Request, position int, visit func(int, request.Outcome) bool) error {
	for position < len(r.Targets) && r.Expected > 0 {
		chunk := r.ChunkOf(position)
		outcomes, err := s.Ledger.Outcomes(ctx, r, chunk)
		if err != nil {
			return failed(ctx, err)
		}
		for _, outcome := range outcomes[position-r.ChunkStarts[chunk]:] {
			if !visit(position, outcome) {
				return nil
			}
			position++
		}
	}
	return nil
}

func targetAt(r *request.Request, position, mention int) *ncmpv1.TargetStatus {
	target := r.Targets[position]
	return &ncmpv1.TargetStatus{OperationId: r.OperationAt(position).ID, Reference: target.Reference(mention), HandleId: target.HandleID()}
}
