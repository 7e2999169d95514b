package inventory

import (
	"context"
	"slices"
	"strings"
)

// Query selects the handles that meet all of its conditions. The zero Query selects all.
type Query struct {
	// Modules are names, of any revision.
	Modules         []string
	Public, Private []Property
	// Plugins are each the common, data or model plugin.
	Plugins     []string
	TrustLevels []string
	// Texts are each a part of the id, the alternate id or a public value. They are in lower case, and match any.
	Texts []string
	Paths []func(*Handle) bool
	Scope Scope
}

// Property is a name with its exact value.
type Property struct {
	Name, Value string
}

// Page is a part of the matches, which are in the order of registration.
type Page struct {
	// After is the Serial of the last handle seen.
	After int64
	// Limit is the most to return, or 0 for all.
	Limit int
}

// searchStride is how many handles are taken from the mirror at once, so that a search holds no change up.
const searchStride = 4096

// Search sees every change that any replica has made.
func (s *Store) Search(ctx context.Context, q Query, page Page) ([]*Handle, error) {
	if err := s.CatchUp(ctx); err != nil {
		return nil, err
	}
	// Ending at the last serial of now keeps out the second life of a handle that was found already.
	at, trust := s.mirror.current()
	var found []*Handle
	hasModules := map[string]bool{}
	for after := page.After; ctx.Err() == nil; {
		handles := s.mirror.between(after, at.lastSerial, searchStride)
		if len(handles) == 0 {
			return found, nil
		}
		after = handles[len(handles)-1].Serial
		handles = slices.DeleteFunc(handles, func(h *Handle) bool { return !q.matches(h, trust) })
		if len(q.Modules) > 0 {
			if err := s.checkSets(ctx, handles, q.Modules, hasModules); err != nil {
				return nil, err
			}
			handles = slices.DeleteFunc(handles, func(h *Handle) bool { return !hasModules[h.ModuleSet] })
		}
		if found = append(found, handles...); page.Limit > 0 && len(found) >= page.Limit {
			return found[:page.Limit], nil
		}
	}
	return nil, ctx.Err()
}

// checkSets adds to verdicts whether the handles' module sets have all of the modules.
func (s *Store) checkSets(ctx context.Context, handles []*Handle, modules []string, verdicts map[string]bool) error {
	var unchecked []string
	for _, h := range handles {
		if _, checked := verdicts[h.ModuleSet]; !checked {
			verdicts[h.ModuleSet], unchecked = false, append(unchecked, h.ModuleSet)
		}
	}
	if len(unchecked) == 0 {
		return nil
	}
	sets, err := s.setsWithAll(ctx, unchecked, modules)
	for _, set := range sets {
		verdicts[set] = true
	}
	return err
}

// matches leaves the modules out, which are not in memory.
func (q Query) matches(h *Handle, trust Trust) bool {
	return q.Scope.Covers(h.Plugins) && all(q.TrustLevels, func(level string) bool { return trust.Of(h) == level }) &&
		all(q.Plugins, func(url string) bool {
			return url == h.Plugins.Common || url == h.Plugins.Data || url == h.Plugins.Model
		}) &&
		all(q.Public, h.Public.has) && all(q.Private, h.Private.has) && (len(q.Texts) == 0 || h.mentions(q.Texts)) &&
		all(q.Paths, func(selects func(*Handle) bool) bool { return selects(h) })
}

func (h *Handle) mentions(texts []string) bool {
	fields := append(make([]string, 0, 16), strings.ToLower(h.ID), strings.ToLower(h.AlternateID))
	for _, value := range h.Public.All() {
		fields = append(fields, strings.ToLower(value))
	}
	return all(texts, func(text string) bool {
		return slices.ContainsFunc(fields, func(field string) bool { return strings.Contains(field, text) }) || h.hasPair(text)
	})
}

// hasPair takes a text such as site=cor, with the whole name of a public property and a part of its value.
func (h *Handle) hasPair(text string) bool {
	if wanted, part, isPair := strings.Cut(text, "="); isPair {
		for name, value := range h.Public.All() {
			if strings.EqualFold(name, wanted) && strings.Contains(strings.ToLower(value), part) {
				return true
			}
		}
	}
	return false
}

func all[T any](conditions []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(conditions, func(condition T) bool { return !holds(condition) })
}
