// Package progress shows clients how far their requests have come, and lets them cancel.
package progress

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/google/uuid"
	"github.com/rs/zerolog"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/sqldb"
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
	r, err := s.plan(ctx, id)
	return r, status, err
}

func (s Server) plan(ctx context.Context, id string) (*request.Request, error) {
	if uuid.Validate(id) != nil {
		return nil, failed(ctx, ledger.ErrNotFound)
	}
	found, err := s.Ledger.Requests(ctx, []string{id})
	if err == nil && (found[id] == nil || !service.ClientOf(ctx).Sees(found[id].Owner)) {
		return nil, failed(ctx, ledger.ErrNotFound)
	}
	return found[id], failed(ctx, err)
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

// DeleteRequest implements ncmpv1.RequestsServer.
func (s Server) DeleteRequest(ctx context.Context, call *ncmpv1.DeleteRequestRequest) (*ncmpv1.DeleteRequestResponse, error) {
	r, err := s.plan(ctx, call.GetRequestId())
	if err != nil {
		return nil, err
	}
	err = s.Ledger.Delete(ctx, r, time.Now())
	if errors.Is(err, ledger.ErrRunning) {
		return nil, problem.New(http.StatusConflict, "The request is running", "Cancel it, or wait for its end.")
	}
	return &ncmpv1.DeleteRequestResponse{}, failed(ctx, err)
}

// ListRequests implements ncmpv1.RequestsServer.
func (s Server) ListRequests(ctx context.Context, list *ncmpv1.ListRequestsRequest) (*ncmpv1.ListRequestsResponse, error) {
	const cursor = "%d_%s"
	var after *ledger.Place
	if list.GetAfter() != "" {
		after = new(ledger.Place)
		if _, err := fmt.Sscanf(list.GetAfter(), cursor, &after.AcceptedAt, &after.RequestID); err != nil || uuid.Validate(after.RequestID) != nil {
			return nil, badCursor()
		}
	}
	page, client := &ncmpv1.ListRequestsResponse{FiltersByHandleAndOwner: true}, service.ClientOf(ctx)
	if list.Owner = cmp.Or(list.GetOwner(), client.OnlyOwner()); !client.Sees(list.GetOwner()) {
		return page, nil
	}
	found, next, err := s.Ledger.List(ctx, list, after, pageSize(list.GetLimit()))
	if page.Requests = found; next != nil {
		page.Next = fmt.Sprintf(cursor, next.AcceptedAt, next.RequestID)
	}
	return page, failed(ctx, err)
}

// ListWrites implements ncmpv1.RequestsServer.
func (s Server) ListWrites(ctx context.Context, list *ncmpv1.ListWritesRequest) (*ncmpv1.ListWritesResponse, error) {
	page, err := s.Ledger.ListWrites(ctx, list.GetAfter())
	return page, failed(ctx, err)
}

func pageSize(asked int32) int {
	const largest = 10_000
	return min(max(int(asked), 1), largest)
}

func badCursor() error {
	return problem.Invalid("Parameter 'cursor' is invalid", "Give the `next` of the page before.")
}

func failed(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, ledger.ErrNotFound):
		return problem.New(http.StatusNotFound, "Request not found", "It was never accepted, or was deleted, or it ended longer ago than NCMP_REQUEST_RETENTION.")
	case errors.Is(err, sqldb.ErrRejected):
		return problem.Invalid("Invalid request", "It has a text that the request store cannot take.")
	default:
		zerolog.Ctx(ctx).Warn().Err(err).Msg("cannot use the ledger")
		return problem.Unavailable("The request store is unavailable", "Ask again later.")
	}
}
