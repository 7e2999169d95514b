package kafka

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// windowUnits is the capacity of a window, which stands for its topic's max.message.bytes.
const windowUnits = 1 << 30

// A window keeps no more bytes in flight than a topic takes in one batch.
// sarama has one batch size for all topics, and the broker refuses a whole
// batch that exceeds a topic's limit, however small its records are.
type window struct {
	units *semaphore.Weighted
	set   *windows
	topic string
	// references counts senders and records in flight, under the set's lock.
	references int
}

// windows holds the windows that are in use.
type windows struct {
	mu      sync.Mutex
	byTopic map[string]*window
}

// open returns a topic's window, which the caller must close.
func (s *windows) open(topic string) *window {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := s.byTopic[topic]
	if w == nil {
		w = &window{units: semaphore.NewWeighted(windowUnits), set: s, topic: topic}
		s.byTopic[topic] = w
	}
	w.references++
	return w
}

func (w *window) close() {
	w.set.mu.Lock()
	defer w.set.mu.Unlock()
	if w.references--; w.references == 0 {
		delete(w.set.byTopic, w.topic)
	}
}

// shareOf gives a record of the limit's size, or more, the whole window.
func shareOf(size, limit int) int64 {
	return int64(min(size, limit)) * windowUnits / int64(limit)
}

// acquire keeps the window open until release, which may come after the sender has given up.
func (w *window) acquire(ctx context.Context, share int64) error {
	err := w.units.Acquire(ctx, share)
	if err == nil {
		w.set.open(w.topic)
	}
	return err
}

func (w *window) release(share int64) {
	w.units.Release(share)
	w.close()
}
