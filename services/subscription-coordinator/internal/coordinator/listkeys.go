package coordinator

import (
	"context"
	"maps"
	"slices"

	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/yang/datapath"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
	"example.com/ncmp/services/subscription-coordinator/internal/subscription"
)

// findListKeys does not fail: without the keys' order, a subscription only gets some changes too many.
func (c *Coordinator) findListKeys(ctx context.Context, paths []string, handles []subscription.Handle) map[string][]string {
	paths = slices.DeleteFunc(paths, func(path string) bool {
		filter, _ := datapath.ParseFilter(path)
		return !filter.HasKeys()
	})
	sets := map[string]bool{}
	for _, h := range handles {
		sets[h.ModuleSet] = true
	}
	if delete(sets, ""); len(paths) == 0 || len(sets) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	response, err := c.Inventory.FindListKeys(ctx, &ncmpv1.FindListKeysRequest{ModuleSets: slices.Sorted(maps.Keys(sets)), Paths: paths})
	if err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("cannot look up the keys of a subscription's lists")
	}
	listKeys := map[string][]string{}
	for _, list := range response.GetListKeys() {
		listKeys[list.GetList()] = list.GetKeys()
	}
	return listKeys
}

// updateListKeys is for stored handles that have got their modules, or others, since they were subscribed to.
func (c *Coordinator) updateListKeys(ctx context.Context, stored []subscription.Handle, current map[string]subscription.Handle) error {
	var upgraded []subscription.Handle
	for _, before := range stored {
		if h := current[before.ID]; h.ModuleSet != "" && h.ModuleSet != before.ModuleSet {
			upgraded = append(upgraded, h)
		}
	}
	if len(upgraded) == 0 {
		return nil
	}
	ids, err := c.Store.Read(ctx).Subscribers(subscription.IDs(upgraded))
	for _, id := range ids {
		s, err := c.Store.Read(ctx).Subscription(id)
		if err != nil {
			return err
		}
		if s == nil {
			continue
		}
		listKeys := c.findListKeys(ctx, s.Paths(), upgraded)
		if len(listKeys) == 0 {
			continue
		}
		err = c.decide(ctx, func(d *subscription.Draft) error {
			d.AddListKeys(id, listKeys)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return err
}
