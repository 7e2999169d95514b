package inventory

import (
	"context"
	"net/http"
	"slices"

	"example.com/ncmp/internal/problem"
)

// SetAlternateID gives a handle another alternate id, or with "" none.
func (s *Store) SetAlternateID(ctx context.Context, reference, alternateID string, scope Scope) error {
	return s.decide(ctx, func(c *change) error {
		old := c.find(reference)
		switch {
		case old == nil:
			return notFound(reference)
		case !scope.Covers(old.Plugins):
			return notOwned(old)
		case old.AlternateID == alternateID:
			return nil
		case c.find(alternateID) != nil:
			return problem.New(http.StatusConflict, "The alternate id is taken", "%s goes by it.", c.find(alternateID).ID)
		}
		h := *old
		h.AlternateID = alternateID
		if failure := c.limits.check(&h); failure != nil {
			return problem.Invalid("The alternate id is refused", "%s.", failure.Text)
		}
		c.replace(old, &h)
		return nil
	})
}

// Move is a plugin's change of address.
type Move struct {
	From, To string
	// Only names the handles that go along. Without it, all do.
	Only []string
	// Scope leaves the handles of others where they are.
	Scope Scope
}

// MovePlugin replaces a URL in whichever plugin fields hold it, and counts the handles that changed.
func (s *Store) MovePlugin(ctx context.Context, move Move) (moved int, err error) {
	err = s.decide(ctx, func(c *change) error {
		var handles []*Handle
		if move.Only == nil {
			handles = slices.DeleteFunc(slices.Clone(c.stored()), func(h *Handle) bool { return !move.Scope.Covers(h.Plugins) })
		}
		for _, reference := range move.Only {
			h := c.find(reference)
			if h == nil {
				return notFound(reference)
			}
			if !move.Scope.Covers(h.Plugins) {
				return notOwned(h)
			}
			handles = append(handles, h)
		}
		for _, h := range handles {
			h = c.find(h.ID) // it may be listed twice
			p := h.Plugins
			for _, field := range []*string{&p.Common, &p.Data, &p.Model, &p.DataJobsRead, &p.DataJobsWrite} {
				if *field == move.From {
					*field = move.To
				}
			}
			if p != h.Plugins {
				c.edit(h, func(h *Handle) { h.Plugins = p })
				moved++
			}
		}
		return nil
	})
	return moved, err
}

// RefreshModules has the handles' modules fetched again. Those that are not READY are being synced anyway.
func (s *Store) RefreshModules(ctx context.Context, handles []*Handle) error {
	return s.decide(ctx, func(c *change) error {
		for _, asked := range handles {
			if h := c.byID(asked.ID); h != nil && h.State == Ready {
				h = c.enter(h, Ready, refreshing, "")
				c.joined[h.syncJob] = h // even if it was waiting already
			}
		}
		return nil
	})
}
