// Package progress shows clients how far their requests have come, and lets them cancel.
package progress

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/rs/zerolog"
	"google.golang.org/grpc/codes"

	"example.com/ncmp/pkg/service"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/response-forwarder/internal/requests/intake"
	"example.com/ncmp/services/response-forwarder/internal/requests/ledger"
	"example.com/ncmp/services/response-forwarder/internal/requests/request"
)

// Server serves ncmp.v1.Requests, leaving acceptance to its Intake.
type Server struct {
	*intake.Intake
	// Cancelled is told when a request has unsent targets to end.
	Cancelled func()
}

// GetRequest implements ncmpv1.RequestsServer.
func (s Server) GetRequest(ctx context.Context, get *ncmpv1.GetRequestRequest) (*ncmpv1.GetRequestResponse, error) {
	status, err := s.status(ctx, get.GetRequestId())
	return &ncmpv1.GetRequestResponse{Status: status}, err
}

// status is the first step of every call on one request, and hides those of other clients.
func (s Server) status(ctx context.Context, id string) (*ncmpv1.RequestStatus, error) {
	if uuid.Validate(id) != nil {
		return nil, failed(ctx, ledger.ErrNotFound)
	}
	status, err := s.Ledger.Status(ctx, id)
	if err == nil && !service.ClientOf(ctx).Sees(status.GetOwner()) {
		return nil, failed(ctx, ledger.ErrNotFound)
	}
	return status, failed(ctx, err)
}

func (s Server) request(ctx context.Context, id string) (*request.Request, *ncmpv1.RequestStatus, error) {
	status, err := s.status(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	found, err := s.Ledger.Requests(ctx, []string{id})
	if err == nil && found[id] == nil {
		err = ledger.ErrNotFound
	}
	return found[id], status, failed(ctx, err)
}

// CancelRequest implements ncmpv1.RequestsServer.
func (s Server) CancelRequest(ctx context.Context, cancel *ncmpv1.CancelRequestRequest) (*ncmpv1.CancelRequestResponse, error) {
	id := cancel.GetRequestId()
	if _, err := s.status(ctx, id); err != nil {
		return nil, err
	}
	if err := s.Ledger.Cancel(ctx, id, time.Now()); err != nil {
		return nil, failed(ctx, err)
	}
	s.Cancelled()
	status, err := s.status(ctx, id)
	return &ncmpv1.CancelRequestResponse{Status: status}, err
}

// ListRequests implements ncmpv1.RequestsServer.
func (s Server) ListRequests(ctx context.Context, list *ncmpv1.ListRequestsRequest) (*ncmpv1.ListRequestsResponse, error) {
	const cursor = "%d_%s"
	var after *ledger.Place
	if list.GetAfter() != "" {
		var accepted int64
		var id string
		if _, err := fmt.Sscanf(list.GetAfter(), cursor, &accepted, &id); err != nil || uuid.Validate(id) != nil {
			return nil, badCursor()
		}
		after = &ledger.Place{Accepted: time.UnixMilli(accepted), RequestID: id}
	}
	limit := pageSize(list.GetLimit())
	found, err := s.Ledger.List(ctx, service.ClientOf(ctx).OnlyOwner(), list, after, limit+1)
	page := &ncmpv1.ListRequestsResponse{Requests: found[:min(len(found), limit)]}
	if len(found) > limit {
		page.Next = fmt.Sprintf(cursor, found[limit-1].GetAccepted().AsTime().UnixMilli(), found[limit-1].GetRequestId())
	}
	return page, failed(ctx, err)
}

func pageSize(asked int32) int {
	const largest = 10_000
	return min(max(int(asked), 1), largest)
}

func badCursor() error {
	return service.Refuse(codes.InvalidArgument, "Parameter 'cursor' is invalid", "Give the `next` of the page before.")
}

func failed(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, ledger.ErrNotFound):
		return service.Refuse(codes.NotFound, "Request not found", "It was never accepted, or it ended longer ago than NCMP_REQUEST_RETENTION.")
	default:
		zerolog.Ctx(ctx).Warn().Err(err).Msg("cannot use the ledger")
		return service.Refuse(codes.Unavailable, "The request store is unavailable", "Ask again later.")
	}
}
