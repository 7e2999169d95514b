// Package api serves the coordinator's gRPC services.
package api

import (
	"context"
	"errors"

	"github.com/rs/zerolog"
	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/pkg/sqldb"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/subscription-coordinator/internal/coordinator"
	"example.com/ncmp/services/subscription-coordinator/internal/request"
	"example.com/ncmp/services/subscription-coordinator/internal/store"
)

const (
	maxPage = 1000
	// Changes are made one at a time. maxWaiting of them may queue, and maxActive hold a database connection.
	maxWaiting = 256
	maxActive  = 2
)

// Server serves ncmp.v1.Subscriptions and ncmp.v1.Routes.
type Server struct {
	ncmpv1.UnimplementedSubscriptionsServer
	ncmpv1.UnimplementedRoutesServer
	coordinator     *coordinator.Coordinator
	store           *store.Store
	waiting, active *semaphore.Weighted
}

// New returns a Server.
func New(c *coordinator.Coordinator, s *store.Store) *Server {
	return &Server{coordinator: c, store: s, waiting: semaphore.NewWeighted(maxWaiting), active: semaphore.NewWeighted(maxActive)}
}

// CreateSubscription implements ncmpv1.SubscriptionsServer.
func (s *Server) CreateSubscription(ctx context.Context, call *ncmpv1.CreateSubscriptionRequest) (response *ncmpv1.CreateSubscriptionResponse, err error) {
	err = s.change(ctx, func() error {
		r, err := request.FromBody(call.GetBody(), s.coordinator.Limits)
		if err != nil {
			return err
		}
		r.Client = service.ClientOf(ctx)
		if err := r.Client.CheckTopic(r.Topic); err != nil {
			return err
		}
		created, repeated, err := s.coordinator.Create(ctx, r)
		if err == nil {
			response = &ncmpv1.CreateSubscriptionResponse{Subscription: created.View(), Repeated: repeated}
		}
		return err
	})
	return response, err
}

// DeleteSubscription implements ncmpv1.SubscriptionsServer.
func (s *Server) DeleteSubscription(ctx context.Context, call *ncmpv1.DeleteSubscriptionRequest) (response *ncmpv1.DeleteSubscriptionResponse, err error) {
	if !request.LegalID(call.GetId()) {
		return nil, failed(ctx, request.ErrUnknownID)
	}
	err = s.change(ctx, func() error {
		deleted, err := s.coordinator.Delete(ctx, request.Request{ID: call.GetId(), Delete: true, Client: service.ClientOf(ctx)})
		if err == nil {
			response = &ncmpv1.DeleteSubscriptionResponse{Subscription: deleted.View()}
		}
		return err
	})
	return response, err
}

func (s *Server) change(ctx context.Context, act func() error) error {
	if !s.waiting.TryAcquire(1) {
		return failed(ctx, request.Full("%d changes to subscriptions are waiting; send the request again later", maxWaiting))
	}
	defer s.waiting.Release(1)
	if err := s.active.Acquire(ctx, 1); err != nil {
		return status.FromContextError(err).Err()
	}
	defer s.active.Release(1)
	if err := act(); err != nil {
		return failed(ctx, err)
	}
	return nil
}

// GetSubscription implements ncmpv1.SubscriptionsServer.
func (s *Server) GetSubscription(ctx context.Context, call *ncmpv1.GetSubscriptionRequest) (*ncmpv1.GetSubscriptionResponse, error) {
	if !request.LegalID(call.GetId()) {
		return nil, failed(ctx, request.ErrUnknownID)
	}
	found, err := s.store.Read(ctx).Subscription(call.GetId())
	if err != nil {
		return nil, failed(ctx, err)
	}
	if found == nil || !service.ClientOf(ctx).Sees(found.Owner) {
		return nil, failed(ctx, request.ErrUnknownID)
	}
	return &ncmpv1.GetSubscriptionResponse{Subscription: found.View()}, nil
}

// ListSubscriptions implements ncmpv1.SubscriptionsServer.
func (s *Server) ListSubscriptions(ctx context.Context, call *ncmpv1.ListSubscriptionsRequest) (*ncmpv1.ListSubscriptionsResponse, error) {
	limit := int(call.GetLimit())
	if limit < 1 || limit > maxPage {
		return nil, failed(ctx, request.Invalid("limit must be from 1 to %d", maxPage))
	}
	if call.GetAfter() != "" && !request.LegalID(call.GetAfter()) {
		return nil, failed(ctx, request.Invalid("cursor is not one that a page gave"))
	}
	page, err := s.store.Summaries(ctx, service.ClientOf(ctx).OnlyOwner(), call.GetAfter(), limit+1)
	if err != nil {
		return nil, failed(ctx, err)
	}
	return &ncmpv1.ListSubscriptionsResponse{Subscriptions: page[:min(limit, len(page))], More: len(page) > limit}, nil
}

// ListRoutes implements ncmpv1.RoutesServer.
func (s *Server) ListRoutes(ctx context.Context, call *ncmpv1.ListRoutesRequest) (*ncmpv1.ListRoutesResponse, error) {
	page, err := s.store.Routes(ctx, call.GetCursor())
	if err != nil {
		return nil, failed(ctx, err)
	}
	return page, nil
}

// failed gives a Problem for every error after which nothing can have changed.
func failed(ctx context.Context, err error) error {
	if refusal := problem.Of(err); refusal != nil && !errors.Is(err, coordinator.ErrInventory) {
		return refusal
	}
	zerolog.Ctx(ctx).Warn().Err(err).Msg("cannot serve a call")
	const nothingDone = "Nothing was done. Send the request again later."
	switch {
	case errors.Is(err, sqldb.ErrCommitUnknown):
		return status.Error(codes.Unavailable, "the commit was not confirmed")
	case errors.Is(err, sqldb.ErrUnavailable):
		return problem.Unavailable("The subscription store is unavailable", nothingDone)
	case errors.Is(err, coordinator.ErrInventory):
		return problem.Unavailable("The inventory is unavailable", nothingDone)
	case errors.Is(err, kafka.ErrUnreachable):
		return problem.Unavailable("Kafka is unavailable", nothingDone)
	default:
		return status.Error(codes.Internal, "the coordinator's log has the cause")
	}
}
