package subscription

import (
	"cmp"
	"slices"
	"time"

	"example.com/ncmp/pkg/yang"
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
		ID: r.ID, Owner: r.Client.Name(), Nonce: d.policy.NewID(), Digest: digest, Form: r.Form, Topic: r.Topic, Data: r.Data, Queries: r.Queries,
		IdleTimeout: r.IdleTimeout, Scopes: resolved.Scopes, Targets: slices.Clone(resolved.Targets), ListKeys: resolved.ListKeys, Chosen: resolved.Chosen, Created: d.now,
	}
	d.enrol(e, e.where(e.wants), outdated)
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

// DeleteIdle ends a subscription whose idle timeout has run out, unless another has taken its id since.
func (d *Draft) DeleteIdle(id string) {
	if e := d.subscription(id); e != nil && !e.Deleting && e.IdleTimeout > 0 && d.now.Sub(e.Started) >= e.IdleTimeout {
		_, _ = d.Delete(request.Request{ID: id, Delete: true}) // it exists
	}
}

// Retry asks again for rejected targets, which have been looked up anew, and for those that are unreachable. Its results are those of Create.
func (d *Draft) Retry(resolved Resolved) (*Subscription, error) {
	r := resolved.Request
	e := d.subscription(r.ID)
	switch {
	case e == nil || !r.Client.Sees(e.Owner):
		return nil, request.ErrUnknownID
	case e.Deleting:
		return nil, request.Conflict("the subscription is being deleted")
	}
	d.cutShort(e)
	outdated, located := d.adopt(resolved.Handles), map[string]Target{}
	for _, t := range resolved.Targets {
		located[t.Name] = t
	}
	var again []*Target
	for _, t := range e.where(func(t *Target) bool { return t.State == Rejected && located[t.Name].Name != "" }) {
		scopes := t.Scopes
		*t = located[t.Name]
		if t.Scopes = scopes; e.wants(t) {
			again = append(again, t)
		}
	}
	for _, t := range e.where((*Target).unreachable) {
		t.Reason = ""
	}
	d.enrol(e, again, outdated)
	d.AddListKeys(e.ID, resolved.ListKeys)
	d.begin(e, r)
	return e.Subscription, nil
}

// AddListKeys takes what further YANG modules say of a subscription's paths.
func (d *Draft) AddListKeys(id string, listKeys map[string][]string) {
	if e := d.subscription(id); e != nil && !e.Deleting && len(listKeys) > 0 {
		if e.ListKeys == nil {
			e.ListKeys = map[string][]string{}
		}
		if yang.MergeListKeys(e.ListKeys, listKeys) {
			e.dirty, e.rerouted = true, true
		}
	}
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

// enrol adds pending targets to their units' subscribers, or rejects them if their handles are outdated.
func (d *Draft) enrol(e *edit, targets []*Target, outdated map[string]bool) {
	for _, t := range targets {
		if outdated[t.Handle] {
			t.State, t.Reason = Rejected, reasonRemoved
		}
	}
	for _, slots := range d.slotsOf(e, slices.DeleteFunc(targets, func(t *Target) bool { return !e.wants(t) })) {
		for _, s := range slots {
			s.Subscribers++
		}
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
	t.State, t.Reason, t.Waits, e.dirty, e.moved = state, "", nil, true, true
	if t.answered {
		t.Replied = d.now
	}
}
