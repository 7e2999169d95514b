package progress

import (
	"context"
	"encoding/hex"
	"errors"
	"net/http"

	"example.com/ncmp/internal/problem"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/response-forwarder/internal/requests/ledger"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

// ListResults implements ncmpv1.RequestsServer.
func (s Server) ListResults(ctx context.Context, list *ncmpv1.ListResultsRequest) (*ncmpv1.ListResultsResponse, error) {
	r, status, err := s.request(ctx, list.GetRequestId())
	if err != nil {
		return nil, err
	}
	if status.GetDeleted() != nil {
		return nil, problem.New(http.StatusNotFound, "The request's results were deleted", "Its targets still have their codes.")
	}
	if !r.Keep {
		return nil, problem.New(http.StatusConflict, "The request's results are not kept", "They went to its topic. Send a request with keep=true to read them here.")
	}
	page, after := &ncmpv1.ListResultsResponse{}, int(list.GetAfter())
	if counts := status.GetCounts(); after < int(counts.GetSucceeded()+counts.GetFailed()) {
		kept, err := s.Ledger.KeptResults(ctx, r.ID, after)
		if page.Results = expand(r, kept, after); err == nil && len(page.Results) == 0 {
			err = ledger.ErrNotFound // it is being purged
		}
		if err != nil {
			return nil, failed(ctx, err)
		}
	}
	page.Finished = status.GetFinished() != nil && after+len(page.Results) >= r.Expected
	return page, nil
}

// expand gives each mention of a target its result, from the one after a number up to a gap or a full page.
func expand(r *request.Request, kept []ledger.Numbered, after int) (results []*ncmpv1.KeptResult) {
	const pageBytes, overhead = 2 << 20, 100
	bytes := 0
	for _, k := range kept {
		number := k.Last
		for _, position := range k.Positions {
			number -= r.Targets.Mentions(position)
		}
		for _, position := range k.Positions {
			for mention := range r.Targets.Mentions(position) {
				if number++; number <= after {
					continue
				}
				if number != after+len(results)+1 || bytes >= pageBytes {
					return results
				}
				target := targetAt(r, position, mention)
				target.Code = string(k.Code)
				results = append(results, &ncmpv1.KeptResult{Target: target, Message: k.Message, Result: k.Result})
				bytes += overhead + k.Size() + len(target.OperationId) + len(target.Reference)
			}
		}
	}
	return results
}

// ReadLargeResult implements ncmpv1.RequestsServer.
func (s Server) ReadLargeResult(ctx context.Context, read *ncmpv1.ReadLargeResultRequest) (*ncmpv1.ReadLargeResultResponse, error) {
	status, err := s.status(ctx, read.GetRequestId())
	if err != nil {
		return nil, err
	}
	piece, err := ledger.Piece{}, ledger.ErrNotFound
	if _, notHex := hex.DecodeString(read.GetSha256()); notHex == nil && read.GetOffset() >= 0 && status.GetDeleted() == nil {
		piece, err = s.Ledger.ReadLarge(ctx, read.GetRequestId(), read.GetSha256(), read.GetOffset())
	}
	if errors.Is(err, ledger.ErrNotFound) {
		return nil, problem.New(http.StatusNotFound, "Result not found", "The request has no stored result with that digest.")
	}
	return &ncmpv1.ReadLargeResultResponse{Size: piece.Size, ContentType: piece.ContentType, Data: piece.Data}, failed(ctx, err)
}
