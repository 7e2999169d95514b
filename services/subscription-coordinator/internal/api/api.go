// Package api serves the coordinator's gRPC services.
package api

import (
	"context"
	"errors"
	"slices"
	"time"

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
	"example.com/ncmp/services/subscription-coordinator/internal/subscription"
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
			response = &ncmpv1.CreateSubscriptionResponse{Subscription: s.view(created), Repeated: repeated}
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

// RetrySubscription implements ncmpv1.SubscriptionsServer.
func (s *Server) RetrySubscription(ctx context.Context, call *ncmpv1.RetrySubscriptionRequest) (response *ncmpv1.RetrySubscriptionResponse, err error) {
	if !request.LegalID(call.GetId()) {
		return nil, failed(ctx, request.ErrUnknownID)
	}
	err = s.change(ctx, func() error {
		retried, err := s.coordinator.Retry(ctx, call.GetId(), call.GetTargets(), service.ClientOf(ctx))
		if err == nil {
			response = &ncmpv1.RetrySubscriptionResponse{Subscription: s.view(retried)}
		}
		return err
	})
	return response, err
}

// AdoptSubscription implements ncmpv1.SubscriptionsServer.
func (s *Server) AdoptSubscription(ctx context.Context, call *ncmpv1.AdoptSubscriptionRequest) (response *ncmpv1.AdoptSubscriptionResponse, err error) {
	err = s.change(ctx, func() error {
		job := subscription.Job{ID: call.GetId(), Accepted: call.GetAccepted(), Rejected: call.GetRejected(), Unanswered: call.GetUnanswered()}
		outcome, err := s.coordinator.TakeOver(ctx, job, call.GetDryRun())
		response = &ncmpv1.AdoptSubscriptionResponse{Outcome: string(outcome)}
		return err
	})
	return response, err
}

// view adds the health of the accepted targets' watches.
func (s *Server) view(of *subscription.Subscription) *ncmpv1.Subscription {
	view, lost := of.View(), map[string]bool{}
	for _, t := range view.GetTargets() {
		if t.GetState() != ncmpv1.SubscriptionState_SUBSCRIPTION_STATE_ACCEPTED || of.Deleting {
			continue
		}
		if t.Lost = s.coordinator.Health.Lost(t.GetPluginUrl(), t.GetHandleId()); t.GetLost() != nil {
			lost[t.GetHandleId()] = true
		}
	}
	view.Lost = uint32(len(lost))
	return view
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
	return &ncmpv1.GetSubscriptionResponse{Subscription: s.view(found)}, nil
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
	page, err := s.store.Summaries(ctx, service.ClientOf(ctx).OnlyOwner(), call.GetHandleId(), call.GetAfter(), limit+1)
	if err == nil {
		err = s.countLost(ctx, page)
	}
	if err != nil {
		return nil, failed(ctx, err)
	}
	return &ncmpv1.ListSubscriptionsResponse{Subscriptions: page[:min(limit, len(page))], More: len(page) > limit, FiltersByHandle: true}, nil
}

// countLost counts the devices that plugins have named, since a summary has no targets.
func (s *Server) countLost(ctx context.Context, summaries []*ncmpv1.Subscription) error {
	handles := s.coordinator.Health.LostHandles()
	if len(handles) == 0 {
		return nil
	}
	ids := make([]string, len(summaries))
	for i, summary := range summaries {
		ids[i] = summary.GetId()
	}
	counts, err := s.store.CountLinks(ctx, handles, ids)
	for _, summary := range summaries {
		summary.Lost = min(uint32(counts[summary.GetId()]), summary.GetAccepted())
	}
	return err
}

// GetRoutes implements ncmpv1.RoutesServer.
func (s *Server) GetRoutes(ctx context.Context, call *ncmpv1.GetRoutesRequest) (*ncmpv1.GetRoutesResponse, error) {
	if slices.ContainsFunc(call.GetRoutes(), func(r *ncmpv1.RouteVersion) bool { return !request.LegalID(r.GetSubscriptionId()) }) {
		return nil, failed(ctx, request.ErrUnknownID)
	}
	page, err := s.store.ChangedRoutes(ctx, service.ClientOf(ctx), call)
	if err != nil {
		return nil, failed(ctx, err)
	}
	return page, nil
}

// KeepAlive implements ncmpv1.RoutesServer.
func (s *Server) KeepAlive(ctx context.Context, call *ncmpv1.KeepAliveRequest) (*ncmpv1.KeepAliveResponse, error) {
	if err := s.store.KeepAlive(ctx, append([]string{}, call.GetSubscriptionIds()...), time.Now()); err != nil {
		return nil, failed(ctx, err)
	}
	return &ncmpv1.KeepAliveResponse{}, nil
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
