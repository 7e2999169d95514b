package kafka

import (
	"context"
	"maps"
	"sync"
)

// ReadHistory remembers which partitions each group has read, and their topic's
// id then. Kafka deletes a group's offsets along with a topic, so without it a
// group that has lost its offsets looks like a new one.
type ReadHistory interface {
	// Load returns topic ids by partition.
	Load(ctx context.Context, group, topic string) (map[int32]string, error)
	Save(ctx context.Context, group, topic string, partition int32, topicID string) error
}

// UseHistory replaces a Cluster's own history, which ends with the process. Call it before consuming.
func (c *Cluster) UseHistory(history ReadHistory) {
	c.history = history
}

type memoryHistory struct {
	mu  sync.Mutex
	ids map[[2]string]map[int32]string
}

func (h *memoryHistory) Load(_ context.Context, group, topic string) (map[int32]string, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return maps.Clone(h.ids[[2]string{group, topic}]), nil
}

func (h *memoryHistory) Save(_ context.Context, group, topic string, partition int32, topicID string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	key := [2]string{group, topic}
	if h.ids[key] == nil {
		h.ids[key] = map[int32]string{}
	}
	h.ids[key][partition] = topicID
	return nil
}
