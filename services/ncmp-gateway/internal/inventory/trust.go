package inventory

import (
	"context"
	"maps"
	"slices"

	"example.com/ncmp/pkg/sqldb"
)

// The trust levels.
const (
	TrustComplete = "COMPLETE"
	TrustNone     = "NONE"
)

// Trust is the health of the plugins at one moment. A plugin is trusted until a poll fails.
type Trust struct {
	down map[string]bool
}

func trustWithout(plugins []string) Trust {
	t := Trust{down: map[string]bool{}}
	for _, plugin := range plugins {
		t.down[plugin] = true
	}
	return t
}

// Of is the lowest of a handle's own level, its data plugin's and its model plugin's.
func (t Trust) Of(h *Handle) string {
	if t.down[h.Plugins.ForData()] || t.down[h.Plugins.ForModel()] {
		return TrustNone
	}
	return h.ownTrust
}

// Trust returns the levels as memory has them.
func (s *Store) Trust() Trust {
	_, trust := s.mirror.current()
	return trust
}

// PluginsToPoll lists the data and model plugins in use, and forgets the health of any other.
func (s *Store) PluginsToPoll(ctx context.Context) ([]string, error) {
	if err := s.CatchUp(ctx); err != nil {
		return nil, err
	}
	inUse := s.mirror.pluginsToTrust()
	for plugin := range s.Trust().down {
		if _, used := slices.BinarySearch(inUse, plugin); !used {
			if _, err := s.SetPluginHealth(ctx, plugin, true); err != nil {
				return nil, err
			}
		}
	}
	return inUse, nil
}

// SetPluginHealth stores a poll's verdict, and tells whether it is news.
func (s *Store) SetPluginHealth(ctx context.Context, plugin string, up bool) (changed bool, err error) {
	if s.Trust().down[plugin] != up {
		return false, nil
	}
	err = s.write(ctx, func(ctx context.Context, tx *sqldb.Tx, c *change) error {
		if changed = c.setPluginHealth(plugin, up); !changed {
			return nil
		}
		statement := `INSERT INTO plugins_down (url) VALUES ($1)`
		if up {
			statement = `DELETE FROM plugins_down WHERE url = $1`
		}
		_, err := tx.Exec(ctx, statement, plugin)
		return err
	})
	return changed, err
}

func (c *change) setPluginHealth(plugin string, up bool) (changed bool) {
	before := c.trust
	if before.down[plugin] != up {
		return false
	}
	c.trust, c.trustChanged = Trust{maps.Clone(before.down)}, true
	c.trust.down[plugin] = true
	if up {
		delete(c.trust.down, plugin)
	}
	for _, h := range c.stored() {
		c.noteTrustLevels(h.ID, before.Of(h), c.trust.Of(h))
	}
	return true
}

// Heartbeat is a device's own trust level.
type Heartbeat struct {
	ID, Level string
}

// RecordHeartbeats takes them in order, and passes over those of unknown handles.
// The usual heartbeat repeats what memory holds, and costs no transaction.
func (s *Store) RecordHeartbeats(ctx context.Context, beats []Heartbeat) error {
	if !slices.ContainsFunc(beats, func(beat Heartbeat) bool {
		h := s.mirror.find(beat.ID)
		return h == nil || h.ownTrust != beat.Level
	}) {
		return nil
	}
	return s.decide(ctx, func(c *change) error {
		for _, beat := range beats {
			if h := c.byID(beat.ID); h != nil && h.ownTrust != beat.Level {
				c.edit(h, func(h *Handle) { h.ownTrust = beat.Level })
			}
		}
		return nil
	})
}
