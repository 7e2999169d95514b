package subscription

import (
	"errors"
	"fmt"
	"slices"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
)

// maxRefusals is how often a plugin may refuse a delete before it is taken not to hold the units.
const maxRefusals = 10

// Reply is a plugin's verdict on a change.
type Reply struct {
	// Key should be the ce_id of the record that is answered.
	Key, Correlation string
	Delete, Accepted bool
	Reason           string
}

// ReadReply reads a record from a plugin.
func ReadReply(record kafka.Record) (Reply, error) {
	record, err := events.InBinaryModeWrapped(record)
	if err != nil {
		return Reply{}, err
	}
	verdict, err := events.DecodeSubscriptionReply(record.Value)
	return Reply{
		Key: string(record.Key), Correlation: record.Header(events.HeaderCorrelationID),
		Delete: record.Header(events.HeaderType) == events.SubscriptionDeleteResponse, Accepted: verdict.Accepted(),
		Reason: fmt.Sprintf("the plugin answered %.20s %.200s", verdict.Code, verdict.Message),
	}, err
}

// Reply applies a verdict. One for a change that has ended is a repeat, and
// does nothing. The error says why a reply matches no request.
func (d *Draft) Reply(r Reply) error {
	id, attempt, ours := ParseEventID(r.Key)
	if !ours {
		ids := read(d, func() ([]string, error) { return d.source.Correlated(r.Correlation, r.Delete) })
		switch len(ids) {
		case 0:
			return errors.New("its key is not the ce_id of a request, and no open request has its ce_correlationid and type")
		case 1:
			id, attempt = ids[0], lastAttempt
		default:
			return errors.New("its key is not the ce_id of a request, and several open requests have its ce_correlationid")
		}
	}
	c := d.change(id)
	if c == nil || !r.Accepted && attempt < c.Since {
		return nil
	}
	members := d.members(c)
	for _, w := range d.wake(c) {
		for _, t := range w.targets {
			t.answered = true
		}
		if !r.Accepted {
			d.reject(w.edit, d.refused(c, w), r.Reason)
		}
	}
	switch {
	case r.Accepted && c.Delete:
		d.end(c, members, func(Held) Held { return No })
	case r.Accepted:
		d.end(c, members, func(Held) Held { return Yes })
	case c.Delete:
		d.park(c, members)
	case c.Attempt > 1: // the plugin may accept another attempt
		d.end(c, members, doubt)
	default:
		d.end(c, members, func(before Held) Held { return before })
	}
	return nil
}

func doubt(Held) Held { return Maybe }

// refused are the targets that a rejection is about. A verdict covers a whole
// record, so those who only joined another subscription's create ask for themselves.
func (d *Draft) refused(c *Change, w waiter) (targets []*Target) {
	if c.Delete != w.Deleting || !c.Delete && c.Owner != w.Nonce {
		return nil
	}
	for i, slots := range d.slotsOf(w.edit, w.targets) {
		if slices.ContainsFunc(slots, func(s *slot) bool { return s.Change == c.ID && c.fits(s) }) {
			targets = append(targets, w.targets[i])
		}
	}
	return targets
}

// fits tells whether a change does to a unit what is wanted now.
func (c *Change) fits(s *slot) bool {
	return c.Delete == (s.Subscribers == 0)
}

// park keeps a refused delete for its next attempt.
func (d *Draft) park(c *Change, members []*slot) {
	if c.Refusals++; c.Refusals == maxRefusals {
		for _, s := range members {
			if s.Held = No; s.Subscribers > 0 {
				s.Held = Maybe
			}
		}
		d.end(c, members, func(settled Held) Held { return settled })
		return
	}
	for _, s := range members {
		s.Held, s.Parked = Maybe, true
	}
	c.Since, d.effects.Changes = c.Attempt+1, append(d.effects.Changes, c)
}

// Resend makes a further attempt at a change that is due, with only what is wanted now.
func (d *Draft) Resend(id string) {
	c := d.change(id)
	if c == nil || c.Due.After(d.now) {
		return
	}
	var wanted, unwanted []*slot
	for _, s := range d.members(c) {
		if s.Parked = false; c.fits(s) {
			wanted = append(wanted, s)
		} else {
			unwanted = append(unwanted, s)
		}
	}
	before := len(c.units())
	if d.fill(c, wanted); len(wanted) == 0 || len(wanted) > 1 && c.Record().Size() > d.policy.MaxRecordBytes(c.Plugin) {
		d.wake(c)
		d.end(c, append(wanted, unwanted...), doubt)
		return
	}
	if d.send(c); len(wanted) < before {
		c.Since = c.Attempt
		d.wake(c)
		free(c, unwanted, doubt)
	}
}

// A waiter is a subscription, and those of its targets that waited for a change.
type waiter struct {
	*edit
	targets []*Target
}

// wake has Finish look again at the targets that wait for a change.
func (d *Draft) wake(c *Change) (waiters []waiter) {
	for _, id := range read(d, func() ([]string, error) { return d.source.Waiting(c.ID) }) {
		e := d.subscription(id)
		if e == nil {
			continue
		}
		targets := e.where(func(t *Target) bool { return slices.Contains(t.Waits, c.ID) })
		for _, t := range targets {
			t.awake, e.dirty = true, true
		}
		waiters = append(waiters, waiter{e, targets})
	}
	return waiters
}

func (d *Draft) end(c *Change, members []*slot, held func(before Held) Held) {
	free(c, members, held)
	d.changes[c.ID], d.effects.Ended = nil, append(d.effects.Ended, c.ID)
}

func free(c *Change, slots []*slot, held func(before Held) Held) {
	for _, s := range slots {
		s.Held, s.Change, s.Parked, s.leaver = held(s.Held), "", false, c.Subscription
	}
}
