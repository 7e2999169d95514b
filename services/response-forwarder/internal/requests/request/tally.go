package request

import (
	"strconv"

	"example.com/ncmp/pkg/events"
)

// Tally counts results as the client counts them: once per mention of a target.
type Tally struct {
	Succeeded, Failed int
	// Cancelled and Unknown are among the Failed.
	Cancelled, Unknown int
	Undeliverable      int
}

// Add counts an outcome a number of times, which may be negative.
func (t *Tally) Add(o Outcome, times int) {
	if o.Delivery == Undeliverable {
		t.Undeliverable += times
	}
	switch code := o.ResultCode(); {
	case o.Delivery == Open:
	case code.Succeeded():
		t.Succeeded += times
	default:
		t.Failed += times
		switch code {
		case events.Cancelled:
			t.Cancelled += times
		case events.OutcomeUnknown:
			t.Unknown += times
		}
	}
}

// ResultCode is empty while the target is open.
func (o Outcome) ResultCode() events.Code {
	if o.Delivery == Open {
		return ""
	}
	return events.Code(strconv.Itoa(int(o.Code)))
}

// State is pending, succeeded or failed.
func (o Outcome) State() string {
	switch {
	case o.Delivery == Open:
		return "pending"
	case o.ResultCode().Succeeded():
		return "succeeded"
	default:
		return "failed"
	}
}

// CountsAs tells whether the outcome is among those that a status counts under a name.
func (o Outcome) CountsAs(name string) bool {
	switch name {
	case "cancelled":
		return o.ResultCode() == events.Cancelled
	case "unknown":
		return o.ResultCode() == events.OutcomeUnknown
	case "undeliverable":
		return o.Delivery == Undeliverable
	default:
		return o.State() == name
	}
}

// RefusedMentions counts the targets that fail without a plugin being asked.
func (r *Request) RefusedMentions() int {
	count := 0
	for position := range r.Targets.Len() {
		if refusal := r.Targets.Refusal(position); refusal != "" && !refusal.Succeeded() {
			count += r.Targets.Mentions(position)
		}
	}
	return count
}
