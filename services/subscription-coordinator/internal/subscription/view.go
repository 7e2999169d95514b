package subscription

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	dmiv1 "example.com/ncmp/proto/dmi/v1"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/subscription-coordinator/internal/request"
)

// Summary is View without targets and filters.
func (s *Subscription) Summary() *ncmpv1.Subscription {
	view := &ncmpv1.Subscription{
		Id: s.ID, Form: dmiv1.SubscriptionForm_SUBSCRIPTION_FORM_MERGING, Topic: s.Topic, Deleting: s.Deleting, CreatedAt: timestamp(s.Created),
		Warning: s.Warning,
	}
	if s.IdleTimeout > 0 {
		view.IdleTimeout = durationpb.New(s.IdleTimeout)
	}
	if s.Form == request.DataJob {
		view.Form = dmiv1.SubscriptionForm_SUBSCRIPTION_FORM_DATA_JOB
	}
	counts := map[State]*uint32{Accepted: &view.Accepted, Rejected: &view.Rejected, Pending: &view.Pending}
	byPlugin := map[string]*Target{} // each stands for all targets of its plugin
	for _, t := range s.Targets {
		if *counts[t.State]++; t.unreachable() {
			view.Unreachable++
		}
		if t.Plugin == "" {
			continue
		}
		all := cmp.Or(byPlugin[t.Plugin], &Target{State: Rejected})
		if t.pending() || all.State == Rejected {
			all.State = t.State
		}
		if t.Replied.After(all.Replied) {
			all.Replied = t.Replied
		}
		all.Reason, byPlugin[t.Plugin] = cmp.Or(all.Reason, t.Reason), all
	}
	for _, url := range slices.Sorted(maps.Keys(byPlugin)) {
		all := byPlugin[url]
		view.Plugins = append(view.Plugins, &ncmpv1.SubscriptionPlugin{
			Url: url, State: all.State.view(), Reason: all.Reason, Asked: slices.Contains(s.Asked, url), RepliedAt: timestamp(all.Replied),
		})
	}
	return view
}

// View is what a client may see of a subscription.
func (s *Subscription) View() *ncmpv1.Subscription {
	view := s.Summary()
	if s.Form == request.Merging {
		for _, scope := range s.Scopes {
			view.Filters = append(view.Filters, &ncmpv1.SubscriptionFilter{Datastore: scope.Datastore, Paths: scope.Paths})
		}
		for i, query := range s.Queries {
			view.Filters[i].Query = query
		}
	}
	for _, t := range s.Targets {
		view.Targets = append(view.Targets, &ncmpv1.SubscriptionTarget{
			Name: t.Name, HandleId: t.Handle, PluginUrl: t.Plugin, State: t.State.view(), Reason: t.Reason, RepliedAt: timestamp(t.Replied), Path: t.Below,
		})
		if s.Form == request.Merging {
			for _, i := range t.Scopes {
				view.Filters[i].Targets = append(view.Filters[i].Targets, t.Name)
			}
		}
	}
	return view
}

// Route says which changes the subscription gets.
func (s *Subscription) Route() *ncmpv1.Route {
	if s.Deleting {
		return &ncmpv1.Route{SubscriptionId: s.ID, Removed: true}
	}
	filters := make([]*ncmpv1.RouteFilter, len(s.Scopes))
	for _, t := range s.where(s.wants) {
		for _, i := range t.Scopes {
			if filters[i] == nil {
				filters[i] = &ncmpv1.RouteFilter{Datastore: s.Scopes[i].Datastore, Paths: s.Scopes[i].Paths}
			}
			if s.Form == request.DataJob {
				filters[i].Paths = []string{t.Below}
			}
			filters[i].Handles = append(filters[i].Handles, &ncmpv1.RouteHandle{Id: t.Handle, AlternateId: t.AlternateID})
		}
	}
	route := &ncmpv1.Route{SubscriptionId: s.ID, Topic: s.Topic, Filters: slices.DeleteFunc(filters, func(f *ncmpv1.RouteFilter) bool { return f == nil })}
	for _, list := range slices.Sorted(maps.Keys(s.ListKeys)) {
		route.ListKeys = append(route.ListKeys, &ncmpv1.ListKeys{List: list, Keys: s.ListKeys[list]})
	}
	return route
}

// Paths are those that changes are matched against, each once.
func (s *Subscription) Paths() (paths []string) {
	if s.Form == request.DataJob {
		for _, t := range s.where(s.wants) {
			paths = append(paths, t.Below)
		}
	} else {
		for _, scope := range s.Scopes {
			paths = append(paths, scope.Paths...)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (s State) view() ncmpv1.SubscriptionState {
	switch s {
	case Accepted:
		return ncmpv1.SubscriptionState_SUBSCRIPTION_STATE_ACCEPTED
	case Rejected:
		return ncmpv1.SubscriptionState_SUBSCRIPTION_STATE_REJECTED
	default:
		return ncmpv1.SubscriptionState_SUBSCRIPTION_STATE_PENDING
	}
}

func timestamp(t time.Time) *timestamppb.Timestamp {
	if t.IsZero() {
		return nil
	}
	return timestamppb.New(t)
}
