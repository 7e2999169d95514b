package subscription

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"example.com/ncmp/internal/transfer"
	"example.com/ncmp/services/subscription-coordinator/internal/request"
)

const reasonRejectedBefore = "the plugin rejected it before it was imported"

// Job is a data job as ONAP's NCMP holds it.
type Job transfer.Subscription

// Request is the create that would have made the job, or the delete for one without selectors.
func (j Job) Request() request.Request {
	selectors := slices.Compact(slices.Sorted(slices.Values(slices.Concat(j.Accepted, j.Rejected, j.Unanswered))))
	return request.Request{ID: j.ID, Delete: len(selectors) == 0, Wish: request.Wish{Form: request.DataJob, Selectors: selectors}}
}

func (j Job) digest() string {
	sorted := func(selectors []string) []string { return slices.Sorted(slices.Values(selectors)) }
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", sorted(j.Accepted), sorted(j.Rejected), sorted(j.Unanswered))))
}

// TakeOver makes a subscription what a job is in ONAP. resolved is that of its Request. Plugins are asked only
// for selectors that they have not answered there, and told of nothing that has gone, since ONAP has told them.
func (d *Draft) TakeOver(job Job, resolved Resolved) (transfer.Outcome, error) {
	outcome := transfer.Created
	switch e := d.subscription(job.ID); {
	case (e == nil || e.Deleting) && resolved.Request.Delete:
		return transfer.Unchanged, nil
	case e == nil || e.Deleting:
	case e.Adopted == "":
		return transfer.Kept, nil
	case e.Adopted == job.digest():
		return transfer.Unchanged, nil
	default:
		d.forget(e)
		if outcome = transfer.Updated; resolved.Request.Delete {
			return transfer.Removed, nil
		}
	}
	if _, _, err := d.Create(resolved); err != nil {
		return "", err
	}
	e := d.subscription(job.ID)
	e.Adopted, e.silent = job.digest(), true
	d.reject(e, e.wanting(job.Rejected), reasonRejectedBefore)
	for _, s := range slices.Concat(d.slotsOf(e, e.wanting(job.Accepted))...) {
		if s.Change == "" {
			s.Held = Yes
		}
	}
	return outcome, nil
}

func (d *Draft) forget(e *edit) {
	slots := slices.Concat(d.slotsOf(e, e.where(e.wants))...)
	e.silent = true
	_, _ = d.Delete(request.Request{ID: e.ID, Delete: true}) // it exists
	for _, s := range slots {
		if s.Subscribers == 0 && s.Change == "" {
			s.Held = No
		}
	}
}

// wanting returns the targets with some names that are not rejected.
func (s *Subscription) wanting(names []string) []*Target {
	names = slices.Sorted(slices.Values(names))
	return s.where(func(t *Target) bool {
		_, named := slices.BinarySearch(names, t.Name)
		return named && s.wants(t)
	})
}
