package inventory

import (
	"context"
	"maps"
	"slices"
)

// Summary counts the handles.
type Summary struct {
	States map[State]int
	// Plugins are the data plugins, in order of URL.
	Plugins []PluginSummary
	// ModelPlugins are those that are no data plugin too.
	ModelPlugins []PluginSummary
}

// PluginSummary is a plugin's share of the handles, and its last health poll.
type PluginSummary struct {
	URL     string
	Handles int
	Down    bool
	// Unproven says that none of its handles has become READY.
	Unproven bool
}

// Summary reads no handle, so it costs the same at any size.
func (s *Store) Summary(ctx context.Context) (Summary, error) {
	if err := s.CatchUp(ctx); err != nil {
		return Summary{}, err
	}
	return s.mirror.summary(), nil
}

func (m *mirror) summary() Summary {
	m.mu.RLock()
	defer m.mu.RUnlock()
	summary := Summary{States: map[State]int{Advised: m.states[Advised], Ready: m.states[Ready], Locked: m.states[Locked]}}
	for _, url := range slices.Sorted(maps.Keys(m.dataPlugins)) {
		summary.Plugins = append(summary.Plugins, PluginSummary{url, m.dataPlugins[url], m.trust.down[url], m.provenPlugins[url] == 0})
	}
	for _, url := range slices.Sorted(maps.Keys(m.modelPlugins)) {
		if m.dataPlugins[url] == 0 {
			summary.ModelPlugins = append(summary.ModelPlugins, PluginSummary{url, m.modelPlugins[url], m.trust.down[url], m.provenPlugins[url] == 0})
		}
	}
	return summary
}
