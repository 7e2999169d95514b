package subscription

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"example.com/ncmp/pkg/events"
	"example.com/ncmp/pkg/kafka"
)

// maxRefusals is how often a plugin may refuse a delete before it is taken not to hold the units.
const maxRefusals = 10

const maxReasonRunes = 500

// Reply is a plugin's verdict on a change.
type Reply struct {
	// Key should be the ce_id of the record that is answered.
	Key, Correlation string
	Delete, Accepted bool
	Reason           string
	// Verdicts, if there are any, count in place of Accepted and Reason.
	Verdicts events.Verdicts
}

// verdicts returns the verdict on each handle. It has no Status where the reply says nothing.
func (r Reply) verdicts() func(handle string) events.Verdict {
	whole, each := events.Verdict{Status: events.VerdictRejected, Reason: r.Reason}, map[string]events.Verdict{}
	if r.Accepted {
		whole.Status = events.VerdictAccepted
	}
	if len(r.Verdicts) == 0 {
		return func(string) events.Verdict { return whole }
	}
	for _, v := range r.Verdicts {
		v.Reason = fmt.Sprintf("%.*s", maxReasonRunes, cmp.Or(v.Reason, "the plugin answered "+v.Status))
		for _, handle := range v.Handles {
			each[handle] = v
		}
	}
	return func(handle string) events.Verdict { return each[handle] }
}

// ReadReply reads a record from a plugin.
func ReadReply(record kafka.Record) (Reply, error) {
	record, err := events.InBinaryModeWrapped(record)
	if err != nil {
		return Reply{}, err
	}
	verdict, err := events.DecodeSubscriptionReply(record.Value)
	each, unreadable := events.DecodeVerdicts(record.Value)
	return Reply{
		Key: string(record.Key), Correlation: record.Header(events.HeaderCorrelationID),
		Delete: record.Header(events.HeaderType) == events.SubscriptionDeleteResponse, Accepted: verdict.Accepted(),
		Reason: fmt.Sprintf("the plugin answered %.20s %.200s", verdict.Code, verdict.Message), Verdicts: each,
	}, cmp.Or(err, unreadable)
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
	if c := d.change(id); c != nil && (r.Accepted || r.Verdicts != nil || attempt >= c.Since) {
		d.apply(c, attempt, r.verdicts())
	}
	return nil
}

// apply settles the handles that have a verdict. The others stay in the change.
func (d *Draft) apply(c *Change, attempt int, verdictOn func(handle string) events.Verdict) {
	byStatus := map[string][]*slot{}
	for _, s := range d.members(c) {
		status := verdictOn(s.Handle).Status
		byStatus[status] = append(byStatus[status], s)
	}
	rejects := attempt >= c.Since
	for _, w := range d.wake(c) {
		var rejected []*Target
		for _, t := range w.targets {
			switch verdict := verdictOn(t.Handle); {
			case verdict.Status == events.VerdictAccepted:
				t.answered, t.Reason = true, ""
			case verdict.Status == events.VerdictUnreachable:
				t.Reason = verdict.Reason
			case verdict.Status == events.VerdictRejected && rejects:
				t.answered, rejected = true, append(rejected, t)
			}
		}
		rejected = d.refused(c, waiter{w.edit, rejected})
		d.reject(w.edit, rejected, "")
		for _, t := range rejected {
			t.Reason = verdictOn(t.Handle).Reason
		}
	}
	if c.Delete {
		free(c, byStatus[events.VerdictAccepted], func(Held) Held { return No })
	} else {
		free(c, byStatus[events.VerdictAccepted], func(Held) Held { return Yes })
	}
	switch rejected := byStatus[events.VerdictRejected]; {
	case !rejects || len(rejected) == 0:
	case c.Delete:
		d.park(c, rejected)
	case c.Attempt > 1: // the plugin may accept another attempt
		free(c, rejected, doubt)
	default:
		free(c, rejected, func(before Held) Held { return before })
	}
	if len(d.members(c)) == 0 {
		d.end(c, nil, doubt)
	} else if len(byStatus[events.VerdictUnreachable]) > 0 && attempt >= c.Attempt && !c.Unreachable {
		c.Unreachable, d.effects.Changes = true, append(d.effects.Changes, c)
	}
}

func doubt(Held) Held { return Maybe }

// refused are the targets that a rejection is about. A verdict covers all of a
// handle's paths, so those who only joined another subscription's create ask for themselves.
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
	if c.Refusals++; c.Refusals >= maxRefusals {
		for _, s := range members {
			if s.Held = No; s.Subscribers > 0 {
				s.Held = Maybe
			}
		}
		free(c, members, func(settled Held) Held { return settled })
		return
	}
	for _, s := range members {
		s.Held, s.Parked = Maybe, true
	}
	c.Since, d.effects.Changes = c.Attempt+1, append(d.effects.Changes, c)
}

// Resend makes a further attempt at a change that is due, with only what is wanted now.
func (d *Draft) Resend(id string) {
	if c := d.change(id); c != nil && !c.Due.After(d.now) {
		d.resend(c)
	}
}

func (d *Draft) resend(c *Change) {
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
