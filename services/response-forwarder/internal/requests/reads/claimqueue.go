package reads

import (
	"slices"
	"sync"

	"example.com/ncmp/pkg/service"
)

// A claimQueue has the plugins that chunks are to be claimed for, each once, in the order of their asking.
type claimQueue struct {
	wake    service.Signal
	mu      sync.Mutex
	plugins []string
}

func newClaimQueue() *claimQueue {
	return &claimQueue{wake: service.NewSignal()}
}

func (q *claimQueue) add(plugin string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !slices.Contains(q.plugins, plugin) {
		q.plugins = append(q.plugins, plugin)
	}
	q.wake.Wake()
}

func (q *claimQueue) next() (plugin string, found bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.plugins) == 0 {
		return "", false
	}
	if plugin, q.plugins = q.plugins[0], q.plugins[1:]; len(q.plugins) > 0 {
		q.wake.Wake()
	}
	return plugin, true
}
