package reads

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
)

var errCancelled = errors.New("the request is cancelled")

// running knows the requests that have jobs here, so that a cancellation
// reaches the targets that a job has yet to send.
type running struct {
	mu   sync.Mutex
	jobs map[string]map[*job]context.CancelCauseFunc
}

// add returns the context in which a job may start calls.
func (r *running) add(ctx context.Context, j *job) (wanted context.Context, remove func()) {
	wanted, cancel := context.WithCancelCause(ctx)
	id := j.Request.ID
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.jobs[id] == nil {
		r.jobs[id] = map[*job]context.CancelCauseFunc{}
	}
	r.jobs[id][j] = cancel
	return wanted, func() {
		cancel(nil)
		r.mu.Lock()
		defer r.mu.Unlock()
		if delete(r.jobs[id], j); len(r.jobs[id]) == 0 {
			delete(r.jobs, id)
		}
	}
}

func (r *running) requestIDs() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.jobs))
}

func (r *running) cancel(requestIDs []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range requestIDs {
		for _, cancel := range r.jobs[id] {
			cancel(errCancelled)
		}
	}
}
