package subscription

import (
	"cmp"
	"slices"
	"time"

	"example.com/ncmp/services/subscription-coordinator/internal/request"
)

// Create adds a subscription, or reports again on one that the same request
// made. It fails only with a *problem.Problem, and has then changed nothing.
// The subscription that it returns is complete after Finish.
func (d *Draft) Create(resolved Resolved) (s *Subscription, repeated bool, err error) {
	r, digest := resolved.Request, resolved.Request.Digest()
	e := d.subscription(r.ID)
	switch {
	case e == nil:
		if limit := d.policy.MaxSubscriptions; read(d, d.source.Count) >= limit {
			return nil, false, request.Full("NCMP_MAX_SUBSCRIPTIONS (%d) is reached", limit)
		}
		e = d.track(&edit{Subscription: &Subscription{ID: r.ID}})
	case !r.Client.Sees(e.Owner):
		return nil, false, request.Conflict("another client has a subscription with this id; choose another id")
	case e.Deleting:
		d.cutShort(e)
	case e.Digest != digest:
		return nil, false, request.Conflict("another subscription has this id; delete it first, or choose another id")
	default:
		d.repeat(e)
		return e.Subscription, true, nil
	}

	outdated := d.adopt(resolved.Handles)
	e.Subscription = &Subscription{
		ID: r.ID, Owner: r.Client.Name(), Nonce: d.policy.NewID(), Digest: digest, Form: r.Form, Topic: r.Topic, Data: r.Data,
		Scopes: resolved.Scopes, Targets: slices.Clone(resolved.Targets), Created: d.now,
	}
	for _, t := range e.where(func(t *Target) bool { return outdated[t.Handle] }) {
		t.State, t.Reason = Rejected, reasonRemoved
	}
	for _, slots := range d.slotsOf(e, e.where(e.wants)) {
		for _, s := range slots {
			s.Subscribers++
		}
	}
	d.begin(e, r)
	return e.Subscription, false, nil
}

// Delete ends a subscription. Its results are those of Create.
func (d *Draft) Delete(r request.Request) (*Subscription, error) {
	e := d.subscription(r.ID)
	switch {
	case e == nil || !r.Client.Sees(e.Owner):
		return nil, request.ErrUnknownID
	case e.Deleting:
		d.repeat(e)
		return e.Subscription, nil
	}
	d.cutShort(e)
	d.release(e, e.where(e.wants))
	for i := range e.Targets {
		t := &e.Targets[i]
		// Nothing is left to drop for a target that was rejected.
		if t.State == Rejected {
			t.State = Accepted
		} else {
			t.State = Pending
		}
		t.Reason, t.Replied, t.Waits = "", time.Time{}, nil
	}
	e.Deleting = true
	d.begin(e, r)
	return e.Subscription, nil
}

// Expire reports on a subscription whose deadline has come, whatever is pending.
func (d *Draft) Expire(id string) {
	if e := d.subscription(id); e != nil && !e.Deadline.IsZero() && !e.Deadline.After(d.now) {
		e.Deadline, e.dirty, e.moved = time.Time{}, true, true
	}
}

func (d *Draft) begin(e *edit, r request.Request) {
	e.Started, e.Deadline, e.Asked = d.now, d.now.Add(d.policy.Timeout), nil
	e.begun, e.twoStep = true, cmp.Or(r.Mode, d.policy.Mode) == request.TwoStep
	e.dirty, e.rerouted = true, true
}

// repeat leaves a request that is still waiting to its coming result.
func (d *Draft) repeat(e *edit) {
	if e.Deadline.IsZero() {
		d.tell(e, Result)
	}
}

// cutShort gives a request its result before the next one takes its place.
func (d *Draft) cutShort(e *edit) {
	if !e.Deadline.IsZero() {
		d.tell(e, Result)
	}
}

// release takes targets off their units' subscribers.
func (d *Draft) release(e *edit, targets []*Target) {
	for _, slots := range d.slotsOf(e, targets) {
		for _, s := range slots {
			s.Subscribers, s.leaver = s.Subscribers-1, e.ID
		}
	}
}

// reject gives up whole targets: a plugin keeps nothing for a target that it holds only a part of.
func (d *Draft) reject(e *edit, targets []*Target, reason string) {
	if len(targets) == 0 {
		return
	}
	if !e.Deleting {
		d.release(e, targets)
		e.rerouted = true
	}
	for _, t := range targets {
		d.conclude(e, t, Rejected)
		t.Reason = reason
	}
}

func (d *Draft) conclude(e *edit, t *Target, state State) {
	t.State, t.Waits, e.dirty, e.moved = state, nil, true, true
	if t.answered {
		t.Replied = d.now
	}
}
