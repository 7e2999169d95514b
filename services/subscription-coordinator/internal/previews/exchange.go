package previews

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
	"example.com/ncmp/pkg/preview"
	"example.com/ncmp/pkg/trace"
	"example.com/ncmp/services/subscription-coordinator/internal/coordinator"
	"example.com/ncmp/services/subscription-coordinator/internal/subscription"
)

// A mock is how a plugin replies.
type mock struct {
	Plugin  string        `json:"plugin"`
	Code    events.Code   `json:"statusCode"`
	Message string        `json:"statusMessage"`
	Silent  bool          `json:"silent"`
	Delay   preview.Delay `json:"delay"`
}

// Check implements preview.Checked.
func (m mock) Check() error {
	if m.Silent && (m.Code != "" || m.Message != "") {
		return errors.New("it is a reply or silent, not both")
	}
	return nil
}

func (m mock) verdict() events.SubscriptionReply {
	reply := events.SubscriptionReply{Code: cmp.Or(m.Code, "1"), Message: m.Message}
	reply.Message = cmp.Or(m.Message, events.NewSubscriptionReply(reply.Accepted()).Message)
	return reply
}

// An exchange takes one subscription through its steps, on a simulated clock.
type exchange struct {
	coordinator.View
	script            []mock
	state             *overlay
	dispatch, outcome *trace.Logger

	start time.Time
	now   time.Duration
	// agenda is in order of time, and awaited counts its entries that are no resends.
	agenda  []event
	awaited int
}

// An event is a reply or a timer.
type event struct {
	at      time.Duration
	resend  bool
	operate func(*subscription.Draft) error
}

// step is a production step, stored in the overlay.
func (e *exchange) step(operate func(*subscription.Draft) error) (subscription.Effects, error) {
	d := subscription.NewDraft(e.state, e.Policy, e.start.Add(e.now))
	refusal := operate(d)
	effects, err := d.Finish()
	e.state.apply(effects)
	return effects, cmp.Or(err, refusal)
}

func (e *exchange) merge(log *trace.Logger, run *preview.Run, resolved subscription.Resolved) (effects subscription.Effects, err error) {
	for _, target := range resolved.Targets {
		if target.State != subscription.Rejected {
			log.Info(trace.In, func() any { return targetRecord(target) })
		}
	}
	var repeated bool
	log.Time(func() {
		effects, err = e.step(func(d *subscription.Draft) (err error) {
			_, repeated, err = d.Create(resolved)
			return err
		})
	})
	if repeated {
		run.Warnf("the same subscription is stored already, so no plugin is asked")
	}
	for _, u := range effects.Units {
		log.Info(trace.Out, func() any { return unitRecord(u) })
	}
	return effects, refusalOf(log, err)
}

// play goes on until the deadline has passed and every mocked reply has come. The resends to a silent plugin would never end.
func (e *exchange) play(ctx context.Context, id string, effects subscription.Effects) (err error) {
	if slices.ContainsFunc(effects.Saved, func(s *subscription.Subscription) bool { return s.ID == id && !s.Deadline.IsZero() }) {
		e.plan(event{at: e.Policy.Timeout, operate: func(d *subscription.Draft) error { d.Expire(id); return nil }})
	}
	for e.publish(id, effects); e.awaited > 0 && err == nil; e.publish(id, effects) {
		next := e.agenda[0]
		if e.agenda, e.now = e.agenda[1:], next.at; !next.resend {
			e.awaited--
		}
		e.outcome.Time(func() { effects, err = e.step(next.operate) })
		err = cmp.Or(err, ctx.Err())
	}
	return err
}

func (e *exchange) plan(next event) {
	place, _ := slices.BinarySearchFunc(e.agenda, next.at+1, func(planned event, at time.Duration) int { return cmp.Compare(planned.at, at) })
	if e.agenda = slices.Insert(e.agenda, place, next); !next.resend {
		e.awaited++
	}
}

// publish leaves out the outcomes of other subscriptions, which may be other clients'.
func (e *exchange) publish(id string, effects subscription.Effects) {
	shown := subscription.Effects{Outcomes: slices.DeleteFunc(effects.Outcomes, func(o subscription.Outcome) bool { return o.Subscription != id })}
	for _, change := range effects.Sent {
		if change.Subscription == id {
			shown.Sent = append(shown.Sent, masked(change))
		}
	}
	var records []kafka.Record
	e.dispatch.Time(func() { records = e.Records(shown) })
	for i, change := range shown.Sent {
		e.send(change, records[i])
	}
	for _, record := range records[len(shown.Sent):] {
		e.outcome.Reach(e.now)
		e.outcome.Info(trace.Out, func() any { return preview.EventOf(record, preview.Delay(e.now)) })
	}
}

func (e *exchange) send(change *subscription.Change, record kafka.Record) {
	var m mock
	source := "assumed"
	if i := slices.IndexFunc(e.script, func(m mock) bool { return m.Plugin == "" || m.Plugin == change.Plugin }); i >= 0 {
		m, source = e.script[i], "mock"
	}
	e.dispatch.Reach(e.now)
	e.dispatch.Info(trace.In, func() any { return changeRecord(change) })
	e.dispatch.Info(trace.Out, func() any {
		return pluginEvent{preview.EventOf(record, preview.Delay(e.now)), change.Plugin, new(false), source}
	})
	e.plan(event{at: change.Due.Sub(e.start), resend: true, operate: func(d *subscription.Draft) error { d.Resend(change.ID); return nil }})

	at, verdict, targets := e.now+time.Duration(m.Delay), m.verdict(), len(change.Handles)
	usage := trace.Usage{Calls: 1, Targets: targets, Succeeded: targets, Simulated: at}
	if m.Silent || !verdict.Accepted() {
		usage.Succeeded, usage.Failed = 0, targets
		e.dispatch.Info(trace.Error, func() any { return failureRecord(change.Plugin, at, m) })
	}
	if e.dispatch.Plugin(change.Plugin, usage); m.Silent {
		return
	}
	e.plan(event{at: at, operate: func(d *subscription.Draft) error {
		answer := verdict.Record(e.Replies, events.ReadCloudEvent(record), e.Policy.NewID(), e.start.Add(at))
		e.outcome.Info(trace.In, func() any { return pluginEvent{preview.EventOf(answer, preview.Delay(at)), change.Plugin, nil, source} })
		reply, err := subscription.ReadReply(answer)
		if err != nil {
			return err
		}
		return d.Reply(reply)
	}})
}
