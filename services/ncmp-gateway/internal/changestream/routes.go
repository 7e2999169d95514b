package changestream

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"time"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/service"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
)

const (
	// routesInterval is how soon the end of a subscription is noticed while no change comes.
	routesInterval = time.Second
	routesTimeout  = 5 * time.Second
	// keepAliveInterval is well below the shortest idle timeout.
	keepAliveInterval = 2 * time.Second
)

// findRoute asks in the name of the client.
func (h *Hub) findRoute(ctx context.Context, id string) (*ncmpv1.VersionedRoute, error) {
	answer, err := h.config.Routes.GetRoutes(ctx, &ncmpv1.GetRoutesRequest{Routes: []*ncmpv1.RouteVersion{{SubscriptionId: id}}})
	if err != nil {
		return nil, err
	}
	if routes := answer.GetRoutes(); len(routes) == 1 && !routes[0].GetRoute().GetRemoved() {
		return routes[0], nil
	}
	return nil, problem.New(http.StatusNotFound, "Subscription not found", "no subscription has this id, or it is being deleted.")
}

// subscribe needs the lock.
func (h *Hub) subscribe(s *Stream, route *ncmpv1.VersionedRoute) {
	h.opened++
	s.number, h.routesVersion = h.opened, 0
	sub := h.subscriptions[s.id]
	if sub != nil && sub.version.GetIncarnation() != route.GetVersion().GetIncarnation() {
		if sub.version.GetVersion() > route.GetVersion().GetVersion() { // the id has passed to another since the client asked
			s.ended = errDeleted
			return
		}
		h.drop(s.id, errDeleted)
		sub = nil
	}
	if sub == nil {
		sub = &subscription{version: route.GetVersion(), streams: map[*Stream]bool{}}
		h.subscriptions[s.id] = sub
		h.table.Apply(false, []*ncmpv1.Route{route.GetRoute()})
	}
	sub.streams[s] = true
}

// drop ends a subscription's streams. It needs the lock.
func (h *Hub) drop(id string, cause error) {
	for s := range h.subscriptions[id].streams {
		s.ended = cause
		s.wake.Wake()
	}
	delete(h.subscriptions, id)
	h.table.Apply(false, []*ncmpv1.Route{{SubscriptionId: id, Removed: true}})
}

func (h *Hub) updateRoutes(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, routesTimeout)
	defer cancel()
	h.mu.Lock()
	version := h.routesVersion
	h.mu.Unlock()
	// Most often nothing has changed, and then the routes need not be listed.
	if answer, err := h.config.Routes.GetRoutes(ctx, &ncmpv1.GetRoutesRequest{Version: version}); err != nil || version > 0 && answer.GetVersion() == version {
		return err
	}
	for more := true; more; {
		h.mu.Lock()
		call, opened := &ncmpv1.GetRoutesRequest{Version: h.routesVersion}, h.opened
		for _, sub := range h.subscriptions {
			call.Routes = append(call.Routes, sub.version)
		}
		h.mu.Unlock()
		answer, err := h.config.Routes.GetRoutes(ctx, call)
		if err != nil {
			return err
		}
		h.mu.Lock()
		for _, changed := range answer.GetRoutes() {
			h.apply(changed)
		}
		if more = answer.GetMore(); !more && opened == h.opened {
			h.routesVersion = answer.GetVersion()
		}
		h.mu.Unlock()
	}
	return nil
}

func (h *Hub) apply(changed *ncmpv1.VersionedRoute) {
	id := changed.GetRoute().GetSubscriptionId()
	switch sub := h.subscriptions[id]; {
	case sub == nil || sub.version.GetIncarnation() != changed.GetVersion().GetIncarnation():
	case changed.GetRoute().GetRemoved():
		h.drop(id, errDeleted)
	default:
		sub.version = changed.GetVersion()
		h.table.Apply(false, []*ncmpv1.Route{changed.GetRoute()})
	}
}

// RunKeepAlive tells the coordinator which subscriptions have readers, until ctx ends.
func (h *Hub) RunKeepAlive(ctx context.Context) {
	service.Loop(ctx, keepAliveInterval, nil, func(ctx context.Context) error {
		h.mu.Lock()
		ids := slices.Collect(maps.Keys(h.subscriptions))
		h.mu.Unlock()
		if len(ids) > 0 {
			_, _ = h.config.Routes.KeepAlive(ctx, &ncmpv1.KeepAliveRequest{SubscriptionIds: ids}) // the connection logs a failure
		}
		return nil
	})
}
