package previews

import (
	"encoding/json"
	"slices"

	"example.com/ncmp/services/subscription-coordinator/internal/subscription"
)

// An overlay is a subscription.Source that shows a preview its own steps, over the stored state or over none.
type overlay struct {
	stored subscription.Source
	// Subscriptions and changes are JSON, as in the store, since a Draft edits what it reads. Those that have gone are null.
	subscriptions, changes map[string][]byte
	holdings               map[subscription.Unit]subscription.Holding
	handles                map[string]subscription.Handle
	waiting                map[string][]string
}

func newOverlay(stored subscription.Source) *overlay {
	return &overlay{
		stored: stored, subscriptions: map[string][]byte{}, changes: map[string][]byte{},
		holdings: map[subscription.Unit]subscription.Holding{}, handles: map[string]subscription.Handle{}, waiting: map[string][]string{},
	}
}

func (o *overlay) apply(effects subscription.Effects) {
	for _, s := range effects.Saved {
		o.subscriptions[s.ID], _ = json.Marshal(s) // texts and times always encode
	}
	for _, c := range effects.Changes {
		o.changes[c.ID], _ = json.Marshal(c)
	}
	for _, id := range effects.Removed {
		o.subscriptions[id] = []byte("null")
	}
	for _, id := range effects.Ended {
		o.changes[id] = []byte("null")
	}
	for _, u := range effects.Units {
		o.holdings[u.Unit] = u.After
	}
	for _, h := range effects.Handles {
		o.handles[h.ID] = h
	}
	for _, w := range effects.Waits {
		o.waiting[w.Change] = append(o.waiting[w.Change], w.Subscription)
	}
}

func (o *overlay) Count() (int, error) {
	if o.stored == nil {
		return 0, nil
	}
	return o.stored.Count()
}

func (o *overlay) Subscription(id string) (s *subscription.Subscription, err error) {
	if text, ours := o.subscriptions[id]; ours {
		err = json.Unmarshal(text, &s)
	} else if o.stored != nil {
		return o.stored.Subscription(id)
	}
	return s, err
}

func (o *overlay) Change(id string) (c *subscription.Change, err error) {
	if text, ours := o.changes[id]; ours {
		err = json.Unmarshal(text, &c)
	} else if o.stored != nil {
		return o.stored.Change(id)
	}
	return c, err
}

func (o *overlay) Holdings(units []subscription.Unit) ([]subscription.Holding, error) {
	missing := slices.DeleteFunc(slices.Clone(units), func(u subscription.Unit) bool { _, known := o.holdings[u]; return known })
	if o.stored != nil && len(missing) > 0 {
		found, err := o.stored.Holdings(missing)
		if err != nil {
			return nil, err
		}
		for i, holding := range found {
			o.holdings[missing[i]] = holding
		}
	}
	holdings := make([]subscription.Holding, len(units))
	for i, u := range units {
		holdings[i] = o.holdings[u]
	}
	return holdings, nil
}

func (o *overlay) Handles(ids []string) (handles []subscription.Handle, err error) {
	var missing []string
	for _, id := range ids {
		if h, ours := o.handles[id]; ours {
			handles = append(handles, h)
		} else {
			missing = append(missing, id)
		}
	}
	if o.stored == nil || len(missing) == 0 {
		return handles, nil
	}
	found, err := o.stored.Handles(missing)
	return append(handles, found...), err
}

func (o *overlay) Waiting(change string) (ids []string, err error) {
	if o.stored != nil {
		ids, err = o.stored.Waiting(change)
	}
	return slices.Compact(slices.Sorted(slices.Values(append(ids, o.waiting[change]...)))), err
}

// Subscribers is asked only in the first step, before the preview has any of its own.
func (o *overlay) Subscribers(handles []string) ([]string, error) {
	if o.stored == nil {
		return nil, nil
	}
	return o.stored.Subscribers(handles)
}

// Correlated finds nothing, and is not asked: a preview's replies have keys.
func (o *overlay) Correlated(string, bool) ([]string, error) {
	return nil, nil
}
