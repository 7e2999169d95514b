package subscriptions

import (
	"encoding/json"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"example.com/ncmp/pkg/events"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
)

type subscriptionBody struct {
	ID      string    `json:"subscriptionId"`
	Form    string    `json:"form"`
	Topic   string    `json:"topic,omitempty"`
	State   string    `json:"state"`
	Created time.Time `json:"createdAt"`
	Counts  struct {
		Accepted    uint32 `json:"accepted"`
		Rejected    uint32 `json:"rejected"`
		Pending     uint32 `json:"pending"`
		Unreachable uint32 `json:"unreachable,omitempty"`
		Lost        uint32 `json:"lost,omitempty"`
		Flagged     uint32 `json:"flagged,omitempty"`
	} `json:"counts"`
	IdleTimeout string             `json:"idleTimeout,omitempty"`
	Warnings    []string           `json:"warnings,omitempty"`
	Plugins     []subscribedPlugin `json:"plugins"`
	Targets     []subscribedTarget `json:"targets,omitempty"`
	Predicates  []predicate        `json:"predicates,omitempty"`
}

type predicate struct {
	Targets []string        `json:"targetFilter,omitempty"`
	Query   json.RawMessage `json:"targetQuery,omitempty"`
	Scope   events.Scope    `json:"scopeFilter"`
}

type subscribedPlugin struct {
	URL   string `json:"plugin"`
	Asked bool   `json:"asked"`
	subscribedState
}

type subscribedTarget struct {
	Name   string `json:"target"`
	Handle string `json:"cmHandleId,omitempty"`
	Plugin string `json:"plugin,omitempty"`
	subscribedState
	Lost     *lostWatch `json:"watchLost,omitempty"`
	Warnings []string   `json:"warnings,omitempty"`
}

type lostWatch struct {
	Reason string    `json:"reason"`
	Since  time.Time `json:"since"`
}

type subscribedState struct {
	State   string    `json:"state"`
	Reason  string    `json:"reason,omitempty"`
	Replied time.Time `json:"repliedAt,omitzero"`
}

func subscriptionBodyOf(s *ncmpv1.Subscription) subscriptionBody {
	body := subscriptionBody{
		ID: s.GetId(), Form: "merging", Topic: s.GetTopic(), State: overallState(s),
		Created: s.GetCreatedAt().AsTime().Truncate(time.Millisecond), Plugins: []subscribedPlugin{},
	}
	if s.GetForm() == dmiv1.SubscriptionForm_SUBSCRIPTION_FORM_DATA_JOB {
		body.Form = "data-job"
	}
	body.Counts.Accepted, body.Counts.Rejected, body.Counts.Pending = s.GetAccepted(), s.GetRejected(), s.GetPending()
	body.Counts.Unreachable, body.Counts.Lost = s.GetUnreachable(), s.GetLost()
	if s.GetIdleTimeout() != nil {
		body.IdleTimeout = s.GetIdleTimeout().AsDuration().String()
	}
	if s.GetWarning() != "" {
		body.Warnings = []string{s.GetWarning()}
	}
	for _, p := range s.GetPlugins() {
		body.Plugins = append(body.Plugins, subscribedPlugin{p.GetUrl(), p.GetAsked(), subscribedStateOf(p.GetState(), p.GetReason(), p.GetRepliedAt())})
	}
	for _, t := range s.GetTargets() {
		target := subscribedTarget{Name: t.GetName(), Handle: t.GetHandleId(), Plugin: t.GetPluginUrl(), subscribedState: subscribedStateOf(t.GetState(), t.GetReason(), t.GetRepliedAt())}
		if lost := t.GetLost(); lost != nil {
			target.Lost = &lostWatch{lost.GetReason(), time.UnixMilli(min(max(0, lost.GetSince()), time.Now().UnixMilli())).UTC()}
		}
		body.Targets = append(body.Targets, target)
	}
	for _, f := range s.GetFilters() {
		p := predicate{Query: f.GetQuery(), Scope: events.Scope{Datastore: f.GetDatastore(), Paths: f.GetPaths()}}
		if len(p.Query) == 0 {
			p.Targets = f.GetTargets()
		}
		body.Predicates = append(body.Predicates, p)
	}
	return body
}

func overallState(s *ncmpv1.Subscription) string {
	switch {
	case s.GetDeleting() && s.GetPending() > 0:
		return "DELETING"
	case s.GetDeleting():
		return "DELETED"
	case s.GetPending() > 0:
		return "PENDING"
	case s.GetRejected() == 0:
		return "ACCEPTED"
	case s.GetAccepted() == 0:
		return "REJECTED"
	default:
		return "PARTLY_ACCEPTED"
	}
}

func subscribedStateOf(state ncmpv1.SubscriptionState, reason string, replied *timestamppb.Timestamp) subscribedState {
	s := subscribedState{State: strings.TrimPrefix(state.String(), "SUBSCRIPTION_STATE_"), Reason: reason}
	if replied != nil {
		s.Replied = replied.AsTime().Truncate(time.Millisecond)
	}
	return s
}
