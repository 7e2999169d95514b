package inventory

import (
	"context"
	"net/http"
	"time"

	"example.com/ncmp/internal/problem"
)

// SetDataSync stores the flag. Only a READY handle's can change.
func (s *Store) SetDataSync(ctx context.Context, id string, enabled bool, scope Scope) error {
	return s.decide(ctx, func(c *change) error {
		switch h := c.byID(id); {
		case h == nil:
			return problem.New(http.StatusNotFound, "DataNode not found", "No cm handle has the id %s. This route takes no alternate id.", id)
		case !scope.Covers(h.Plugins):
			return notOwned(h)
		case h.DataSync == enabled:
		case h.State != Ready:
			return problem.New(http.StatusInternalServerError, "State mismatch exception.", "Cm-Handle not in READY state. Cm handle state is: %s", h.State)
		default:
			c.edit(h, func(h *Handle) { h.DataSync, h.DataSynced, h.StateChanged = enabled, time.Time{}, c.now })
		}
		return nil
	})
}

// CachedRead says that the cache holds the answer to a read, which began at a time.
type CachedRead struct {
	ID     string
	Serial int64
	At     time.Time
}

// NoteCached makes handles SYNCHRONIZED. It passes over a read from before the flag was switched on.
func (s *Store) NoteCached(ctx context.Context, reads []CachedRead) error {
	return s.decide(ctx, func(c *change) error {
		for _, read := range reads {
			if h := c.byID(read.ID); h != nil && h.Serial == read.Serial && h.DataSync && !h.Synchronized() && !read.At.Before(h.StateChanged) {
				c.edit(h, func(h *Handle) { h.DataSynced, h.StateChanged = c.now, c.now })
			}
		}
		return nil
	})
}
