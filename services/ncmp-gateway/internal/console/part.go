package console

import (
	"errors"
	"net/http"
	"time"
)

// partTimeout is how long a service that is down holds up a page that has more to show.
const partTimeout = 3 * time.Second

// A part of a page comes from one service, whose failure spoils nothing else.
type part[T any] struct {
	Value  T
	Failed *failure
}

// get returns the work of filling the part, for a sync.WaitGroup.
func (p *part[T]) get(v visit, path string) func() {
	return func() { p.note(v.within(partTimeout).get(path, &p.Value)) }
}

func (p *part[T]) note(err error) {
	if p.Failed, _ = errors.AsType[*failure](err); p.Failed == nil && err != nil {
		p.Failed = &failure{Status: http.StatusInternalServerError, Message: "This part cannot be shown", Details: err.Error()}
	}
}

// Absent tells whether there is nothing to show, as opposed to a fault.
func (p part[T]) Absent() bool {
	return p.Failed != nil && p.Failed.Status == http.StatusNotFound
}

// status is for a page that is about this part. It is 0 unless the part has failed.
func (p part[T]) status() int {
	if p.Failed == nil {
		return 0
	}
	return p.Failed.Status
}
