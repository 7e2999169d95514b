package settle

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/kafka"
)

// How long a client's topic may fail, while the broker itself answers, before
// its results become dead letters. Other clients wait that long, once.
const (
	missingTopicPatience = 300 * time.Millisecond
	failingTopicPatience = 20 * time.Second
)

// courier writes to clients' topics.
type courier struct {
	producer *kafka.Producer
	// brokerIsWell tells one topic's trouble from an outage.
	brokerIsWell func(context.Context) bool

	mu      sync.Mutex
	trouble map[string]trouble
}

// trouble is an unbroken run of failures on one topic.
type trouble struct {
	since, latest time.Time
}

// deliver returns, for each record, nil or why it is undeliverable. It waits out an outage.
func (c *courier) deliver(ctx context.Context, deliveries []Delivery) ([]error, error) {
	refusals := make([]error, len(deliveries))
	pending := make([]int, len(deliveries))
	for i := range pending {
		pending[i] = i
	}
	for failures := 1; ; failures++ {
		if pending = c.attempt(ctx, deliveries, pending, refusals); len(pending) == 0 {
			return refusals, nil
		}
		if !(backoff.Policy{Min: 50 * time.Millisecond, Max: time.Second}).Wait(ctx, failures) {
			return nil, ctx.Err()
		}
	}
}

func (c *courier) attempt(ctx context.Context, deliveries []Delivery, pending []int, refusals []error) (again []int) {
	records := make([]kafka.Record, len(pending))
	for i, index := range pending {
		records[i] = deliveries[index].Record
	}
	brokerIsWell := sync.OnceValue(func() bool { return c.brokerIsWell(ctx) })
	for i, err := range c.producer.Send(ctx, records...) {
		switch topic := records[i].Topic; {
		case err == nil:
			c.forget(topic)
		case kafka.Permanent(err):
			refusals[pending[i]] = err
		case ctx.Err() != nil || !brokerIsWell():
			c.forget(topic)
			again = append(again, pending[i])
		case c.failingFor(topic) > patience(err):
			refusals[pending[i]] = err
		default:
			again = append(again, pending[i])
		}
	}
	return again
}

func patience(err error) time.Duration {
	if errors.Is(err, kafka.ErrUnknownTopic) {
		return missingTopicPatience
	}
	return failingTopicPatience
}

func (c *courier) failingFor(topic string) time.Duration {
	// A failure this long after the last starts a new run.
	const gap = time.Minute
	now := time.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.trouble, func(_ string, t trouble) bool { return now.Sub(t.latest) > gap })
	t, ongoing := c.trouble[topic]
	if !ongoing {
		t.since = now
	}
	t.latest = now
	c.trouble[topic] = t
	return now.Sub(t.since)
}

func (c *courier) forget(topic string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.trouble, topic)
}
