package progress

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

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
	start, text := position, strings.ToLower(list.GetText())
	var details map[int]detail
	if list.GetDetails() {
		if details, err = s.details(ctx, r, false); err != nil {
			return nil, err
		}
		start, page.Total = 0, new(int32)
	}
	err = s.eachOutcome(ctx, r, start, func(at int, outcome request.Outcome) bool {
		wanted := (list.GetState() == "" || outcome.CountsAs(list.GetState())) && (list.GetCode() == "" || list.GetCode() == string(outcome.ResultCode()))
		for m := 0; wanted && m < r.Targets.Mentions(at); m++ {
			if text != "" && !strings.Contains(strings.ToLower(r.Targets.Reference(at, m)+"\n"+r.Targets.HandleID(at)+"\n"+details[at].reason), text) {
				continue
			}
			if page.Total != nil {
				*page.Total++
			}
			switch {
			case at < position, at == position && m < mention, page.Next != "":
			case len(page.Targets) == limit || bytes > pageBytes:
				page.Next = fmt.Sprintf(cursor, at, m)
			default:
				target := targetAt(r, at, m)
				target.State, target.Code, target.Undeliverable = outcome.State(), string(outcome.ResultCode()), outcome.Delivery == request.Undeliverable
				target.Kind, target.Resource = r.OperationAt(at).Kind(), r.OperationAt(at).Identifier
				if kept, found := details[at]; found {
					target.Reason, target.ResultNumber = kept.reason, int32(kept.number+m)
				}
				page.Targets, bytes = append(page.Targets, target), bytes+len(target.Resource)+len(target.OperationId)+len(target.Reference)
			}
		}
		return page.Next == "" || page.Total != nil
	})
	return page, err
}

// ListFailures implements ncmpv1.RequestsServer.
func (s Server) ListFailures(ctx context.Context, list *ncmpv1.ListFailuresRequest) (*ncmpv1.ListFailuresResponse, error) {
	const examples, maxReasons = 5, 50
	r, _, err := s.request(ctx, list.GetRequestId())
	var details map[int]detail
	if err == nil && list.GetByReason() {
		details, err = s.details(ctx, r, true)
	}
	if err != nil {
		return nil, err
	}
	type cause struct {
		code   uint16
		reason string
	}
	var groups []*ncmpv1.FailureGroup
	byCause := map[cause]*ncmpv1.FailureGroup{}
	err = s.eachOutcome(ctx, r, 0, func(position int, outcome request.Outcome) bool {
		if !outcome.CountsAs("failed") {
			return true
		}
		key := cause{outcome.Code, details[position].reason}
		if byCause[key] == nil && len(groups) >= maxReasons {
			key.reason = ""
		}
		group := byCause[key]
		if group == nil {
			group = &ncmpv1.FailureGroup{Code: string(outcome.ResultCode()), Reason: key.reason}
			byCause[key], groups = group, append(groups, group)
		}
		if group.Count += int32(r.Targets.Mentions(position)); len(group.References) < examples {
			group.References = append(group.References, r.Targets.Reference(position, 0))
		}
		return true
	})
	slices.SortStableFunc(groups, func(a, b *ncmpv1.FailureGroup) int { return cmp.Compare(b.GetCount(), a.GetCount()) })
	return &ncmpv1.ListFailuresResponse{Groups: groups}, err
}

// eachOutcome visits a request's targets from a position on, until visit returns false.
func (s Server) eachOutcome(ctx context.Context, r *request.Request, position int, visit func(int, request.Outcome) bool) error {
	for position < r.Targets.Len() && r.Expected > 0 {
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
	return &ncmpv1.TargetStatus{OperationId: r.OperationAt(position).ID, Reference: r.Targets.Reference(position, mention), HandleId: r.Targets.HandleID(position)}
}
